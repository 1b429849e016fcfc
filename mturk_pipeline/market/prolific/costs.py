"""What a requester's studies have cost and could still cost, set against the requester's funds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import bindparam, func, select

from mturk_pipeline.market import ledger, requesters, workers
from mturk_pipeline.market.ledger import Kind
from mturk_pipeline.market.prolific import studies
from mturk_pipeline.market.prolific.claims import Claim
from mturk_pipeline.market.prolific.offer import PromisedBonuses
from mturk_pipeline.market.prolific.places import ENDED
from mturk_pipeline.market.prolific.replies import StudyStatus, SubmissionStatus
from mturk_pipeline.market.states import AssignmentStatus
from mturk_pipeline.market.tables import (
    ASSIGNMENTS,
    HITS,
    LEDGER,
    PAYMENTS,
    STUDIES,
    SUBMISSIONS,
    WORK,
    WORKERS,
)
from mturk_pipeline.market.transaction import Row, Transaction

_SUBMISSIONS = studies.submissions_of(bindparam("requester")).order_by(SUBMISSIONS.c.id)
_PAYMENTS = (
    select(PAYMENTS)
    .select_from(PAYMENTS.join(SUBMISSIONS).join(STUDIES))
    .where(STUDIES.c.requester == bindparam("requester"))
)
_TOTAL = select(func.coalesce(func.sum(LEDGER.c.cents), 0).label("cents")).where(
    LEDGER.c.requester == bindparam("requester")
)
_FUNDED = _TOTAL.where(LEDGER.c.kind == Kind.FUNDING)
_OTHER_WORKERS = _TOTAL.where(
    LEDGER.c.worker_id.in_(select(WORKERS.c.id).where(WORKERS.c.home.is_(None)))
)
_BONUSES = (
    select(WORK.c.submission_id, LEDGER.c.cents)
    .join_from(WORK, LEDGER, LEDGER.c.assignment_id == WORK.c.assignment_id)
    .where(LEDGER.c.requester == bindparam("requester"), LEDGER.c.kind == Kind.BONUS)
)
_UNREVIEWED = (
    select(WORK.c.submission_id)
    .select_from(WORK.join(ASSIGNMENTS).join(HITS))
    .where(HITS.c.requester == bindparam("requester"))
    .where(ASSIGNMENTS.c.status == AssignmentStatus.SUBMITTED)
)


@dataclass(frozen=True, slots=True)
class SubmissionCosts:
    study: Row
    submission: Row
    claim: Claim
    payments: Sequence[Row]
    bonuses: Sequence[int]
    """Each of the requester's bonuses on the submission's HITs, in cents."""

    @property
    def unconfirmed(self) -> Row | None:
        """A bonus whose outcome is not known yet. There is one at most."""
        return next((payment for payment in self.payments if not payment.confirmed), None)

    @property
    def received_cents(self) -> int:
        """What the participant is known to have."""
        reward = self.claim.reward_cents * (self.claim.status == SubmissionStatus.APPROVED)
        return reward + self.claim.sent_cents - (self.unconfirmed.cents if self.unconfirmed else 0)


@dataclass(frozen=True, slots=True)
class Costs:
    studies: Sequence[Row]
    entries: Sequence[SubmissionCosts]
    funded_cents: int
    other_workers_cents: int
    """Earned by workers who did not come from Prolific."""

    def claims(self, study: Row) -> list[Claim]:
        return [entry.claim for entry in self.entries if entry.study.id == study.id]

    def vacant(self, study: Row) -> int:
        if study.stop_reason and study.status in (*ENDED, StudyStatus.UNPUBLISHED):
            return 0
        return max(0, int(study.places) - sum(claim.holds_place for claim in self.claims(study)))

    @property
    def spent_cents(self) -> int:
        """Prolific's own figure, wherever it has given one."""
        return self.other_workers_cents + sum(
            self._calculated_cents(study) if study.charged_cents is None else study.charged_cents
            for study in self.studies
        )

    @property
    def spare_cents(self) -> int:
        """What is left if every place is filled and everyone is paid."""
        owed = sum(entry.claim.with_fee(entry.claim.unsent_cents) for entry in self.entries)
        return self._unspent_cents - owed - sum(map(self._vacant_cents, self.studies))

    @property
    def may_drop_out(self) -> int:
        return sum(entry.claim.may_drop_out for entry in self.entries)

    @property
    def payable_cents(self) -> int:
        """What a bonus may cost now. Nobody can take the vacant places of a paused study."""
        unpaused = (study for study in self.studies if study.status != StudyStatus.PAUSED)
        return self._unspent_cents - sum(map(self._vacant_cents, unpaused))

    def can_pay(self, claim: Claim) -> bool:
        return claim.with_fee(claim.payable_cents) <= self.payable_cents

    @property
    def _unspent_cents(self) -> int:
        # Prolific charges more than we calculate if, say, a person pays a bonus on its web site.
        beyond = sum(
            max(0, int(study.charged_cents or 0) - self._calculated_cents(study))
            for study in self.studies
        )
        committed = sum(entry.claim.committed_cents for entry in self.entries)
        return self.funded_cents - self.other_workers_cents - committed - beyond

    def _calculated_cents(self, study: Row) -> int:
        return sum(claim.spent_cents for claim in self.claims(study))

    def _vacant_cents(self, study: Row) -> int:
        return self.vacant(study) * studies.terms_of(study).place_cents


