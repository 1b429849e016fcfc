"""Make a batch from an MTurk template and a table, and review its answers."""

from starlette.responses import Response

from mturk_pipeline import api
from mturk_pipeline.console.pages.results import FORMATS, begin, table_name
from mturk_pipeline.console.uploads import new_folder, save_one
from mturk_pipeline.console.visits import CAMPAIGN, Page, Visit, go, money, sandboxed
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import without_sign

ROWS = 50


def new_form(visit: Visit) -> Response:
    return visit.page("new_batch.html")


def create(visit: Visit) -> Response:
    with new_folder(visit.workspace.home, visit.text("name")) as folder:
        plan = api.plan_batch(
            save_one(visit.uploads("template"), folder / "uploads", "the template"),
            save_one(visit.uploads("rows"), folder / "uploads", "the table"),
            reward=without_sign(visit.text("reward")),
            assignments=visit.whole_number("assignments", 1),
            folder=folder,
            title=visit.text("name").strip(),
            name=folder.name,
        )
        file = plan.save()
    said = f"{count_of(plan.hits, 'HIT')} will cost {money(plan.cost)}. Nothing is posted yet."
    return go(f"{visit.workspace.add(file).url}/batch", " ".join([said, *plan.notes]))


def answers(visit: Visit) -> Response:
    source, review = visit.campaign.source, visit.text("review") or "submitted"
    start = visit.whole_number("start")
    found = api.batch_answers(source, review, start=start, limit=ROWS)
    if start and not found.answers:  # they have just been reviewed
        start, found = 0, api.batch_answers(source, review, limit=ROWS)
    return visit.page(
        "batch.html",
        found=found,
        review=review,
        start=start,
        rows=ROWS,
        inputs=list(dict.fromkeys(name for each in found.answers for name in each.inputs)),
        fields=sorted({name for each in found.answers for name in each.fields}),
        has_run=api.overview(source).status.polled_at is not None,
        formats=FORMATS,
    )


def preview(visit: Visit) -> Response:
    api.require_own_images(visit.campaign.file)
    return sandboxed(api.preview(visit.campaign.file).html)


def review(visit: Visit) -> Response:
    ids, reason = visit.texts("assignment"), visit.text("reason").strip()
    if not ids:
        raise PipelineError("Tick the answers to review.")
    if visit.text("action") == "approve":
        each = api.settings_of(visit.campaign.source).hit.reward
        visit.confirm(
            f"Approve {count_of(len(ids), 'answer')}, and pay {money(each * len(ids))} for them?"
        )
        mark = {"Approve": "x"}
    elif reason:
        visit.confirm(f"Reject {count_of(len(ids), 'answer')}, and pay nothing for them?")
        mark = {"Reject": reason}
    else:
        raise PipelineError("A rejection needs a reason, which the worker sees.")
    done = api.review_batch([{"AssignmentId": each, **mark} for each in ids], visit.campaign.file)
    return go(
        say=" ".join([f"Approved {done.approved:,}, rejected {done.rejected:,}.", *done.notes])
    )


def export(visit: Visit) -> Response:
    source, name = visit.campaign.source, table_name(visit, "Batch_results")
    return begin(
        visit, "The batch's results", lambda to: tuple(api.batch_results(source, to / name).notes)
    )


ROUTES = [
    Page("GET", "/new-batch", new_form),
    Page("POST", "/new-batch", create, takes_files=True),
    Page("GET", f"{CAMPAIGN}/batch", answers),
    Page("GET", f"{CAMPAIGN}/batch/preview", preview),
    Page("POST", f"{CAMPAIGN}/batch", review),
    Page("POST", f"{CAMPAIGN}/batch/export", export),
]
