"""One question's items and votes as records in memory, for analyses and for training."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from mturk_pipeline.campaign.inputs import TWIN_SUFFIX
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.files.cells import label_key
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.model_answers import label_with_models
from mturk_pipeline.questions.vote_columns import Labelling, VoteColumns
from mturk_pipeline.records import CROWD_SUFFIX, Confidence, Item, Label, Source, State, Value, Vote
from mturk_pipeline.results.entries import Entry
from mturk_pipeline.store import items, models, votes, workers
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import as_value

# The report and the data card analyse a random sample of a campaign that is larger.
ANALYSED_ITEMS = 20_000


@dataclass(frozen=True, slots=True)
class Effort:
    """One worker's assignments, and what they earned, bonuses included."""

    assignments: int
    seconds: float
    pay_cents: int


@dataclass(frozen=True, slots=True)
class Results:
    """All that was collected for one question, or for a random sample of its items."""

    campaign: Campaign
    question: Question
    items: Sequence[Item]
    controls: Sequence[Item]
    # The votes that count, on items and controls, in the order they arrived.
    votes: Sequence[Vote]
    states: Mapping[str, State]
    expert_votes: Sequence[Vote] = ()
    decisions: Mapping[str, Value] = field(default_factory=dict)
    # The controls that nobody is marked by.
    doubtful: frozenset[str] = frozenset()
    # The items that seem to identify someone, which a page for sharing must not quote.
    held: frozenset[str] = frozenset()
    # Of the workers who were asked this question.
    efforts: Mapping[str, Effort] = field(default_factory=dict)
    spent_cents: int = 0
    # The campaign's own secret, which keys the pseudonyms of its workers.
    secret: str = ""
    is_sample: bool = False
    # The words that name each component, where the items come from documents.
    terms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # They weigh workers, and so go into `label`. Kept apart, they can enter no figure of accuracy.
    crowd_controls: Sequence[Item] = ()
    crowd_control_votes: Sequence[Vote] = ()
    # Its `workers` are the models.
    model_answers: VoteColumns | None = None

    @property
    def truths(self) -> dict[str, Value]:
        """The right answers that workers are marked by."""
        return self.question.right_answers([c for c in self.controls if c.id not in self.doubtful])

    @property
    def median_hourly_cents(self) -> int | None:
        rates = [3600 * e.pay_cents / e.seconds for e in self.efforts.values() if e.seconds > 0]
        return round(median(rates)) if rates else None

    def marked_votes(self) -> list[tuple[Vote, float]]:
        """The votes that the controls can judge, each with how right it is."""
        truths = self.truths
        marked = ((vote, self.question.mark(vote, truths)) for vote in self.votes)
        return [(vote, credit) for vote, credit in marked if credit is not None]

    def columns(
        self, min_confidence: Confidence = Confidence.NOT, *, with_texts: bool = False
    ) -> VoteColumns:
        """With a twin's votes counted for its original."""
        found = VoteColumns.of(self.votes, self.truths)
        found = found.confident(min_confidence, {control.id for control in self.controls})
        if with_texts:
            everything = (*self.items, *self.controls)
            found = replace(found, texts={each.id: each.text for each in everything if each.text})
        return found.renamed({item.id: item.twin_of for item in self.items if item.twin_of})

    def label(
        self,
        min_confidence: Confidence = Confidence.NOT,
        method: str | None = None,
        *,
        with_models: bool = False,
    ) -> Labelling:
        """The consensus on every item and control. Experts' decisions are no part of it."""
        method = self.campaign.method_for(self.question, method)
        whole = self
        if self.crowd_controls:
            cast = [*self.votes, *self.crowd_control_votes]
            whole = replace(self, controls=[*self.controls, *self.crowd_controls], votes=cast)
        columns = whole.columns(min_confidence, with_texts=self.question.reads_text(method))
        if with_models and self.model_answers and min_confidence is Confidence.NOT:
            return label_with_models(self.question, columns, self.model_answers, method)
        return self.question.label(columns, method)

    def entries(self, labelling: Mapping[str, Label]) -> list[tuple[Item, Entry]]:
        """Without twins."""
        return [
            (item, Entry(state, labelling.get(item.id), self.decisions.get(item.id)))
            for item in self.items
            if item.twin_of is None
            for state in [self.states.get(item.id, State.WAITING)]
        ]


