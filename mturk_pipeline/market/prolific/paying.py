"""Approve finished submissions and pay bonuses, each once.

An approval may be repeated, and is recorded only as Prolific reports it. A bonus may not: its row
is committed before it is sent, and from then on only Prolific's record, or a person, settles it.
"""

import logging
from collections import Counter
from datetime import timedelta

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market import requesters
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.prolific import studies
from mturk_pipeline.market.prolific.client import Prolific
from mturk_pipeline.market.prolific.costs import Costs, SubmissionCosts, read_costs
from mturk_pipeline.market.prolific.replies import BonusBatch, SubmissionReply
from mturk_pipeline.market.prolific.transport import ProlificError, Refused
from mturk_pipeline.market.tables import PAYMENTS, STUDIES, SUBMISSIONS
from mturk_pipeline.market.transaction import Row, Transaction

AFTER_A_REFUSAL = timedelta(minutes=5)
BONUSES_SHOW_WITHIN = timedelta(minutes=15)
RAISE_BUDGET = "Raise the budget, then `run` or `stop` again."
# Begins the id of a payment that we did not send, but found on Prolific. Once a person has said
# that it was for something else, its row stays with no cents, so that they are asked only once.
FOUND = "found:"

log = logging.getLogger(__name__)


def pay_what_is_due(market: Marketplace, prolific: Prolific, requester: str) -> None:
    """One call at a time, as Prolific asks of calls that move money."""
    costs = market.read(read_costs, requester)
    for entry in costs.entries:
        submission = entry.submission
        if submission.retry_at and market.clock() < submission.retry_at:
            continue
        try:
            _pay_next(market, prolific, costs, entry)
        except ProlificError as error:
            log.warning("Prolific submission %s: %s", submission.id, error)
            if isinstance(error, Refused) and error.is_temporary:
                return  # the other calls would fail too
            if isinstance(error, Refused):
                market.write(_note_problem, submission.id, str(error))
        else:
            if submission.problem:
                market.write(_note_problem, submission.id, None)


def settle_by_hand(tx: Transaction, submission_id: str, *, paid: bool) -> None:
    """Record what the user says of a bonus with an unknown outcome. An unpaid one is sent."""
    payment = tx.first(PAYMENTS.select().filter_by(submission_id=submission_id, confirmed=False))
    if payment is None:
        _settle_refused(tx, submission_id, paid=paid)
    elif paid:
        _confirm(tx, payment.id)
    elif payment.id.startswith(FOUND):
        tx.update(PAYMENTS, payment.id, cents=0, cost_cents=0, confirmed=True)
    elif tx.now < payment.sent_at + BONUSES_SHOW_WITHIN:
        raise PipelineError(
            "That bonus was sent only minutes ago, and Prolific may still pay it. Look again "
            f"after {payment.sent_at + BONUSES_SHOW_WITHIN:%H:%M} UTC."
        )
    else:
        _forget(tx, payment.id)


def _settle_refused(tx: Transaction, submission_id: str, *, paid: bool) -> None:
    submission = tx.find(SUBMISSIONS, submission_id)
    if submission and submission.problem:
        entry = _entry(
            read_costs(tx, tx.get(STUDIES, submission.study_id).requester), submission_id
        )
        if cents := entry.claim.payable_cents:
            _note_problem(tx, submission_id, None)
            if paid:
                _record_found(tx, entry, f"{submission_id}:{len(entry.payments)}", cents, True)
            return
    raise PipelineError(
        f"No bonus for the submission {submission_id!r} is in doubt. "
        "Take its id from the list of unresolved payments."
    )


def _pay_next(
    market: Marketplace, prolific: Prolific, costs: Costs, entry: SubmissionCosts
) -> None:
    submission = entry.submission
    if entry.claim.is_approvable:
        market.write(
            studies.record_submission, submission.study_id, prolific.approve(submission.id)
        )
    elif sent := entry.unconfirmed:
        if not sent.id.startswith(FOUND) and _shows(
            prolific.submission(submission.id), entry, sent
        ):
            market.write(_confirm, sent.id)
    elif entry.claim.payable_cents and costs.can_pay(entry.claim):
        _send_bonus(market, prolific, entry)


