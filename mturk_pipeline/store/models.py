"""Models and their answers. They are kept apart from workers and votes, so none is ever paid."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from sqlalchemy import Select, Text, delete, func, insert, select, type_coerce

from mturk_pipeline.questions.vote_columns import VoteColumns
from mturk_pipeline.records import Value
from mturk_pipeline.store.items import of_question
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import ItemQuestionRow, ItemRow, ModelAnswerRow, ModelRow, loaded

MICROS_PER_CENT = 10_000


class NewAnswer(NamedTuple):
    row_id: int
    # None is an abstention.
    value: Value | None
    confidence: float | None = None
    asked: str = ""


def stored(session: CampaignSession) -> dict[tuple[str, str], ModelRow]:
    """By name and origin, with those that have been removed from the campaign."""
    query = select(ModelRow).where(ModelRow.campaign_id == session.campaign.id)
    rows = session.scalars(query.order_by(ModelRow.name, ModelRow.id))
    return {(row.name, row.origin): row for row in rows}


def in_use(session: CampaignSession) -> dict[str, ModelRow]:
    return {row.name: row for row in stored(session).values() if row.in_use}


def spent_micros(session: CampaignSession) -> int:
    """With what models that have since been removed cost."""
    query = select(func.sum(ModelRow.cost_micros)).where(
        ModelRow.campaign_id == session.campaign.id
    )
    return int(session.scalar(query) or 0)


def as_cents(micros: int) -> int:
    """Rounded up, so that the budget holds."""
    return -(-micros // MICROS_PER_CENT)


def add(session: CampaignSession, model: ModelRow, new: Sequence[NewAnswer]) -> None:
    if not new:
        return
    values = [{"model_id": model.id, **each._asdict()} for each in new]
    session.connection().execute(insert(ModelAnswerRow), values)
    abstentions = sum(each.value is None for each in new)
    model.answers += len(new) - abstentions
    model.abstentions += abstentions


def clear(session: CampaignSession, model: ModelRow) -> None:
    session.execute(delete(ModelAnswerRow).where(ModelAnswerRow.model_id == model.id))
    model.answers = model.abstentions = 0


def recount(session: CampaignSession, model: ModelRow) -> None:
    query = select(func.count(), func.count(ModelAnswerRow.value))
    total, model.answers = session.execute(query.where(ModelAnswerRow.model_id == model.id)).one()
    model.abstentions = total - model.answers


def answered_rows(model: ModelRow | None = None) -> Select[int]:
    query = select(ModelAnswerRow.row_id)
    return query.where(ModelAnswerRow.model_id == model.id) if model else query


def answers(
    session: CampaignSession, question: str, row_ids: Collection[int] | None = None
) -> VoteColumns:
    """On some rows or all, without abstentions. Its `workers` are the models that answered."""
    names = {row.id: name for name, row in in_use(session).items()}
    answer = ModelAnswerRow
    query = (
        select(ItemRow.name, answer.model_id, type_coerce(answer.value, Text), answer.confidence)
        .join(ItemQuestionRow, ItemQuestionRow.id == answer.row_id)
        .join(ItemQuestionRow.item)
        .where(answer.model_id.in_(names), answer.value.is_not(None), ~ItemRow.retired)
    )
    if row_ids is None:
        query = query.where(of_question(session, question))
    else:
        query = query.where(answer.row_id.in_(row_ids))
    items: dict[str, int] = defaultdict(count().__next__)
    values: dict[str, int] = defaultdict(count().__next__)
    item, model, value, confidence = array("i"), array("i"), array("i"), array("d")
    for name, model_id, text, stated in chain.from_iterable(session.stream(query) if names else ()):
        item.append(items[name])
        model.append(model_id)
        value.append(values[text])
        confidence.append(np.nan if stated is None else stated)
    ids, worker = np.unique(model, return_inverse=True)
    return VoteColumns(
        items=list(items),
        workers=[names[each] for each in ids.tolist()],
        values=[loaded(text) for text in values],
        item=np.array(item),
        worker=worker,
        value=np.array(value),
        confidence=np.array(confidence),
    )
