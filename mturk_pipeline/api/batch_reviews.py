"""Take a batch's results back with `Approve` and `Reject` filled in."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mturk_pipeline.api import running
from mturk_pipeline.api.batch_folders import batch_of, known_folders
from mturk_pipeline.api.opening import CampaignSource, find, opened, reading
from mturk_pipeline.characters import NOT_IN_XML
from mturk_pipeline.collect import reviewing
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.tables import Table, TableSource, read_table
from mturk_pipeline.messages import count_of, quote
from mturk_pipeline.store.tables import Review

MAX_FEEDBACK = 1024
# In the column Approve, whatever their case.
YES = {"x", "y", "yes", "true", "1"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Reviewed:
    approved: int
    rejected: int
    # Marks that were carried out before.
    unchanged: int
    notes: Sequence[str]


def review_batch(marked: TableSource, batch: CampaignSource | None = None) -> Reviewed:
    """Approve the rows with `x` under `Approve`, and reject those with a reason under `Reject`.

    Without `batch`, it is looked for beside the file, and among the batches that you have run.
    """
    table = read_table(marked, ("AssignmentId", "Approve", "Reject"))
    verdicts, rows = _verdicts(table)
    if not verdicts:
        cure = "Put x under Approve, or a reason under Reject."
        raise PipelineError(f"{table.path}: no row is marked. {cure}")
    campaign = find(batch or _batch_with(table, verdicts)).require_stored()
    batch_of(campaign)
    with opened(campaign) as store:
        with store.writing() as session:
            before = reviewing.reviews_of(session, verdicts)
            for unknown in verdicts.keys() - before.keys():
                cause = f"{campaign.file.parent} has no assignment {quote(unknown)}."
                table.complain(rows[unknown], f"{cause} Restore its AssignmentId.")
            table.raise_problems()
            reviewing.intend(session, verdicts)
        running.send_reviews(campaign)
        with store.reading() as session:
            after = reviewing.reviews_of(session, verdicts)
    met = {name for name in verdicts if after[name] == reviewing.verdict_of(verdicts[name])}
    done = Counter(after[name] for name in met if after[name] != before[name])
    unmet = Counter(after[name] == Review.APPROVED for name in verdicts.keys() - met)
    notes = []
    if paid := unmet[True]:
        notes.append(f"Too late to reject {count_of(paid, 'assignment')}, already paid.")
    if left := unmet[False]:
        notes.append(f"The marketplace did not take {count_of(left, 'review')}. Try again.")
    return Reviewed(
        approved=done[Review.APPROVED],
        rejected=done[Review.REJECTED],
        unchanged=len(met) - done.total(),
        notes=notes,
    )


def _verdicts(table: Table) -> tuple[reviewing.Verdicts, dict[str, int]]:
    """Of the marked assignments, and the row of each."""
    names = ("AssignmentId", "Approve", "Reject")
    places = [table.find(name) for name in names]
    if places[0] is None or places[1:] == [None, None]:
        lacking = "'AssignmentId'" if places[0] is None else "'Approve' or 'Reject'"
        raise InputError([table.lacks(lacking, "Give the batch's results.")])
    verdicts: dict[str, str | None] = {}
    rows: dict[str, int] = {}
    for number, cells in table:
        name, approve, reason = ("" if at is None else cells[at].strip() for at in places)
        if approve and reason:
            table.complain(number, "it has both Approve and Reject. Clear one of them.")
        elif approve and approve.casefold() not in YES:
            table.complain(number, f"Approve is {quote(approve)}. Write x, or leave it empty.")
        elif reason.casefold() in {"0", "false", "no", "n"}:
            table.complain(number, f"Reject is {quote(reason)}. Give a reason, or leave it empty.")
        elif len(reason) > MAX_FEEDBACK or NOT_IN_XML.search(reason):
            table.complain(number, f"a reason is plain text of up to {MAX_FEEDBACK:,} characters.")
        elif approve or reason:
            if verdicts.setdefault(name, reason or None) != (reason or None):
                table.complain(number, f"row {rows[name]} marks it otherwise. Keep one of them.")
            rows[name] = number
    table.raise_problems()
    return verdicts, rows


def _batch_with(table: Table, verdicts: reviewing.Verdicts) -> Path:
    for folder in known_folders([table.path.parent, Path()]):
        with suppress(PipelineError), reading(folder) as found:
            if reviewing.reviews_of(found.session, verdicts):
                return folder
    raise PipelineError(
        f"{table.path}: no folder of a batch with these assignments was found. "
        "Name it with --folder."
    )
