"""Work out a question's labels from the stored votes, and store them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from sqlalchemy import bindparam, func, select, update

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.model_answers import label_with_models
from mturk_pipeline.questions.vote_columns import Labelling, VoteColumns
from mturk_pipeline.records import Confidence, Label, State, Value
from mturk_pipeline.store import items, models, votes
from mturk_pipeline.store.sessions import CampaignSession, Store, batches
from mturk_pipeline.store.tables import ItemQuestionRow, ItemRow

# All labels are stored again when the changes have grown by this share, which keeps the total
# work linear in the votes.
REFRESH_GROWTH, REFRESH_CHANGES = 0.25, 500
ROWS_PER_TRANSACTION = 10_000
# In the order of `Label`'s fields.
LABEL_COLUMNS = ("value", "votes", "agreement", "support", "mean_confidence", "source")


def are_stored(session: CampaignSession, question: Question) -> bool:
    """Whether the stored labels are what `work_out` would give."""
    row = session.questions[question.name]
    return row.labelled_at == row.changes


def votes_for_labels(
    session: CampaignSession,
    campaign: Campaign,
    question: Question,
    min_confidence: Confidence = Confidence.NOT,
    *,
    with_seconds: bool = False,
) -> VoteColumns:
    """With a twin's votes counted for its original."""
    truths = items.truths(session, question.name).items()
    answers = {name: question.right_answer(truth) for name, truth in truths}
    known = {name: answer for name, answer in answers.items() if answer is not None}
    found = votes.counted(session, question.name, with_seconds=with_seconds)
    found = replace(found, truths=known).confident(min_confidence, answers)
    if not campaign.task.twins:
        return found
    twins = select(ItemRow.name, ItemRow.twin_of).where(
        ItemRow.campaign_id == session.campaign.id, ItemRow.twin_of.is_not(None)
    )
    return found.renamed(dict(chain.from_iterable(session.stream(twins))))


def work_out(
    session: CampaignSession,
    campaign: Campaign,
    question: Question,
    min_confidence: Confidence = Confidence.NOT,
    method: str | None = None,
) -> Labelling:
    """The consensus on every item and control. Experts' decisions are no part of it."""
    method = campaign.method_for(question, method)
    texts = {}
    if question.reads_text(method):
        query = select(ItemRow.name, ItemRow.text).join(ItemQuestionRow.item)
        query = query.where(items.of_question(session, question.name), ItemRow.text != "")
        query = query.where(ItemQuestionRow.answered | ItemRow.is_control)
        texts = dict(chain.from_iterable(session.stream(query)))
    # A model's confidence is not a person's, so a threshold leaves models out.
    if campaign.models and min_confidence is Confidence.NOT:
        cast = replace(votes_for_labels(session, campaign, question), texts=texts)
        return label_with_models(question, cast, models.answers(session, question.name), method)
    # In one expression, so that the columns can be freed while the method runs.
    return question.label(
        replace(votes_for_labels(session, campaign, question, min_confidence), texts=texts), method
    )


def for_decision(label: Label | None, question: Question, decision: Value | None) -> Label | None:
    """With the crowd's support for an expert's decision, in place of that for its own value."""
    if label is None or decision is None or decision == label.value:
        return label
    shares: dict[Value, float] = dict(zip(question.classes, label.shares, strict=False))
    return replace(label, support=shares.get(decision))


def update_rows(
    session: CampaignSession, question: Question, rows: Sequence[ItemQuestionRow]
) -> None:
    """Label items by their own votes alone, until `refresh` weighs those with all the others."""
    if question.compares or not rows:
        return
    cast = votes.counted(session, question.name, [row.id for row in rows])
    if question.reads_text(question.plain_method):
        cast = replace(cast, texts={row.name: row.item.text for row in rows})
    found = question.label(cast, question.plain_method)
    for row in rows:
        for name, value in _cells(
            for_decision(found.get(row.name), question, row.decision)
        ).items():
            setattr(row, name, value)


def refresh(store: Store, campaign: Campaign, *, only_if_due: bool = False) -> None:
    """Store every label again. It writes in short transactions, so that workers need not wait."""
    for question in campaign.questions:
        with store.reading() as session:
            row = session.questions[question.name]
            due = max(REFRESH_GROWTH * row.labelled_at, REFRESH_CHANGES) if only_if_due else 1
            if row.changes - row.labelled_at < due:
                continue
            found = work_out(session, campaign, question)
            ids = _ids_to_label(session, question)
        for batch in batches(ids, ROWS_PER_TRANSACTION):
            with store.writing() as session:
                _store(session, question, found, batch)
        with store.writing() as session:
            stored = session.questions[question.name]
            stored.labelled_at, stored.weights = row.changes, found.weights
            stored.notes = list(found.notes)
            stored.sources = _count_sources(session, question) if campaign.models else {}


def _ids_to_label(session: CampaignSession, question: Question) -> list[int]:
    """The rows with a vote or a model's answer, and those whose model has been removed."""
    if not models.stored(session):
        return items.answered_ids(session, question.name)
    row = ItemQuestionRow
    has_answer = models.answered_rows().filter_by(row_id=row.id).exists()
    query = select(row.id).where(items.of_question(session, question.name))
    query = query.where(row.answered | row.source.is_not(None) | has_answer)
    return sorted(row_id for (row_id,) in chain.from_iterable(session.stream(query)))


def _count_sources(session: CampaignSession, question: Question) -> dict[str, int]:
    row = ItemQuestionRow
    query = select(row.source, func.count()).where(
        items.of_question(session, question.name),
        row.state == State.SETTLED,
        row.decision.is_(None),
        row.value.is_not(None),
    )
    return {str(source): count for source, count in session.execute(query.group_by(row.source))}


def _store(session: CampaignSession, question: Question, found: Labelling, ids: list[int]) -> None:
    query = select(
        ItemQuestionRow.id,
        ItemRow.name,
        func.coalesce(ItemQuestionRow.decision, ItemQuestionRow.truth),
    ).join(ItemQuestionRow.item)
    values = [
        {"row": row_id, **_cells(for_decision(found.get(name), question, decision))}
        for batch in batches(ids)
        for row_id, name, decision in session.execute(query.where(ItemQuestionRow.id.in_(batch)))
    ]
    if values:
        change = update(ItemQuestionRow).where(ItemQuestionRow.id == bindparam("row"))
        session.connection().execute(change, values)


def _cells(label: Label | None) -> dict[str, Any]:
    if label is None:
        return dict.fromkeys(LABEL_COLUMNS) | {"votes": 0}
    return {name: getattr(label, name) for name in LABEL_COLUMNS}
