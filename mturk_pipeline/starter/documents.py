"""Work out the settings of a campaign of documents."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mturk_pipeline.campaign.controls import LABEL_HEADERS
from mturk_pipeline.campaign.documents import documents_in
from mturk_pipeline.campaign.items import open_table
from mturk_pipeline.campaign.settings import Columns
from mturk_pipeline.documents.components import read_components
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.questions.base import Question
from mturk_pipeline.starter.infer_settings import InferredSettings, infer_labels

USUAL_LABELS = ("normal", "abnormal")


def infer_for_documents(
    files: Mapping[str, Path],
    columns: Columns,
    question: Question,
    labels: Sequence[str],
    *,
    folder: Path,
) -> InferredSettings:
    """`files` are by their keys in a campaign. All are read, so that a fault writes nothing."""
    if folder.resolve().is_relative_to(files["documents"].resolve()):
        raise PipelineError(
            f"{folder} is among the documents, where its files would be taken for more of them. "
            "Choose a folder beside them."
        )
    if "components" in files:
        read_components(files["components"])
    for _ in documents_in(files["documents"], columns, notes=[]):
        pass
    inferred = InferredSettings((), columns, made_ids=True)
    if "controls" in files:
        table = open_table(files["controls"], columns, LABEL_HEADERS)
        infer_labels(inferred, table, question, labels)
    elif question.fewest_labels == len(USUAL_LABELS) and not labels:
        inferred.labels = USUAL_LABELS
        inferred.notes.append("The labels are normal and abnormal. For others, change task.labels.")
    return inferred
