"""How documents become items. A trained model carries these, to treat new documents alike."""

from typing import Literal

from pydantic import Field, field_validator

from mturk_pipeline.sections import Section


class Splitting(Section):
    unit: Literal["sentence", "paragraph", "document"] = "sentence"
    """What one item is."""
    context: int = Field(2, ge=0, le=20)
    """Sentences to show on each side of a sentence. With 0, all its repeats share their votes."""
    skip_sections: tuple[str, ...] = ()
    """Headings of the sections to leave out, in any case."""
    language: str = Field("en", pattern=r"^[a-z]{2,3}$")
    """The language whose abbreviations do not end a sentence, such as `de`."""

    @field_validator("skip_sections", mode="before")
    @classmethod
    def _one_or_many(cls, typed: object) -> object:
        return [typed] if isinstance(typed, str) else typed

    @property
    def shows_context(self) -> bool:
        return self.unit == "sentence" and self.context > 0


class DocumentSettings(Splitting):
    components: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Each component's terms. With none, every sentence is an item."""
    mask: bool = True
    """Replace suspected identifiers by placeholders."""
    show: tuple[str, ...] = ()
    """The further columns that workers see."""
