"""Find the folders that ship with the package, in a wheel or in a checkout."""

from pathlib import Path
from typing import Literal


def bundled(folder: Literal["alembic", "config", "hit_templates"]) -> Path:
    package = Path(__file__).resolve().parent
    packed = package / "_bundled"
    return (packed if packed.is_dir() else package.parent) / folder
