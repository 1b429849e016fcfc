"""Reads an outside model's labels, for the report to score beside the classifier's."""

from mturk_pipeline.campaign.items import USUAL_HEADERS
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cells import match_label
from mturk_pipeline.files.tables import TableSource, read_table
from mturk_pipeline.importers.matching import ItemFinder
from mturk_pipeline.messages import quote
from mturk_pipeline.results.snapshot import Results

# A prediction comes first, because a copy of the controls' file also has the experts' `label`.
LABEL_HEADERS = ("prediction", "predicted", "label")


def read_baseline(source: TableSource, results: Results) -> dict[str, str]:
    """The label given to each control. Rows for anything else are passed over."""
    if not results.question.classes:
        raise PipelineError("A baseline needs a question with classes. Leave it out.")
    columns = results.campaign.columns
    # Where the controls' file has no ids, the outside model saw only their texts.
    id_headers = (columns.id, *USUAL_HEADERS["id"], columns.text, *USUAL_HEADERS["text"])
    table = read_table(source, (*id_headers, *LABEL_HEADERS))
    id_at, label_at = table.find(*id_headers), table.find(*LABEL_HEADERS)
    if id_at is None or label_at is None:
        column = "'id'" if id_at is None else "'label'"
        raise PipelineError(table.lacks(column, "A baseline has the columns id and label."))
    controls = ItemFinder(results.controls)
    labels: dict[str, str] = {}
    for row, cells in table:
        if not (found := controls.candidates(cells[id_at].strip())):
            continue
        try:
            label = match_label(cells[label_at], results.question.classes)
        except ValueError as error:
            table.complain(row, str(error))
        else:
            for item in sorted(found):
                if labels.setdefault(item, label) != label:
                    table.complain(row, f"{quote(item)} has another label above. Delete one row.")
    table.raise_problems()
    if not labels:
        raise PipelineError(
            f"{table.path}: no id is that of a control. A baseline is scored on the controls, "
            "so run it on them."
        )
    return labels
