"""Bonuses for accuracy: awarded with the answer that earns them, and paid exactly once."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mturk_pipeline.campaign.settings import BonusSettings, Campaign
from mturk_pipeline.collect.budget import Budget
from mturk_pipeline.collect.poll_context import PollContext
from mturk_pipeline.money import to_cents
from mturk_pipeline.mturk.failures import OutOfFunds, Refused
from mturk_pipeline.mturk.records import RemoteBonus
from mturk_pipeline.store import payments, votes
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import UNREVIEWED, AssignmentRow, BonusRow, HitRow, WorkerRow


def good_runs(marks: Sequence[float], rewarded: int, bonus: BonusSettings) -> Iterator[int]:
    """Where each good enough run of controls ends, after the first `rewarded` marks."""
    for end in range(rewarded + bonus.controls, len(marks) + 1, bonus.controls):
        if sum(marks[end - bonus.controls : end]) / bonus.controls >= bonus.accuracy:
            yield end


def award(
    session: CampaignSession, campaign: Campaign, latest: Mapping[WorkerRow, AssignmentRow]
) -> None:
    """A bonus has to name an assignment, so it goes on the worker's latest."""
    bonus = campaign.workers.bonus
    if not bonus:
        return
    budget, amount = Budget.of(session, campaign), to_cents(bonus.amount)
    cost = campaign.fee_schedule.with_fee(amount)
    for worker, assignment in latest.items():
        rewarded = payments.last_rewarded_control(session, worker.id)
        for through in good_runs(votes.credits_of(session, worker.id), rewarded, bonus):
            if budget.spend(cost):
                row = BonusRow(
                    campaign_id=session.campaign.id,
                    worker_id=worker.id,
                    assignment_id=assignment.id,
                    through=through,
                    amount_cents=amount,
                    cost_cents=cost,
                )
                session.add(row)
                worker.cost_cents += cost


def pay(context: PollContext) -> None:
    with context.store.reading() as session:
        tag, unpaid = session.campaign.tag, payments.unpaid_bonuses(session)

    thanks = context.campaign.language.gettext("Thank you for your accurate work.")
    word = context.campaign.language.gettext("Reference")

    def send(bonus: BonusRow) -> None:
        # The reference ends the reason, and tells this bonus from others in the list.
        reference = f"{tag}-{bonus.worker_id}-{bonus.through}"
        context.marketplace.pay_bonus(
            bonus.worker.name,
            bonus.assignment.mturk_id,
            bonus.amount_cents,
            reason=f"{thanks} ({word} {reference})",
            # After a backup was restored, the worker's number may once have been another's.
            token=f"bonus-{reference}-{zlib.crc32(bonus.worker.name.encode()):x}",
        )

    due = [each for each in unpaid if not each.problem and each.assignment.review not in UNREVIEWED]
    outcomes = {bonus.id: each for bonus, each in context.each("pay bonuses", send, due).items()}
    if not outcomes:
        return
    with context.store.writing() as session:
        for bonus in payments.unpaid_bonuses(session):
            outcome = outcomes.get(bonus.id, bonus)
            if outcome is None:
                bonus.paid_at = context.clock()
                earner = session.get_one(WorkerRow, bonus.assignment.worker_id)
                earner.pay_cents += bonus.amount_cents
            elif isinstance(outcome, Refused) and not isinstance(outcome, OutOfFunds):
                bonus.problem = str(outcome)


def record_listed(
    session: CampaignSession, campaign: Campaign, listed: Mapping[HitRow, Sequence[RemoteBonus]]
) -> None:
    """Store those that were sent by hand, or since a backup."""
    assignments = payments.assignments_of(session, listed)
    paid: dict[AssignmentRow, list[RemoteBonus]] = defaultdict(list)
    for hit, bonuses in listed.items():
        for bonus in sorted(bonuses, key=lambda each: each.granted_at):
            if assignment := assignments.get((hit.id, bonus.assignment_id)):
                paid[assignment].append(bonus)
    for assignment, bonuses in paid.items():
        stored = [row.through for row in payments.bonuses_on(session, [assignment.id])]
        ours = set(filter(None, stored))
        others = [bonus for bonus in bonuses if _through(session, bonus) not in ours]
        for bonus in others[stored.count(None) :]:
            _add_paid(session, campaign, assignment, bonus)


def _through(session: CampaignSession, bonus: RemoteBonus) -> int | None:
    """From the reference, if it has one of this campaign's."""
    found = re.search(rf" {session.campaign.tag}-\d+-(\d+)\)$", bonus.reason)
    return int(found[1]) if found else None


def _add_paid(
    session: CampaignSession, campaign: Campaign, assignment: AssignmentRow, bonus: RemoteBonus
) -> None:
    worker, through = session.get_one(WorkerRow, assignment.worker_id), _through(session, bonus)
    cost = campaign.fee_schedule.with_fee(bonus.cents)
    # A run that is rewarded already has been paid twice, and the second counts as sent by hand.
    is_first = through and not payments.is_rewarded(session, worker.id, through)
    session.add(
        BonusRow(
            campaign_id=session.campaign.id,
            worker_id=worker.id,
            assignment_id=assignment.id,
            through=through if is_first else None,
            amount_cents=bonus.cents,
            cost_cents=cost,
            paid_at=bonus.granted_at,
        )
    )
    worker.pay_cents += bonus.cents
    worker.cost_cents += cost