def read_costs(tx: Transaction, requester: str) -> Costs:
    ours = {study.id: study for study in studies.all_of(tx, requester)}
    terms = {study_id: studies.terms_of(study) for study_id, study in ours.items()}
    bonuses, payments = defaultdict(list), defaultdict(list)
    for bonus in tx.all(_BONUSES, requester=requester):
        bonuses[bonus.submission_id].append(bonus.cents)
    for payment in tx.all(_PAYMENTS, requester=requester):
        payments[payment.submission_id].append(payment)
    entries = []
    for submission in tx.all(_SUBMISSIONS, requester=requester):
        sent, offer = payments[submission.id], terms[submission.study_id].offer
        claim = Claim(
            status=submission.status,
            ending=submission.ending,
            reward_cents=offer.reward_cents,
            place_cents=terms[submission.study_id].place_cents,
            earned_cents=submission.earned_cents,
            share_cents=offer.reward_cents * submission.hits_done // offer.hits,
            bonus_cents=sum(bonuses[submission.id]),
            sent_cents=sum(payment.cents for payment in sent),
            sent_cost_cents=sum(payment.cost_cents for payment in sent),
        )
        study = ours[submission.study_id]
        entries.append(SubmissionCosts(study, submission, claim, sent, bonuses[submission.id]))
    return Costs(
        studies=list(ours.values()),
        entries=entries,
        funded_cents=int(tx.scalar(_FUNDED, requester=requester)),
        other_workers_cents=int(tx.scalar(_OTHER_WORKERS, requester=requester)),
    )


def leave_available(tx: Transaction, requester: str, cents: int) -> None:
    """Reserve whatever the HITs' own holds leave beyond this sum."""
    account = requesters.named(tx, requester, lock=True)
    free = ledger.available_cents(account) + account.reserved_cents
    ledger.set_reserve(tx, requester, max(0, free - cents))


def record_payouts(tx: Transaction, costs: Costs) -> None:
    """Tell the ledger what Prolific has paid, so that the operator does not pay it again."""
    for entry in costs.entries:
        covered = min(entry.received_cents, entry.claim.earned_cents + entry.claim.bonus_cents)
        if covered > entry.submission.paid_out_cents:
            worker_id = workers.known(tx, entry.submission.worker_id, lock=True).id
            told = tx.get(SUBMISSIONS, entry.submission.id).paid_out_cents
            # A reward enters the ledger only when the requester approves its assignment.
            cents = min(covered - told, ledger.earnings(tx, worker_id).owed_cents)
            if cents > 0:
                ledger.record_payout(tx, worker_id, cents, "Paid through Prolific")
                tx.update(SUBMISSIONS, entry.submission.id, paid_out_cents=told + cents)


@dataclass(frozen=True, slots=True)
class Funds:
    """What can buy places, with fees, if every promised bonus is earned."""

    place_cents: int
    spare_cents: int
    awarded_cents: int
    """For the bonuses that are known to be earned. It is not part of what is spare."""


def promise(tx: Transaction, requester: str, promised: PromisedBonuses) -> None:
    study = studies.latest(tx, requester)
    if study and studies.terms_of(study).promised != promised:
        terms = studies.terms_of(tx.get(STUDIES, study.id, lock=True))
        studies.set_terms(tx, study.id, replace(terms, promised=promised))


def funds_of(tx: Transaction, costs: Costs) -> Funds:
    """A place may earn a bonus until the requester has reviewed all of its work."""
    study = costs.studies[-1]
    terms = studies.terms_of(study)
    each = terms.with_fee(terms.promised.bundle_cents)
    awarded = sum(map(terms.with_fee, terms.promised.awarded_cents))
    earning = {entry.submission.id for entry in costs.entries if entry.claim.is_working}
    if each:
        earning.update(tx.run(_UNREVIEWED, requester=study.requester).scalars())
    places = len(earning) + sum(map(costs.vacant, costs.studies))
    return Funds(terms.place_cents + each, costs.spare_cents - awarded - each * places, awarded)


def can_be_sent(tx: Transaction, requester: str, promised: PromisedBonuses) -> bool:
    """Whether there are awarded bonuses, and the requester's balance now covers them all."""
    fees = requesters.fees_of(tx, requester)
    cost = sum(cents + fees.fee_on(cents) for cents in promised.awarded_cents)
    return 0 < cost <= ledger.available_cents(requesters.named(tx, requester))
