"""Write the catalogue in which a user translates or rewords what workers see."""

from dataclasses import dataclass
from pathlib import Path

from mturk_pipeline.files.sources import is_file
from mturk_pipeline.files.writing import write_text
from mturk_pipeline.languages import Language, check_code, read_language


@dataclass(frozen=True, slots=True)
class Catalogue:
    path: Path
    untranslated: int
    """How many texts workers would still see in English."""


def catalogue(language: str, folder: str | Path = ".") -> Catalogue:
    """Write every text to LANGUAGE.po. Translations that the file already has are kept."""
    check_code(language)
    beside = Path(folder).parent if is_file(Path(folder)) else Path(folder)
    path = beside / f"{language}.po"
    found = read_language(path) if path.exists() else Language(language)
    write_text(found.as_po(), path)
    return Catalogue(path, len(found.untranslated()))
