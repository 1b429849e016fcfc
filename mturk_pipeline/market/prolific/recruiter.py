"""One requester's recruiter. Each poll reads Prolific, updates the study, and pays."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.prolific import bundles, costs, paying, studies, study_updates, summary
from mturk_pipeline.market.prolific.claims import OVER
from mturk_pipeline.market.prolific.client import Prolific
from mturk_pipeline.market.prolific.places import (
    MAY_LET_PEOPLE_IN,
    Plan,
    closing_transition,
    is_held_by_a_person,
    next_transition,
)
from mturk_pipeline.market.prolific.replies import StudyStatus, SubmissionReply, SubmissionStatus
from mturk_pipeline.market.prolific.summary import Recruiting
from mturk_pipeline.market.prolific.transport import ProlificError, Refused, retrying
from mturk_pipeline.market.tables import STUDIES, SUBMISSIONS
from mturk_pipeline.market.transaction import Row, Transaction

UNDERPAYING = (
    "Participants take longer than estimated, and Prolific finds the hourly pay too low. "
    "Top it up on Prolific's web site, and raise the minutes and the reward for the next study."
)
HELD = "The study was paused or scheduled on Prolific's web site. Start it there to go on."

log = logging.getLogger(__name__)


class Recruiter:
    """All that it needs is in the database, so it can be ended at any moment."""

    def __init__(self, market: Marketplace, prolific: Prolific, requester: str) -> None:
        self.market, self.prolific, self.requester = market, prolific, requester
        self._problem: str | None = None
        self._logged: list[str] = []
        self._start_refused = False

    def poll(self) -> Recruiting | None:
        market, requester = self.market, self.requester
        self._problem = None
        watched = [study for study in market.read(studies.all_of, requester) if not study.closed]
        observed = [study.id for study in watched if self._observe(study)]
        market.write(bundles.close_dropped, requester)
        market.write(bundles.bar_excluded, requester)
        for submission in market.read(_newly_barred, requester):
            with self._noting_failure():
                self._bar(submission)
        if latest := market.read(studies.latest, requester):
            plan = market.write(
                study_updates.decide,
                requester,
                is_observed=latest.id in observed,
                start_refused=self._start_refused,
            )
            for study_id in observed:
                with self._noting_failure():
                    self._update(study_id, plan if study_id == latest.id else None)
        paying.pay_what_is_due(market, self.prolific, requester)
        ours = market.read(costs.read_costs, requester)
        market.write(costs.record_payouts, ours)
        for study_id in observed:
            with self._noting_failure():
                self._read_charges(ours, study_id)
        if latest and latest.problem != self._problem:
            market.write(studies.change, latest.id, problem=self._problem)
        return self._report(market.read(summary.summarise, requester))

    def pause(self) -> None:
        """Let nobody take a place while the site is down. The next poll undoes it."""
        study = self.market.read(studies.latest, self.requester)
        if study and study.prolific_id and not study.closed:
            try:
                # Not when Prolific cannot be reached, which the calls have retried already.
                retrying(lambda error: error.status is not None or not isinstance(error, Refused))(
                    self._close, study
                )
            except ProlificError as error:
                log.warning("Pause the study %s on Prolific yourself. %s", study.prolific_id, error)

    def _close(self, study: Row) -> None:
        status = self.prolific.study(study.prolific_id).status
        if status in MAY_LET_PEOPLE_IN:  # while it is publishing, a pause may be refused
            action = closing_transition(status) or "PAUSE"
            study_updates.move(self.market, self.prolific, study, action)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except ProlificError as error:
            self._problem = str(error)

    def _report(self, state: Recruiting | None) -> Recruiting | None:
        """Log what is new, so that a lasting problem is said once."""
        if state:
            spent = f"{state.spent:,} {state.currency} spent"
            news = {f"Prolific study {state.describe()}; {spent}": logging.INFO}
            news |= dict.fromkeys(state.notes(), logging.WARNING)
            for line, level in news.items():
                if line not in self._logged:
                    log.log(level, "%s", line)
            self._logged = list(news)
        return state

    def _observe(self, study: Row) -> bool:
        """Read the study and its submissions from Prolific. Returns whether that worked."""
        with self._noting_failure():
            reply = study_updates.read_study(self.market, self.prolific, study)
            if reply is None:
                return True
            if reply.is_underpaying:
                self._problem = UNDERPAYING
            submissions = self._read_submissions(study)
            study = self.market.write(studies.record_poll, study.id, reply, submissions)
            self.market.write(bundles.stop_if_nobody_qualifies, study)
            return True
        return False

    def _read_submissions(self, study: Row) -> list[SubmissionReply]:
        """The list is read only when the counts show that it has changed."""
        theirs = Counter(self.prolific.submission_counts(study.prolific_id))
        known = self.market.read(studies.statuses, study.id)
        if theirs == Counter(known.values()) + Counter(TOTAL=len(known)):
            return []
        listed = self.prolific.submissions(study.prolific_id)
        for missing in known.keys() - {each.id for each in listed}:
            if known[missing] not in OVER or known[missing] == SubmissionStatus.AWAITING_REVIEW:
                with self._noting_failure():
                    listed.append(self._read_unlisted(missing))
        return listed

    def _read_unlisted(self, submission_id: str) -> SubmissionReply:
        try:
            return self.prolific.submission(submission_id)
        except Refused as refusal:
            if refusal.status != 404:
                raise
        return SubmissionReply(id=submission_id, status=SubmissionStatus.VANISHED)

    def _bar(self, submission: Row) -> None:
        self.prolific.add_to_group(submission.barred_group, [submission.participant])
        self.market.write(Transaction.update, SUBMISSIONS, submission.id, barred_there=True)

    def _update(self, study_id: str, plan: Plan | None) -> None:
        market, prolific = self.market, self.prolific
        study = market.read(Transaction.get, STUDIES, study_id)
        on_offer = bool(plan and plan.on_offer and not study.stop_reason)
        if on_offer and study.status == StudyStatus.UNPUBLISHED:
            study = study_updates.write_draft(market, prolific, study)
            on_offer = study.places > 0
        elif on_offer and study.places > study.places_there:
            with self._noting_failure():  # the places that it has can be offered all the same
                study_updates.order_places(market, prolific, study)
            study = market.read(Transaction.get, STUDIES, study_id)
        for_good = bool(study.stop_reason) and self._has_everyone_left(study)
        action = next_transition(
            study.status, on_offer=on_offer, paused_by_us=study.paused_by_us, for_good=for_good
        )
        if on_offer and is_held_by_a_person(study.status, paused_by_us=study.paused_by_us):
            self._problem = self._problem or HELD
        if action == "START":
            self._start(study)
        elif action:
            study_updates.move(market, prolific, study, action)

    def _start(self, study: Row) -> None:
        """Prolific's documents disagree on whether a study that awaits review can be started."""
        if not self.market.read(costs.read_costs, self.requester).vacant(study):
            return
        try:
            study_updates.move(self.market, self.prolific, study, "START")
        except Refused as refusal:
            if study.status == StudyStatus.AWAITING_REVIEW and not refusal.is_temporary:
                self._start_refused = True
            raise

    def _has_everyone_left(self, study: Row) -> bool:
        claims = self.market.read(costs.read_costs, self.requester).claims(study)
        return all(claim.status in OVER for claim in claims)

    def _read_charges(self, ours: costs.Costs, study_id: str) -> None:
        study = next(each for each in ours.studies if each.id == study_id)
        if study.status != StudyStatus.UNPUBLISHED:
            closed = summary.is_over(study) and all(
                summary.is_settled(entry) for entry in ours.entries if entry.study.id == study_id
            )
            charged = self.prolific.charged_cents(study.prolific_id)
            self.market.write(studies.change, study_id, charged_cents=charged, closed=closed)


def _newly_barred(tx: Transaction, requester: str) -> list[Row]:
    waiting = studies.submissions_of(requester).where(
        SUBMISSIONS.c.barred, ~SUBMISSIONS.c.barred_there
    )
    return list(tx.all(waiting.add_columns(STUDIES.c.barred_group)))
