"""A campaign's items as workers get them, what is masked in them, and its labels by document."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mturk_pipeline.api.opening import CampaignSource, reading
from mturk_pipeline.campaign.controls import read_control_file
from mturk_pipeline.campaign.documents import document_types, documents_in, maker_for
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.items import type_for
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.documents.masking import Names, mask
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cell_types import cell_text, typed_name
from mturk_pipeline.files.cells import header_key, match_label
from mturk_pipeline.files.writing import check_output
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import Question, column
from mturk_pipeline.records import Confidence, Item
from mturk_pipeline.results.documents import document_table
from mturk_pipeline.results.entries import Entries
from mturk_pipeline.results.tables import Export, Row

ITEM_HEADER = ("id", "text", "document", "component", "context")
REPLACEMENT_HEADER = ("document", "original", "placeholder", "kind", "passage")
# Of the text on each side of a replacement.
PASSAGE_CHARACTERS = 60


def list_items(
    campaign: CampaignSource, out: str | Path | None = None, *, exact: bool = False
) -> Export:
    """The items as workers will get them. Rows with the same `shared_id` are bought once."""
    campaign, notes = _loaded(campaign, out), list[str]()
    further = [name for name in campaign.task.shown_columns if header_key(name) not in ITEM_HEADER]

    document_type = document_types(campaign).get("document") if campaign.documents else None

    def row(own: Item, shown: Item, last: str, id_type: str | None = None) -> Row:
        cells = (column(shown, name) for name in further)
        name, document = typed_name(own.id, id_type), typed_name(own.document, document_type)
        return name, shown.text, document, shown.component, shown.context, *cells, last

    if campaign.documents:
        maker = maker_for(campaign)
        found = maker.occurrences(documents_in(campaign.documents, campaign.columns, notes))
        rows = (row(original, shown, shown.id) for original, shown in found)
        table = Export.of([*ITEM_HEADER, *further, "shared_id"], rows)
        notes += maker.notes()
    else:
        inputs = read_inputs(campaign)
        items = (e for e in inputs.items if e.id not in inputs.held and not e.twin_of)
        id_type = type_for("id", campaign.columns, inputs.items[0].columns, inputs.types)
        rows = (row(item, item, "|".join(item.images), id_type) for item in items)
        table = Export.of([*ITEM_HEADER, *further, "image"], rows)
        if held := len(inputs.items) - inputs.twins - len(table.rows):
            notes.append(f"Left out {count_of(held, 'held item')}. `check` says why.")
    return table.saved(out, notes, exact=exact)


def list_replacements(
    campaign: CampaignSource, out: str | Path | None = None, *, exact: bool = False
) -> Export:
    """Everything that is masked in a campaign's documents, once for each document that has it."""
    campaign, notes = _loaded(campaign, out), list[str]()
    if not campaign.documents or campaign.identifiers_ok is True:
        raise PipelineError(
            f"{campaign.file}: nothing is masked. That takes `documents`, without identifiers_ok. "
            "In a table of items, a row with an identifier is held, and `check` names it."
        )
    maker, path = maker_for(campaign), campaign.controls
    controls = read_control_file(campaign, path).items if path else ()

    def rows() -> Iterator[Row]:
        for document in documents_in(campaign.items, campaign.columns, notes):
            items = [each.original for each in maker.occurrences_in(document)]
            yield from _replacements(document.id, items, campaign, maker.names_in(document))
        for control in controls:
            yield from _replacements(f"control {control.id}", [control], campaign, frozenset())

    table = Export.of(REPLACEMENT_HEADER, rows())
    notes.append("This list holds the identifiers themselves. It cannot show those it missed.")
    return table.saved(out, notes, exact=exact)


def export_documents(
    campaign: CampaignSource,
    out: str | Path | None = None,
    *,
    any_label: str | None = None,
    evidence: bool = False,
    min_confidence: Confidence | str = Confidence.NOT,
    method: str | None = None,
    task: str | None = None,
    exact: bool = False,
) -> Export:
    """A row for each document and a column for each component.

    With `any_label`, one sentence of that class decides a cell. `evidence` adds the sentences.
    """
    with reading(campaign) as opened:
        session, campaign = opened.session, opened.campaign
        check_output(out, campaign.input_files)
        question = campaign.question_named(task)
        decisive = _decisive(question, any_label, campaign.file)
        entries = Entries(session, campaign, [question], Confidence(min_confidence), method)
        table = document_table(session, campaign, entries, any_label=decisive, evidence=evidence)
    return table.saved(out, [*opened.notes, *table.notes], exact=exact)


def _loaded(source: CampaignSource, out: str | Path | None) -> Campaign:
    campaign = load_campaign(source)
    check_output(out, campaign.input_files)
    return campaign


def _replacements(
    document: str, items: Iterable[Item], campaign: Campaign, names: Names
) -> Iterable[Row]:
    found: dict[str, Row] = {}
    for item in items:
        cells = (column(item, name) for name in campaign.task.shown_columns)
        for text in (item.text, item.context, *cells):
            for each in mask(text, names).replacements:
                start, end = max(each.start - PASSAGE_CHARACTERS, 0), each.end + PASSAGE_CHARACTERS
                passage = " ".join(text[start:end].split())
                row = (document, each.original, each.placeholder, each.kind, passage)
                found.setdefault(each.original, row)
    return found.values()


def _decisive(question: Question, typed: str | None, file: Path) -> str | None:
    if question.model_labels is None:
        raise PipelineError(
            f"{file}: the answers to a {question.type} question do not add up to one for a "
            "document. Name another with --task, or leave out --by-document."
        )
    if typed is None:
        return None
    if not question.classes:
        raise PipelineError(f"{file}: --any needs a question with classes. Leave it out.")
    try:
        return match_label(cell_text(typed), question.classes)
    except ValueError as error:
        raise PipelineError(f"--any: {error}") from error
