"""The adaptive policy for sets and spans: buy a vote while an item's expected F1 is too low."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import select

from mturk_pipeline.collect.policies.base import Policy, Rows
from mturk_pipeline.questions.base import Need
from mturk_pipeline.records import Label, State, Value
from mturk_pipeline.store import items, votes
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import ItemQuestionRow, VoteRow

USUAL_TARGET = 0.9
# Workers are judged by the items of the latest votes alone, so a poll's cost does not grow.
RECENT_VOTES = 600
# Those votes move an item's figure a little, which should not reopen it.
SETTLED_MARGIN = 0.05


class ExpectedF1(Policy):
    def needs(self, session: CampaignSession, rows: Rows) -> list[tuple[Need, float]]:
        cast = votes.values_by_row(session, [row.id for row in rows])
        judged = [row for row in rows if len(cast[row.id]) >= self.rule.min_votes]
        labels = self._labels(session, judged) if judged else {}
        return [
            (self._need(row, cast[row.id], labels.get(row.name)), min(len(cast[row.id]), 1))
            for row in rows
        ]

    def _need(self, row: ItemQuestionRow, values: Sequence[Value], label: Label | None) -> Need:
        by_rule = self.question.need(values, self.rule)
        if label is None or label.votes < self.rule.min_votes or by_rule.ending == State.UNCLEAR:
            return by_rule
        target = self.campaign.policy.target_accuracy or USUAL_TARGET
        if (label.support or 0) >= target - SETTLED_MARGIN * (row.state == State.SETTLED):
            return Need(0)
        if len(values) < self.rule.max_votes:
            return Need(1)
        return Need(0, State.DISPUTED) if by_rule.assignments else by_rule

    def _labels(self, session: CampaignSession, rows: Rows) -> Mapping[str, Label]:
        name, ours = self.question.name, items.of_question(session, self.question.name)
        latest = select(VoteRow.row_id).order_by(VoteRow.id.desc()).limit(RECENT_VOTES)
        recent = select(ItemQuestionRow).where(ours, ItemQuestionRow.id.in_(latest))
        known = {*rows, *session.scalars(recent)}
        cast = replace(
            votes.counted(session, name, sorted(row.id for row in known)),
            truths={r.name: r.known for r in known if r.known is not None and not r.doubtful},
            texts={row.name: row.item.text for row in known},
        )
        return self.question.label(cast, self.question.default_method(best=True))
