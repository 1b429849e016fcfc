"""The step of a poll that gets models' answers: from endpoints within the budget, and learners."""

import math
import time
from collections import Counter, deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import chain
from typing import Any

from sqlalchemy import select

from mturk_pipeline.campaign.models import ModelSettings
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import derived_state
from mturk_pipeline.collect.budget import Budget
from mturk_pipeline.collect.poll_context import PollContext, log_for
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import to_cents
from mturk_pipeline.questions.base import Question
from mturk_pipeline.store import models
from mturk_pipeline.store.sessions import CampaignSession, Store
from mturk_pipeline.store.tables import ItemQuestionRow, ItemRow, ModelRow
from mturk_pipeline.voters import learner, prompts
from mturk_pipeline.voters.endpoint import Endpoint, Failure, Reply, max_cost_micros, request_for

# Keeps one poll short, so that workers are still paid and Ctrl-C is heard.
SECONDS_PER_POLL = 10
# The pause after a failed call doubles. After so many in a row, people go on without the model.
FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS, FAILURES_TO_GO_ON = 0.25, 300, 6
# Calls for an item that may itself be at fault. Then it waits for the next run.
ATTEMPTS = 3
# A model's answers count only once people have checked them, so money is kept for that.
MAX_BUDGET_SHARE = 0.5
OUT_OF_MONEY = (
    "Models may spend what people leave of the budget, up to half, and that is used up. "
    "Raise 'budget' to go on."
)


class ModelAsker:
    """All that it holds follows from the database, apart from how long to pause."""

    def __init__(self) -> None:
        self._callers: dict[ModelSettings, _Caller] = {}

    def ask(self, context: PollContext, recruiting_cents: int) -> bool:
        """Returns whether an endpoint is still at work. HITs should wait for its answers."""
        campaign, store = context.campaign, context.store
        if not campaign.models:
            self._callers = {}
            return False
        with store.reading() as session:
            if session.campaign.wants_no_hits:
                return False
            in_use = {key for key, row in models.stored(session).items() if row.in_use}
        self._callers = {key: each for key, each in self._callers.items() if key in campaign.models}
        is_busy = False
        # Another command may have taken in an edit that the daemon has yet to see.
        for model in (each for each in campaign.models if (each.name, each.origin) in in_use):
            if model.train:
                learner.train_if_due(store, campaign, model)
            elif model.endpoint:
                caller = self._callers.setdefault(model, _Caller(model))
                is_busy |= caller.work(store, campaign, recruiting_cents)
        if not is_busy:
            _update_states(context)
        return is_busy


def _update_states(context: PollContext) -> None:
    with context.store.writing() as session:
        if changed := [row for row in models.in_use(session).values() if row.has_news]:
            derived_state.rebuild(session, context.policies)
        for row in changed:
            row.has_news = False


@dataclass(frozen=True, slots=True)
class _Call:
    row_id: int
    question: Question
    request: dict[str, Any]
    digest: str
    max_cost_micros: int


