"""Where recruiting and paying stand, from the database alone."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from mturk_pipeline.market.prolific import studies
from mturk_pipeline.market.prolific.claims import FINISHED, OVER
from mturk_pipeline.market.prolific.costs import Costs, SubmissionCosts, read_costs
from mturk_pipeline.market.prolific.paying import BONUSES_SHOW_WITHIN, FOUND, RAISE_BUDGET
from mturk_pipeline.market.prolific.places import ENDED
from mturk_pipeline.market.prolific.replies import StudyStatus, SubmissionStatus
from mturk_pipeline.market.transaction import Row, Transaction
from mturk_pipeline.money import to_dollars


@dataclass(frozen=True, slots=True)
class Unresolved:
    """A payment that waits for a person."""

    submission: str
    amount: Decimal
    reason: str


@dataclass(frozen=True, slots=True)
class Recruiting:
    """Amounts are in `currency`, fees and tax included, and cover all the requester's studies."""

    study: str | None
    """Prolific's id of the latest study."""
    status: str
    stop_reason: str | None
    currency: str
    places: int
    working: int
    approved: int
    spent: Decimal
    committed: Decimal
    """What is spent, and what the places ordered and the payments owed would add."""
    settled: bool
    """Nobody can take a place, and nothing is left to pay that does not wait for a person."""
    problem: str | None
    unresolved: tuple[Unresolved, ...]

    def describe(self) -> str:
        state = f"stopped, as {self.stop_reason}" if self.stop_reason else self.status.lower()
        places = f"{self.places:,} place{'s' * (self.places != 1)}"
        people = f"{places}, {self.working:,} working, {self.approved:,} approved"
        return f"{self.study or 'not made yet'}: {state}; {people}"

    def notes(self) -> list[str]:
        return [
            *filter(None, [self.problem]),
            *(
                f"Submission {each.submission} has {each.amount} {self.currency} unresolved. "
                + each.reason
                for each in self.unresolved
            ),
        ]


def summarise(tx: Transaction, requester: str) -> Recruiting | None:
    costs = read_costs(tx, requester)
    if not costs.studies:
        return None
    study, claims = costs.studies[-1], [entry.claim for entry in costs.entries]
    checked = [(entry, _unresolved(costs, entry, tx.now)) for entry in costs.entries]
    return Recruiting(
        study=study.prolific_id,
        status=study.status,
        stop_reason=study.stop_reason,
        currency=studies.terms_of(study).offer.currency,
        places=study.places,
        working=sum(claim.is_working for claim in claims),
        approved=sum(claim.status == SubmissionStatus.APPROVED for claim in claims),
        spent=to_dollars(costs.spent_cents),
        committed=to_dollars(costs.funded_cents - costs.spare_cents),
        settled=all(map(is_over, costs.studies))
        and all(payment or is_settled(entry) for entry, payment in checked),
        problem=study.problem,
        unresolved=tuple(payment for _, payment in checked if payment),
    )


def is_over(study: Row) -> bool:
    return bool(study.stop_reason) and study.status in (*ENDED, StudyStatus.UNPUBLISHED)


def is_settled(entry: SubmissionCosts) -> bool:
    claim = entry.claim
    is_reviewed = claim.status in OVER and claim.status != SubmissionStatus.AWAITING_REVIEW
    return is_reviewed and not claim.payable_cents and not entry.unconfirmed


def _unresolved(costs: Costs, entry: SubmissionCosts, now: datetime) -> Unresolved | None:
    submission, claim, payment = entry.submission, entry.claim, entry.unconfirmed
    if is_settled(entry):
        return None
    if payment and payment.id.startswith(FOUND):
        cents = payment.cents
        reason = (
            "Prolific shows a bonus of this amount that we have no record of sending. Run "
            "`prolific resolve` with --paid if it is the one earned, or --unpaid for a top-up."
        )
    elif payment and now >= payment.sent_at + BONUSES_SHOW_WITHIN:
        cents = payment.cents
        reason = (
            "This bonus was sent, but Prolific does not show it. It will not be sent again "
            "unless you look there, and run `prolific resolve` with --unpaid (or else --paid)."
        )
    elif claim.status == SubmissionStatus.AWAITING_REVIEW and claim.sent_cents and not payment:
        cents = claim.reward_cents
        reason = (
            f"It awaits review, but {to_dollars(claim.sent_cents)} went as a bonus while it was "
            "timed out or returned. Ask for its return, or Prolific pays this too after 21 days."
        )
    elif claim.status == SubmissionStatus.AWAITING_REVIEW and claim.ending not in (None, *FINISHED):
        cents = claim.reward_cents
        reason = (
            f"It was completed on Prolific after {submission.hits_done} of its HITs. Approve it "
            "there, or ask for its return. Prolific approves it by itself after 21 days."
        )
    elif submission.problem and claim.status == SubmissionStatus.VANISHED and not payment:
        cents = claim.payable_cents
        reason = (
            f"Prolific no longer shows it. Pay the participant {submission.participant} there, "
            "and run `prolific resolve` with --paid."
        )
    elif submission.problem and not payment:
        cents, reason = claim.payable_cents or claim.reward_cents, submission.problem
    elif claim.payable_cents and not payment and not costs.can_pay(claim):
        cents = claim.payable_cents
        reason = f"This is owed for work done. {RAISE_BUDGET}"
    else:
        return None
    return Unresolved(submission.id, to_dollars(cents), reason)
