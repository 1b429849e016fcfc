"""Find the folder in which a batch keeps its state, whatever its files are now called."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_state_path

from mturk_pipeline.api.opening import find, opened
from mturk_pipeline.campaign.loading import DEFAULT_FILE, load_campaign
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.characters import plain
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.batch import Batch
from mturk_pipeline.results.batch import committed_cents, rows_posted
from mturk_pipeline.store import hits
from mturk_pipeline.store.tables import LIVE

SUFFIX, ROWS_FILE = ".batch", "rows.jsonl"

Rows = Sequence[Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class BatchFolder:
    path: Path
    # None until it has posted a HIT.
    batch: Batch | None = None
    # The number of answers so far, by the id of each row that has had a HIT.
    posted: Mapping[str, int] = field(default_factory=dict)
    committed_cents: int = 0
    has_open_hits: bool = False

    def has_template(self, template: str) -> bool:
        return self.batch is not None and plain(self.batch.template_html) == plain(template)

    def ids(self, rows: Rows) -> list[str]:
        """Empty if the rows lack a column by which this batch knows its own."""
        if self.batch and rows[0].keys() >= set(self.batch.key_columns):
            return row_ids(rows, self.batch.key_columns)
        return []

    def posted_among(self, rows: Rows) -> set[int]:
        return {place for place, name in enumerate(self.ids(rows)) if name in self.posted}

    def has_exactly(self, rows: Rows) -> bool:
        lines = (self.path / ROWS_FILE).read_bytes().splitlines()
        return {json.loads(line)["id"] for line in lines} == set(self.ids(rows))


def row_ids(rows: Rows, key_columns: Sequence[str]) -> list[str]:
    """Ids that stay the same when the table is sorted, or rows or columns are added to it."""
    ids, copies = [], Counter[str]()
    for row in rows:
        key = json.dumps([plain(row[name]) for name in key_columns])
        copies[digest := hashlib.sha256(key.encode()).hexdigest()[:15]] += 1
        ids.append(f"r{digest}-{copies[digest]}")
    return ids


def batch_of(campaign: Campaign) -> Batch:
    if not campaign.task.batch:
        raise PipelineError(f"{campaign.file}: this is no batch. Name a batch's own folder.")
    return campaign.task.batch


def read_folder(path: Path) -> BatchFolder:
    if not (path / DEFAULT_FILE).exists():
        return BatchFolder(path)
    found = find(path)
    batch = batch_of(found.stored or found.campaign)
    if not found.stored:
        return BatchFolder(path)
    with opened(found.stored) as store, store.reading() as session:
        posted, has_open_hits = rows_posted(session), bool(hits.count(session, *LIVE))
        return BatchFolder(
            path, batch if posted else None, posted, committed_cents(session), has_open_hits
        )


def choose_folder(
    name: Path, nearby: Sequence[Path], template: str, rows: Rows, marketplace: str
) -> tuple[BatchFolder, list[str]]:
    """The batch that these rows continue, or else a new folder, and notes on the choice.

    `name` is the folder's usual path without its suffix. Rows that another batch has posted with
    the same template on the same marketplace are refused.
    """
    namesakes, unused = [], Path(f"{name}{SUFFIX}")
    while (found := read_folder(unused)).posted:
        namesakes.append(found)
        unused = Path(f"{name}-{len(namesakes) + 1}{SUFFIX}")
    others = list(_with_template(known_folders(nearby), template, marketplace))
    edited = [each for each in namesakes if each.posted_among(rows)]
    renamed = [each for each in others if each.path.parent in nearby and each.has_exactly(rows)]
    # Every row was corrected, so the open HITs are wrong and must be withdrawn.
    corrected = [each for each in namesakes if each.has_open_hits and each.has_template(template)]
    notes = []
    if edited:
        chosen = max(edited, key=lambda each: len(each.posted_among(rows)))
    elif len(renamed) == 1:
        chosen = renamed[0]
        notes.append(f"Resuming {chosen.path}, which has the same template and rows.")
    elif corrected:
        chosen = corrected[-1]
    else:
        chosen = found
        if namesakes:
            notes.append(
                f"These rows are all new, so they start the batch {chosen.path}. "
                f"The earlier HITs and answers stay in {namesakes[-1].path}."
            )
    for other in others:
        if repeated := other.posted_among(rows) - chosen.posted_among(rows):
            raise PipelineError(
                f"{other.path}: that batch has already posted {count_of(len(repeated), 'row')} of "
                "this input with the same template. To continue it with this input, give its "
                "path as --folder. To post and pay for the rows again, give --folder a new name."
            )
    return chosen, notes


def known_folders(nearby: Iterable[Path]) -> list[Path]:
    """The batches in these folders, and then every other that this user has saved."""
    folders = [each for parent in nearby for each in sorted(parent.glob(f"*{SUFFIX}"))]
    with suppress(OSError):
        folders += map(Path, _saved_list().read_text("utf-8", "surrogateescape").splitlines())
    return list(dict.fromkeys(each.resolve() for each in folders))


def remember(folder: Path) -> None:
    """So that the batch is found from any working folder. It runs even if this cannot be saved."""
    with suppress(OSError):
        if folder not in known_folders([]):
            _saved_list().parent.mkdir(parents=True, exist_ok=True)
            with _saved_list().open("a", encoding="utf-8", errors="surrogateescape") as file:
                file.write(f"{folder}\n")


def _saved_list() -> Path:
    return user_state_path("mturk-pipeline") / "batches.txt"


def _with_template(paths: Iterable[Path], template: str, marketplace: str) -> Iterator[BatchFolder]:
    for path in paths:
        with suppress(PipelineError, OSError):  # it has been deleted or moved
            campaign = load_campaign(path)
            is_same = plain(batch_of(campaign).template_html) == plain(template)
            if is_same and campaign.marketplace.rstrip("/") == marketplace.rstrip("/"):
                yield read_folder(path)
