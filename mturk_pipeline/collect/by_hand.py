"""What a user adds to a campaign: votes from elsewhere, and rulings on items and workers."""

from array import array
from collections.abc import Mapping

import numpy as np

from mturk_pipeline.campaign.inputs import TWIN_SUFFIX
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import derived_state
from mturk_pipeline.collect.policies import policies_for
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.vote_columns import VoteColumns
from mturk_pipeline.records import State, Value
from mturk_pipeline.store import browsing, events, items, totals, votes, workers
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import ItemQuestionRow, VoteRow, WorkerRow
from mturk_pipeline.store.votes import NewVote

DECIDED, UNDONE, RESTORED = "decided", "decision undone", "earlier decision restored"


def add_votes(
    session: CampaignSession, campaign: Campaign, question: Question, new: VoteColumns
) -> int:
    """Store each worker's first vote on an item or pair, unless it is there. Returns how many."""
    crowd = workers.enrol(session, new.voters())
    worker_ids = {name: row.id for name, row in crowd.items()}
    voted_on, added = array("q"), 0
    for part in new.in_parts():
        cast = part.records()
        names = {name for vote in cast for name in (vote.item, vote.loser) if name}
        row_ids = items.row_ids(session, question.name, names)
        voted_on.extend(row_ids.values())
        batch = [
            NewVote(
                row_id=row_ids[vote.item],
                loser_id=row_ids[vote.loser] if vote.loser else None,
                worker_id=worker_ids[vote.worker],
                value=vote.value,
                confidence=vote.confidence,
                seconds=vote.seconds,
                is_cant_tell=question.abstains(vote.value),
            )
            for vote in cast
        ]
        added += len(votes.add(session, batch, keep_repeats=False)[0])
    if added:
        session.questions[question.name].changes += added
        session.note_growth(added, VoteRow, ItemQuestionRow)
        twins = (
            [name for name in new.items if name.endswith(TWIN_SUFFIX)]
            if campaign.task.twins
            else []
        )
        for original in items.originals_of(
            session, items.named(session, question.name, twins).values()
        ):
            original.answered = True
        derived_state.rebuild(session, policies_for(campaign), map(int, np.unique(voted_on)))
    return added


def decide(
    session: CampaignSession,
    campaign: Campaign,
    labels: Mapping[ItemQuestionRow, Value | None],
    by: str,
    action: str = DECIDED,
) -> int:
    """A decision settles an item, or confirms or corrects a control. Returns how many are new."""
    changed = [row for row, label in labels.items() if row.decision != label]
    for row in changed:
        row.decision, row.doubtful = labels[row], False
        session.questions[row.question].changes += 1
        events.add(session, action, row.name, by, row.question, row.decision)
    policies = policies_for(campaign)
    if any(row.truth is not None for row in changed):
        derived_state.rebuild(session, policies, [])
    derived_state.refresh_items(session, policies, changed)
    return len(changed)


def undo_decision(
    session: CampaignSession, campaign: Campaign, row: ItemQuestionRow, by: str
) -> None:
    """If it replaced another, that one holds again."""
    decisions: list[Value | None] = []
    for event in events.of_item(session, row.name, row.question):
        if event.action == DECIDED:
            decisions.append(event.value)
        elif event.action in {UNDONE, RESTORED}:
            decisions = decisions[:-1]
    earlier = decisions[-2] if len(decisions) > 1 and decisions[-2] != row.decision else None
    decide(session, campaign, {row: earlier}, by, UNDONE if earlier is None else RESTORED)


def ask_for_votes(
    session: CampaignSession, campaign: Campaign, row: ItemQuestionRow, further: int
) -> None:
    """0 leaves it to the policy again."""
    cast = len(votes.values_by_row(session, [row.id])[row.id])
    row.least_votes, row.given_up = cast + further if further else None, False
    derived_state.refresh_items(session, policies_for(campaign), [row])


def set_dropped(
    session: CampaignSession, campaign: Campaign, row: ItemQuestionRow, by: str, *, dropped: bool
) -> None:
    """The item and its twin are retired as if they had left the file, or brought back."""
    twin = browsing.row_of(session, row.question, row.name + TWIN_SUFFIX)
    policies, item = policies_for(campaign), row.item
    rows = items.of_items(session, [each.item_id for each in (row, twin) if each])
    state = None if dropped else State.WAITING
    session.add_to_totals({str(item.state): -1} if dropped else {str(state): 1})
    item.state = state
    for each in rows:
        each.item.retired, each.item.dropped = dropped, dropped or None
        each.state, each.wanted = state if each.question in policies else None, 0
    for question in session.questions.values():
        question.revise()
    voters = {worker for each in rows for _, worker in browsing.votes_on(session, each)}
    totals.recount_workers(session, list(voters))
    derived_state.refresh_items(session, policies, rows)
    events.add(session, "dropped" if dropped else "brought back", item.name, by)


def rule_on(
    session: CampaignSession, campaign: Campaign, worker: WorkerRow, *, excluded: bool
) -> None:
    """It overrides the floor."""
    was_excluded, worker.ruling = worker.excluded, excluded
    worker.outdate()
    if was_excluded != excluded:
        derived_state.follow_exclusions(session, policies_for(campaign), [worker])
