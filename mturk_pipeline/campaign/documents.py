"""A campaign's documents as items: each distinct one once, and every place where it occurs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mturk_pipeline.campaign.items import MAX_ITEMS, USUAL_COLUMNS, ItemFile
from mturk_pipeline.campaign.settings import Campaign, Columns
from mturk_pipeline.disk_list import DiskList
from mturk_pipeline.documents.components import read_components
from mturk_pipeline.documents.items import ItemMaker
from mturk_pipeline.documents.reading import ID_HEADERS, Document, read_documents
from mturk_pipeline.documents.settings import DocumentSettings
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.tables import TableSource, read_table
from mturk_pipeline.messages import count_of, quote
from mturk_pipeline.records import Item


@dataclass(frozen=True, slots=True, kw_only=True)
class DocumentSummary:
    documents: int
    # Sentences (or paragraphs or documents) by components, repeats included.
    occurrences: int
    # The occurrences in which something is masked, context included.
    masked: int
    components_never_found: tuple[str, ...]
    documents_without_items: tuple[str, ...]


@dataclass(slots=True, kw_only=True)
class DocumentFile(ItemFile):
    """Its `items` are masked and distinct."""

    maker: ItemMaker
    # With their original text. A document that gave no item is one with no id.
    occurrences: DiskList[Item] = field(default_factory=DiskList)

    def place(self, item: Item) -> str:
        return f"{self.path}, at {quote(item.text)}"

    @property
    def summary(self) -> DocumentSummary:
        return DocumentSummary(
            documents=self.maker.documents,
            occurrences=self.maker.items_by_component.total(),
            masked=self.maker.masked,
            components_never_found=tuple(self.maker.components_never_found),
            documents_without_items=tuple(self.maker.documents_without_items),
        )


def maker_for(campaign: Campaign) -> ItemMaker:
    return ItemMaker(
        DocumentSettings(
            **dict(campaign.splitting),
            components=read_components(campaign.components) if campaign.components else {},
            mask=campaign.identifiers_ok is not True,
            show=campaign.task.shown_columns,
        )
    )


def documents_in(source: TableSource, columns: Columns, notes: list[str]) -> Iterator[Document]:
    return read_documents(
        source,
        id_column=None if columns.id == USUAL_COLUMNS.id else columns.id,
        text_column=None if columns.text == USUAL_COLUMNS.text else columns.text,
        notes=notes,
    )


def read_document_file(campaign: Campaign) -> DocumentFile:
    """Raises `InputError` with every problem of the components, or else of the documents."""
    file = DocumentFile(
        path=campaign.items, maker=maker_for(campaign), types=document_types(campaign)
    )
    for document in documents_in(file.path, campaign.columns, file.notes):
        found = file.maker.occurrences_in(document)
        for original, shown in found:
            file.occurrences.append(original)
            if shown.id not in file.rows:
                file.rows[shown.id] = len(file.items)
                file.items.append(shown)
        if not found:
            file.occurrences.append(Item("", document=document.id))
        if len(file.occurrences) > MAX_ITEMS:
            cause = f"these documents give over {MAX_ITEMS:,} items, which is the limit"
            raise InputError([f"{file.path}: {cause}. Divide them among campaigns."])
    if not file.items:
        cure = "Check the components' terms, and splitting.skip_sections."
        raise InputError([f"{file.path}: no document gives an item. {cure}"])
    file.notes += [*file.maker.notes(), *_notes(file)]
    return file


def document_types(campaign: Campaign) -> dict[str, str]:
    """Of the documents' own columns. Their id becomes the items' `document`."""
    types = read_table(campaign.items).types if campaign.items.suffix == ".parquet" else {}
    types |= campaign.column_types
    by_key = {header_key(header): each for header, each in types.items()}
    keys = map(header_key, (campaign.columns.id, *ID_HEADERS))
    id_type = next((by_key[key] for key in keys if key in by_key), None)
    return {"document": id_type, **types} if id_type else types


def _notes(file: DocumentFile) -> Iterator[str]:
    total = file.maker.items_by_component.total()
    if repeats := total - len(file.items):
        yield (
            f"Of {count_of(total, 'item')} in the documents, {repeats:,} ({repeats / total:.0%}) "
            "would look like another to workers. They share its votes, and cost nothing."
        )
    if file.maker.masked:
        yield (
            f"Suspected identifiers are masked in {count_of(file.maker.masked, 'item')}. "
            "`items --replacements` lists them."
        )
    if file.maker.settings.mask:
        yield "Masking is an aid, not de-identification. `items` shows all that workers will see."
