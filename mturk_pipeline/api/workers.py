"""See how each worker is doing, and exclude or restore one."""

from dataclasses import dataclass
from decimal import Decimal

from mturk_pipeline.api.opening import CampaignSource, reading, writing
from mturk_pipeline.campaign.pseudonyms import pseudonym
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import by_hand
from mturk_pipeline.collect.advice import hourly_cents
from mturk_pipeline.collect.poll_context import log_for
from mturk_pipeline.consensus.weights import accuracy_interval, earned_weights
from mturk_pipeline.embedded.backend import worker_names
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cell_types import cell_text
from mturk_pipeline.messages import listing
from mturk_pipeline.money import to_dollars
from mturk_pipeline.results.entries import Entries
from mturk_pipeline.store import workers
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import WorkerRow
from mturk_pipeline.store.workers import Marks
from mturk_pipeline.tabular import Records


@dataclass(frozen=True, slots=True, kw_only=True)
class Worker:
    id: str
    # As given to the embedded marketplace. Any other tells a requester no names, so it is "".
    name: str
    # What exports and reports call them.
    pseudonym: str
    weight: float | None
    controls: int
    # On controls, with its exact 95% interval.
    accuracy: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    assignments: int
    seconds_per_assignment: float | None
    # Dollars, with bonuses and without fees.
    pay: Decimal
    hourly_pay: Decimal | None
    excluded: bool
    # "below the floor", "excluded by you", "restored by you", "proven" or "".
    standing: str


def list_workers(campaign: CampaignSource, *, with_weights: bool = True) -> Records[Worker]:
    """The busiest first. Their weights may take a pass over all the votes."""
    with reading(campaign, or_new=True) as opened:
        session, campaign = opened.session, opened.campaign
        crowd = [row for row in workers.all_workers(session) if row.has_answered or row.excluded]
        marks, weights = workers.marks(session, crowd, experts_only=True), dict[str, float]()
        for question in reversed(campaign.questions) if with_weights else ():
            weights |= earned_weights(Entries(session, campaign, [question]).weights(question))
        names, secret = worker_names(campaign), session.campaign.secret
    for note in opened.notes:
        log_for(campaign).warning("%s", note)
    found = [
        _describe(row, names.get(row.name, ""), secret, weights.get(row.name), marks[row.id])
        for row in crowd
    ]
    found.sort(key=lambda worker: (-worker.assignments, -worker.controls, worker.id))
    return Records(Worker, found)


def exclude_worker(campaign: CampaignSource, worker: str) -> None:
    """Their votes stop counting, their items reopen, and they get no more HITs. Their pay stands.

    `worker` is an id, a pseudonym or a name.
    """
    _rule_on(campaign, worker, excluded=True)


def restore_worker(campaign: CampaignSource, worker: str) -> None:
    """Their votes count again and they get HITs again, whatever the floor says."""
    _rule_on(campaign, worker, excluded=False)


def find_worker(session: CampaignSession, campaign: Campaign, worker: str) -> WorkerRow:
    worker, names = cell_text(worker), worker_names(campaign)  # a frame's ids may be numbers
    crowd, secret = workers.all_workers(session), session.campaign.secret
    # Workers choose their own names, so a name never outranks an id.
    meant = [row for row in crowd if worker in {row.name, pseudonym(row.name, secret)}] or [
        row for row in crowd if worker and names.get(row.name) == worker
    ]
    if not meant:
        raise PipelineError(
            f"Campaign '{campaign.name}' has no worker {worker!r}. "
            "Give an id or a name from the list that 'workers' prints."
        )
    if len(meant) > 1:
        ids = listing([row.name for row in meant])
        raise PipelineError(f"Several workers are called {worker!r}. Give an id: {ids}.")
    return meant[0]


def _rule_on(source: CampaignSource, worker: str, *, excluded: bool) -> None:
    with writing(source) as (store, campaign), store.writing() as session:
        by_hand.rule_on(
            session, campaign, find_worker(session, campaign, worker), excluded=excluded
        )


def _describe(
    row: WorkerRow,
    name: str,
    secret: str,
    weight: float | None,
    marks: list[Marks],
) -> Worker:
    seen, credit = sum(each.count for each in marks), sum(each.credit for each in marks)
    low, high = accuracy_interval(credit, seen) if seen else (None, None)
    hourly = hourly_cents(row.pay_cents, row.seconds)
    return Worker(
        id=row.name,
        name=name,
        pseudonym=pseudonym(row.name, secret),
        weight=0 if row.excluded else weight,
        controls=seen,
        accuracy=credit / seen if seen else None,
        accuracy_low=low,
        accuracy_high=high,
        assignments=row.assignments,
        seconds_per_assignment=row.seconds / row.assignments if row.assignments else None,
        pay=to_dollars(row.pay_cents),
        hourly_pay=None if hourly is None else to_dollars(hourly),
        excluded=row.excluded,
        standing=_standing(row),
    )


def _standing(row: WorkerRow) -> str:
    if row.ruling is not None:
        return "excluded by you" if row.ruling else "restored by you"
    return "below the floor" if row.below_floor else "proven" if row.proven else ""