@dataclass(frozen=True, slots=True)
class LabelledItem:
    item: Item
    value: Value
    # The crowd's view, which an expert's decision overrides. None when no vote counts.
    consensus: Label | None
    source: Source | None

    @property
    def by_expert(self) -> bool:
        return self.source is Source.EXPERT


def read_results(
    session: CampaignSession, campaign: Campaign, question: Question, most_items: int | None = None
) -> Results:
    """With `most_items`, a larger campaign gives a random sample of its items that have a vote."""
    name = question.name
    total = sum(items.count_by_state(session).values())
    # Comparisons tie each item to others, so a sample of items would have next to none.
    if most_items is None or total <= most_items or question.compares:
        rows, ids = list(items.all_rows(session, name)), None
    else:
        rows = items.sample(session, name, most_items)
        twins = [row.name + TWIN_SUFFIX for row in rows if row.item.images]
        rows += [*items.named(session, name, twins).values(), *items.controls(session, name)]
        ids = [row.id for row in rows]
    crowd = [
        w
        for w in workers.all_workers(session)
        if w.compared_type == name or not campaign.task.is_comparison
    ]
    controls = [row.record() for row in rows if row.truth is not None]
    copies = {control.id for control in controls if control.id.endswith(CROWD_SUFFIX)}
    cast = votes.counted(session, name, ids, with_seconds=True).records()
    return Results(
        campaign=campaign,
        question=question,
        items=[row.record() for row in rows if row.state],
        controls=[control for control in controls if control.id not in copies],
        votes=[vote for vote in cast if vote.item not in copies],
        crowd_controls=[control for control in controls if control.id in copies],
        crowd_control_votes=[vote for vote in cast if vote.item in copies],
        states={row.name: row.state for row in rows if row.state},
        expert_votes=[
            Vote(*as_value(each)) for each in session.campaign.expert_votes.get(name, ())
        ],
        decisions={
            row.name: row.decision for row in rows if row.state and row.decision is not None
        },
        doubtful=frozenset(row.name for row in rows if row.doubtful),
        held=frozenset(row.name for row in rows if row.item.hold),
        efforts={
            w.name: Effort(w.assignments, w.seconds, w.pay_cents) for w in crowd if w.assignments
        },
        spent_cents=sum(worker.cost_cents for worker in crowd),
        secret=session.campaign.secret,
        is_sample=ids is not None,
        model_answers=models.answers(session, name, ids) if campaign.models else None,
        terms=(session.campaign.documents or {}).get("components", {}),
    )


def training_set(
    results: Results, labelling: Mapping[str, Label], *, include_disputed: bool = False
) -> list[LabelledItem]:
    """Settled items and an expert's decisions, in the items' order: no ties, controls or twins.

    `include_disputed` also takes items that await more votes, which an archive will never get.
    """
    return [
        LabelledItem(item, value, entry.consensus, entry.source)
        for item, entry in results.entries(labelling)
        if (value := entry.value(include_disputed=include_disputed)) is not None
    ]


def notes_on_overlap(controls: Iterable[Item], labelled: Iterable[LabelledItem]) -> list[str]:
    """Controls never enter training, but an item may say the same under another id."""
    learnt = {label_key(each.item.text) for each in labelled if each.item.text}
    seen = sum(label_key(control.text) in learnt for control in controls)
    note = (
        f"Training items repeat the text of {count_of(seen, 'control')}, so expect the model to do "
        "less well on text that is new to it."
    )
    return [note] if seen else []
