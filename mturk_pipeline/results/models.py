"""How far a campaign's models have got, what they cost, and how many labels rest on them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import func, select

from mturk_pipeline.campaign.models import THROUGH_AN_API
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import to_dollars
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Source, State
from mturk_pipeline.results.entries import Entries
from mturk_pipeline.results.snapshot import ANALYSED_ITEMS
from mturk_pipeline.store import items, models
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import ItemQuestionRow


@dataclass(frozen=True, slots=True)
class ModelStatus:
    name: str
    origin: str
    # On items and controls, over all the questions.
    answers: int
    abstentions: int
    spent: Decimal
    problem: str | None


def model_statuses(session: CampaignSession) -> list[ModelStatus]:
    return [
        ModelStatus(
            *(row.name, row.origin, row.answers, row.abstentions),
            to_dollars(models.as_cents(row.cost_micros)),
            row.problem,
        )
        for row in models.in_use(session).values()
    ]


def notes_on_models(session: CampaignSession) -> Iterator[str]:
    for name, row in models.in_use(session).items():
        if row.problem:
            yield f"People go on without further answers from the model {name!r}. {row.problem}"
        if row.abstentions > row.answers and row.origin.endswith(THROUGH_AN_API):
            yield (
                f"Most replies of the model {name!r} were empty, refusals or unreadable. If it "
                "reasons before it answers, raise `max_tokens` and give it a new name."
            )


def notes_on_sources(sources: Counter[Source | None]) -> Iterator[str]:
    """For labels that go out without their `source` (promise 11)."""
    alone, both = sources[Source.MODEL], sources[Source.BOTH]
    if alone or both:
        yield (
            f"Of {count_of(sources.total(), 'label')}, {alone:,} came from models alone and "
            f"{both:,} from people and models together. In a plain `export`, `source` says which."
        )


def label_sources(
    session: CampaignSession, campaign: Campaign, question: Question
) -> dict[str, int]:
    """A question's labels by source. Experts' are left out.

    A large campaign gives the counts from when its labels were last stored, to stay quick.
    """
    counts = session.questions[question.name].sources or {}
    if sum(items.count_by_state(session).values()) <= ANALYSED_ITEMS:
        found = Entries(session, campaign, [question]).counts().sources
        counts = {source.value: count for source, count in found.items()}
    return {each.value: counts.get(each, 0) for each in Source if each is not Source.EXPERT}


def any_rest_on_models(session: CampaignSession, campaign: Campaign, question: Question) -> bool:
    if not any(each.can_answer(question) for each in campaign.models):
        return False
    if _any_settled_by_models(session, question):
        return True
    return bool(label_sources(session, campaign, question)[Source.BOTH])


def _any_settled_by_models(session: CampaignSession, question: Question) -> bool:
    row = ItemQuestionRow
    query = select(row.id).where(items.of_question(session, question.name))
    # As an expression, so that the query stays on the index of states.
    query = query.where(row.state == State.SETTLED, func.coalesce(~row.answered, True))
    return bool(session.scalar(select(query.where(row.decision.is_(None)).exists())))