def _shows(current: SubmissionReply, entry: SubmissionCosts, sent: Row) -> bool:
    """Whether Prolific shows this bonus. A larger total is no proof, as it may be a top-up."""
    expected = sum(payment.cents == sent.cents for payment in entry.payments)
    has_grown = current.bonus_cents >= sent.bonuses_before_cents + sent.cents
    return has_grown and (current.bonus_payments or []).count(sent.cents) >= expected


def _send_bonus(market: Marketplace, prolific: Prolific, entry: SubmissionCosts) -> None:
    submission, cents = entry.submission, entry.claim.payable_cents
    current = prolific.submission(submission.id)
    if current.status != submission.status:  # a person may have approved timed-out work meanwhile
        market.write(studies.record_submission, submission.study_id, current)
        return
    if found := _possibly_ours(current, entry):
        # After a refusal, the user was asked to pay it there.
        market.write(_record_found, entry, *found, bool(submission.problem))
        return
    batch = prolific.prepare_bonus(entry.study.prolific_id, submission.id, cents)
    if batch.amount != cents:
        raise Refused(
            f"Prolific read a bonus of {cents} cents as {batch.amount:g} cents, so it was not "
            "paid. Pay it on Prolific's web site.",
            status=400,
        )
    if not market.write(_record_intent, entry, batch, current.bonus_cents):
        return
    try:
        prolific.pay_bonus(batch.id)
    except Refused:
        market.write(_forget, batch.id)
        raise


def _possibly_ours(current: SubmissionReply, entry: SubmissionCosts) -> tuple[str, int] | None:
    """The name and cents of a bonus on Prolific that may be part of what is owed.

    We may have sent it before a backup was restored. Any other amount is a top-up, paid besides.
    """
    possible = {0}
    for part in (entry.claim.work_cents, *entry.bonuses):
        possible |= {total + part for total in possible}
    recorded = {payment.id for payment in entry.payments}
    sent = Counter(each.cents for each in entry.payments if not each.id.startswith(FOUND))
    for cents, count in (Counter(current.bonus_payments) - sent).items():
        if cents in possible and 0 < cents <= entry.claim.payable_cents:
            for name in (f"{current.id}:{cents}:{number}" for number in range(count)):
                if FOUND + name not in recorded:
                    return name, cents
    return None


def _record_found(
    tx: Transaction, entry: SubmissionCosts, name: str, cents: int, confirmed: bool
) -> None:
    tx.insert_if_new(
        PAYMENTS,
        id=FOUND + name,
        submission_id=entry.submission.id,
        cents=cents,
        cost_cents=entry.claim.with_fee(cents),
        bonuses_before_cents=entry.claim.sent_cents,
        sent_at=tx.now,
        confirmed=confirmed,
    )


def _entry(costs: Costs, submission_id: str) -> SubmissionCosts:
    return next(each for each in costs.entries if each.submission.id == submission_id)


def _record_intent(
    tx: Transaction, entry: SubmissionCosts, batch: BonusBatch, shown_cents: int
) -> bool:
    """Claim the right to send this bonus, unless another process has, or funds are short."""
    requesters.named(tx, entry.study.requester, lock=True)
    costs = read_costs(tx, entry.study.requester)
    now = _entry(costs, entry.submission.id)
    if now.claim != entry.claim or not costs.can_pay(now.claim):
        return False
    if batch.total_amount > costs.payable_cents:
        raise Refused(f"Prolific's fee on this bonus is higher than expected. {RAISE_BUDGET}", 400)
    tx.insert(
        PAYMENTS,
        id=batch.id,
        submission_id=entry.submission.id,
        cents=entry.claim.payable_cents,
        cost_cents=batch.total_amount,
        bonuses_before_cents=shown_cents,
        sent_at=tx.now,
        confirmed=False,
    )
    tx.update(STUDIES, entry.study.id, closed=False)
    return True


def _confirm(tx: Transaction, payment_id: str) -> None:
    tx.update(PAYMENTS, payment_id, confirmed=True)


def _forget(tx: Transaction, payment_id: str) -> None:
    tx.run(PAYMENTS.delete().filter_by(id=payment_id))


def _note_problem(tx: Transaction, submission_id: str, problem: str | None) -> None:
    retry_at = tx.now + AFTER_A_REFUSAL if problem else None
    tx.update(SUBMISSIONS, submission_id, problem=problem, retry_at=retry_at)