class _Caller:
    """Asks one endpoint about each row once.

    The most that a call can cost is committed before it is made, and corrected when its answer is
    stored. A chat API cannot be asked what became of a call, so one that is lost stays counted.
    """

    def __init__(self, model: ModelSettings) -> None:
        self._model, self._endpoint = model, Endpoint(model)
        self._queue: deque[int] = deque()
        # The campaign's digests when the queue was made, or None if it must be made again.
        self._queued_for: object = None
        self._attempts: Counter[int] = Counter()
        self._failures, self._resume_at = 0, 0.0
        self._problem: str | None = None
        self._recruiting_cents = 0

    def work(self, store: Store, campaign: Campaign, recruiting_cents: int) -> bool:
        """Returns whether more answers are to be expected soon."""
        self._recruiting_cents = recruiting_cents
        with store.reading() as session:
            if self._queued_for != session.campaign.digests:
                self._fill_queue(session, campaign)
        before = self._problem
        if self._queue and (self._is_working or time.monotonic() >= self._resume_at):
            # If this is cut short, the calls that were under way are in no queue.
            queued_for, self._queued_for = self._queued_for, None
            self._call(store, campaign, time.monotonic() + SECONDS_PER_POLL)
            self._queued_for = queued_for
        if self._problem not in {None, before}:
            log_for(campaign).warning(
                "The model %r has a problem. %s", self._model.name, self._problem
            )
        return bool(self._queue) and self._is_working

    @property
    def _is_working(self) -> bool:
        return self._failures < FAILURES_TO_GO_ON

    def _row(self, session: CampaignSession) -> ModelRow:
        return models.stored(session)[self._model.name, self._model.origin]

    def _fill_queue(self, session: CampaignSession, campaign: Campaign) -> None:
        """The controls first, and then the items in the order of posting."""
        row, model = ItemQuestionRow, self._row(session)
        asked = [each.name for each in campaign.questions if self._model.can_answer(each)]
        query = (
            select(row.id, ItemRow.images)
            .join(row.item)
            .where(row.campaign_id == session.campaign.id, row.question.in_(asked))
            .where(~ItemRow.retired, ItemRow.hold.is_(None))
            .where(~models.answered_rows(model).filter_by(row_id=row.id).exists())
            .order_by(ItemRow.is_control.desc(), row.turn.desc())
        )
        rows = chain.from_iterable(session.stream(query))
        self._queue = deque(row_id for row_id, images in rows if not images)
        self._queued_for, self._attempts = session.campaign.digests, Counter()
        if self._queue:
            log_for(campaign).info(
                "Asking the model %r for %s. New HITs wait for them.",
                self._model.name,
                count_of(len(self._queue), "answer"),
            )

    def _call(self, store: Store, campaign: Campaign, deadline: float) -> None:
        try:
            http = self._endpoint.connect()
        except PipelineError as error:
            with store.writing() as session:
                self._give_up_for(MAX_PAUSE_SECONDS, str(error))
                self._row(session).problem = self._problem
            return
        running: dict[Future[Reply | Failure], _Call] = {}
        may_start = True
        with http, ThreadPoolExecutor(self._model.parallel) as pool:
            while running or may_start:
                if running:
                    wait(running, return_when=FIRST_COMPLETED)
                else:
                    time.sleep(max(min(self._resume_at, deadline) - time.monotonic(), 0))
                with store.writing() as session:
                    row = self._row(session)
                    if session.campaign.wants_no_hits or not row.in_use:
                        deadline = 0  # only the calls under way are finished
                    for done in [each for each in running if each.done()]:
                        self._record(session, row, running.pop(done), done.result())
                    calls = []
                    if self._resume_at <= time.monotonic() < deadline:
                        calls = self._commit_to_calls(session, campaign, row, len(running))
                    row.problem = self._problem
                for call in calls:
                    reply = pool.submit(self._endpoint.ask, http, call.question, call.request)
                    running[reply] = call
                may_start = bool(self._queue) and self._is_working and time.monotonic() < deadline

    def _commit_to_calls(
        self, session: CampaignSession, campaign: Campaign, model: ModelRow, running: int
    ) -> list[_Call]:
        calls: list[_Call] = []
        left = _micros_left(session, campaign, self._recruiting_cents)
        # After a failure, one call is enough to learn whether the server is back.
        at_once = 1 if self._failures else self._model.parallel
        while self._queue and running + len(calls) < at_once:
            row = session.get(ItemQuestionRow, self._queue[0])
            if row and not (row.item.hold or row.item.retired):
                question, item = campaign.question_named(row.question), row.item.record()
                request = request_for(self._model, campaign.task, question, item)
                if (cost := max_cost_micros(self._model, request)) > max(left, 0):
                    if not (running or calls):
                        self._give_up_for(0, OUT_OF_MONEY)
                    break
                digest = prompts.digest(campaign.task, question, item)
                calls.append(_Call(row.id, question, request, digest, cost))
                model.cost_micros, left = model.cost_micros + cost, left - cost
            self._queue.popleft()
        return calls

    def _record(
        self, session: CampaignSession, model: ModelRow, call: _Call, outcome: Reply | Failure
    ) -> None:
        if isinstance(outcome, Failure):
            model.cost_micros -= 0 if outcome.may_have_cost else call.max_cost_micros
            self._attempts[call.row_id] += outcome.may_be_the_item
            self._pause(outcome)
            if self._attempts[call.row_id] < ATTEMPTS:
                self._queue.append(call.row_id)
            return
        model.cost_micros += outcome.cost_micros - call.max_cost_micros
        self._failures, self._problem = 0, None
        if session.get(ItemQuestionRow, call.row_id):
            answer = models.NewAnswer(call.row_id, outcome.value, outcome.confidence, call.digest)
            models.add(session, model, [answer])
            model.has_news = True
            session.questions[call.question.name].changes += 1

    def _pause(self, failure: Failure) -> None:
        """Calls that fail together count as one failure."""
        now = time.monotonic()
        self._failures += now >= self._resume_at
        backoff = min(FIRST_PAUSE_SECONDS * 2 ** min(self._failures - 1, 20), MAX_PAUSE_SECONDS)
        self._resume_at = max(self._resume_at, now + max(failure.wait_seconds or 0, backoff))
        if self._resume_at - now > MAX_PAUSE_SECONDS + 1:  # too long for people to wait
            self._failures = max(self._failures, FAILURES_TO_GO_ON)
        if not (self._is_working and self._queue):
            self._problem = failure.reason

    def _give_up_for(self, seconds: float, problem: str) -> None:
        self._failures, self._problem = FAILURES_TO_GO_ON, problem
        self._resume_at = time.monotonic() + seconds


def _micros_left(session: CampaignSession, campaign: Campaign, recruiting_cents: int) -> int:
    spent = models.spent_micros(session)
    cents = Budget.of(session, campaign).left_cents + models.as_cents(spent)
    cents = min(cents, to_cents(campaign.budget) - recruiting_cents)
    if campaign.hit.reward:
        cents = min(cents, math.floor(to_cents(campaign.budget) * MAX_BUDGET_SHARE))
    return cents * models.MICROS_PER_CENT - spent
