"""Store uploaded files in the folder that is meant for them, and nowhere else."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from starlette.datastructures import UploadFile

from mturk_pipeline.errors import PipelineError

LONGEST_NAME = 60


@contextmanager
def new_folder(home: Path, name: str) -> Iterator[Path]:
    """It is removed again if anything is refused."""
    if not (safe := re.sub(r"[^\w-]+", "-", name).strip("-")[:LONGEST_NAME]):
        raise PipelineError("Give the campaign a name with a letter or a digit in it.")
    try:
        (folder := home / safe).mkdir()
    except FileExistsError:
        raise PipelineError(f"The name '{safe}' is in use. Choose another.") from None
    except OSError as error:
        raise PipelineError(f"{home / safe}: {error.strerror}. Choose another name.") from error
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder)
        raise


def visible(uploads: Sequence[UploadFile]) -> list[UploadFile]:
    """Choosing all of a folder may bring its hidden files along."""
    return [each for each in uploads if not Path(str(each.filename)).match(".*")]


def save(uploads: Sequence[UploadFile], folder: Path) -> list[Path]:
    """Under the last part of each one's name. The readers apply their own limits afterwards."""
    saved = []
    for upload in uploads:
        name = re.split(r"[/\\:]", upload.filename or "")[-1].lstrip(". ")
        if not (name and name.isprintable()):
            raise PipelineError(f"The file name {upload.filename!r} cannot be used. Rename it.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                shutil.copyfileobj(upload.file, file)
        except OSError as error:
            raise PipelineError(f"{name}: {error.strerror}. Rename it, or make room.") from error
        saved.append(folder / name)
    return saved


def save_one(uploads: Sequence[UploadFile], folder: Path, what: str) -> Path:
    if len(uploads) != 1:
        raise PipelineError(f"Choose one file for {what}.")
    return save(uploads, folder)[0]
