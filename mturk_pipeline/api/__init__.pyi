from .aggregation import Aggregation as Aggregation, aggregate as aggregate
from .background import Run as Run, start as start
from .backups import backup as backup
from .batch_reviews import Reviewed as Reviewed, review_batch as review_batch
from .batches import (
    BatchPlan as BatchPlan,
    BatchResults as BatchResults,
    batch as batch,
    batch_results as batch_results,
    plan_batch as plan_batch,
)
from .browsing import (
    BatchAnswer as BatchAnswer,
    BatchPage as BatchPage,
    CastVote as CastVote,
    ItemColumns as ItemColumns,
    ItemDetail as ItemDetail,
    ItemEvent as ItemEvent,
    ItemPage as ItemPage,
    ItemSummary as ItemSummary,
    Miss as Miss,
    Queue as Queue,
    batch_answers as batch_answers,
    doubtful_controls as doubtful_controls,
    item_columns as item_columns,
    item_detail as item_detail,
    item_image as item_image,
    next_to_review as next_to_review,
    search_items as search_items,
    worker_misses as worker_misses,
)
from .catalogues import Catalogue as Catalogue, catalogue as catalogue
from .checking import Check as Check, check as check
from .controls import control_sample as control_sample, crowd_controls as crowd_controls
from .crowds import replay_crowd as replay_crowd, simulate_crowd as simulate_crowd
from .deciding import (
    Conflict as Conflict,
    ask_for_votes as ask_for_votes,
    audit_item as audit_item,
    decide_item as decide_item,
    drop_item as drop_item,
    undo as undo,
)
from .demonstrating import Demo as Demo, demo as demo
from .documents import (
    export_documents as export_documents,
    list_items as list_items,
    list_replacements as list_replacements,
)
from .editing import (
    Campaign as Campaign,
    change_settings as change_settings,
    make_control as make_control,
    make_example as make_example,
    remove_control as remove_control,
    require_own_images as require_own_images,
    settings_of as settings_of,
    store_items as store_items,
    try_settings as try_settings,
)
from .estimating import Estimates as Estimates, estimate as estimate
from .experts import (
    Decisions as Decisions,
    LabelAccuracy as LabelAccuracy,
    accuracy as accuracy,
    audit as audit,
    audit_sample as audit_sample,
    decide as decide,
    disputed as disputed,
)
from .exporting import (
    Export as Export,
    export as export,
    export_as as export_as,
    export_votes as export_votes,
)
from .importing import Imported as Imported, import_votes as import_votes
from .making import make_campaign as make_campaign
from .market import MarketOperator as MarketOperator, serve_market as serve_market
from .pausing import Overview as Overview, overview as overview, pause as pause, resume as resume
from .predicting import (
    load_estimator as load_estimator,
    predict as predict,
    predict_documents as predict_documents,
)
from .previewing import Preview as Preview, preview as preview
from .progress import Status as Status, status as status
from .prolific import (
    draft_study as draft_study,
    resolve_payment as resolve_payment,
    serve_recruiter as serve_recruiter,
    stop_study as stop_study,
    study_status as study_status,
)
from .rehearsing import Rehearsal as Rehearsal, rehearse as rehearse
from .reporting import report as report
from .running import Link as Link, Outcome as Outcome, run as run, stop as stop
from .starting import NewCampaign as NewCampaign, init as init
from .training import Training as Training, train as train
from .updating_files import (
    Difference as Difference,
    FileUpdate as FileUpdate,
    update_files as update_files,
)
from .watching import RunningCampaign as RunningCampaign
from .workers import (
    Worker as Worker,
    exclude_worker as exclude_worker,
    list_workers as list_workers,
    restore_worker as restore_worker,
)
