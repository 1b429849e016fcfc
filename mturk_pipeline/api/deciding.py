"""Change one item by hand. Each change records who made it, and none overwrites another unseen.

`by` is the person's name, and the default is the login's. `seen` is the `version` of the item as
they saw it.
"""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mturk_pipeline.api.browsing import read_answer, require_row
from mturk_pipeline.api.opening import CampaignSource, writing
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import by_hand
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import listing, quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Value
from mturk_pipeline.store import events
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import ItemQuestionRow

MOST_FURTHER_VOTES = 20
NO_RANKS = (
    "an item's rank depends on the others, which a sheet does not show. "
    "Place it among them on the console's Review page, or use `export --include-disputed`."
)


class Conflict(PipelineError):
    """Someone else has changed the item, and this change was not made."""


@dataclass(frozen=True, slots=True)
class Change:
    session: CampaignSession
    campaign: Campaign
    task: str | None
    row: ItemQuestionRow

    @property
    def question(self) -> Question:
        """An answer such as "yes" may fit several questions, so the first is not assumed."""
        names = [each.name for each in self.campaign.task.questions if each.has_consensus]
        if self.task is None and len(names) > 1:
            raise PipelineError(
                f"{self.campaign.file} has several questions: {listing(names)}. "
                "Name one with --task."
            )
        return self.campaign.question_named(self.task)

    def record(self, action: str, by: str, value: Value | None = None) -> None:
        events.add(self.session, action, self.row.name, author(by), self.question.name, value)

    def read(self, answer: str) -> Value:
        asked = self.question.for_decisions if self.row.truth is None else self.question.for_truths
        return read_answer(asked, answer, self.row.record())

    def refusal(self, cause: str) -> PipelineError:
        return PipelineError(f"Item {quote(self.row.name)} {cause}")


def decide_item(
    campaign: CampaignSource,
    item: str,
    answer: str,
    *,
    task: str | None = None,
    by: str = "",
    seen: int | None = None,
) -> None:
    """Settle an item, or confirm or correct a control. Replacing a decision needs `seen`.

    A rank is a number from 0 to 1, on the scale of the other items' labels.
    """
    with changing(campaign, item, task, seen) as change:
        row, value = change.row, change.read(answer)
        if seen is None and row.decision not in {None, value}:
            raise Conflict(f"Item {quote(item)} has another decision already. Undo that first.")
        by_hand.decide(change.session, change.campaign, {row: value}, author(by))


def audit_item(
    campaign: CampaignSource,
    item: str,
    answer: str,
    *,
    task: str | None = None,
    by: str = "",
    seen: int | None = None,
) -> None:
    """Store an expert's answer for the audit. It measures the label, and does not change it."""
    with changing(campaign, item, task, seen) as change:
        value = change.read(answer)
        if seen is None and change.row.audit not in {None, value}:
            raise Conflict(f"Item {quote(item)} has another answer already. Undo that first.")
        change.row.audit = value
        change.record("audited", by, value)


def undo(
    campaign: CampaignSource,
    item: str,
    *,
    task: str | None = None,
    audit: bool = False,
    by: str = "",
    seen: int | None = None,
) -> None:
    """Bring back a dropped item, or else take back its decision or its request for more votes.

    A decision that it replaced holds again. With `audit`, take back its answer for the audit.
    """
    with changing(campaign, item, task, seen, or_dropped=True) as change:
        session, campaign, row = change.session, change.campaign, change.row
        if not audit and row.item.dropped:
            by_hand.set_dropped(session, campaign, row, author(by), dropped=False)
            return
        name = change.question.name
        if audit and row.audit is not None:
            row.audit = None
            change.record("audit undone", by)
        elif not audit and row.decision is not None:
            by_hand.undo_decision(session, campaign, row, author(by))
        elif not audit and row.least_votes:
            by_hand.ask_for_votes(session, campaign, row, 0)
            change.record("no more votes asked for", by)
        else:
            raise change.refusal(f"has nothing to undo for {quote(name)}. Check its id.")


def drop_item(
    campaign: CampaignSource,
    item: str,
    *,
    by: str = "",
    seen: int | None = None,
    task: str | None = None,
) -> None:
    """It is no longer posted, counted or exported, for any question. Its votes are kept."""
    with changing(campaign, item, task, seen) as change:
        if change.row.item.is_control:
            raise change.refusal("is a control, and only an item can be dropped.")
        by_hand.set_dropped(change.session, change.campaign, change.row, author(by), dropped=True)


def ask_for_votes(
    campaign: CampaignSource,
    item: str,
    votes: int = 2,
    *,
    task: str | None = None,
    by: str = "",
    seen: int | None = None,
) -> None:
    """Buy this many further votes within the budget, whatever the policy says."""
    if not 1 <= votes <= MOST_FURTHER_VOTES:
        raise PipelineError(f"Ask for 1 to {MOST_FURTHER_VOTES} further votes, not {votes}.")
    with changing(campaign, item, task, seen) as change:
        if change.row.item.is_control or not change.question.required:
            raise change.refusal("is a control, or its question is optional, so none are bought.")
        if change.row.decision is not None:
            raise change.refusal("is decided, so votes would change nothing. Undo that first.")
        by_hand.ask_for_votes(change.session, change.campaign, change.row, votes)
        change.record("more votes asked for", by)


def author(by: str) -> str:
    try:
        return by.strip() or getpass.getuser()
    except (KeyError, OSError):  # a container may run under an id that has no name
        return "unknown"


@contextmanager
def changing(
    source: CampaignSource,
    item: str,
    task: str | None,
    seen: int | None,
    *,
    or_dropped: bool = False,
) -> Iterator[Change]:
    with writing(source, or_new=True) as (store, campaign), store.writing() as session:
        question = campaign.question_named(task)
        change = Change(session, campaign, task, require_row(session, question, item))
        history = events.of_item(session, change.row.name, question.name)
        if history and seen not in {None, (last := history[-1]).id}:
            raise Conflict(
                f"{last.author} has changed item {quote(item)} meanwhile ({last.action}), "
                "so your change was not made. Look at it again."
            )
        if change.row.item.dropped and not or_dropped:
            raise change.refusal("was dropped. Undo that first.")
        yield change
