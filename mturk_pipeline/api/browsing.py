"""Look through a campaign's items, with their votes and history, or a batch's answers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from mturk_pipeline.api.opening import CampaignSource, Reading, reading
from mturk_pipeline.api.workers import find_worker
from mturk_pipeline.campaign.items import ItemReader, open_table
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.collect.reviewing import count_reviews
from mturk_pipeline.documents.items import shared_id
from mturk_pipeline.embedded.backend import worker_names
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cell_types import cell_text
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.pixels import for_browser
from mturk_pipeline.messages import quote
from mturk_pipeline.questions.base import Question, column
from mturk_pipeline.questions.batch import INPUT
from mturk_pipeline.records import Confidence, Item, Source, State, Value
from mturk_pipeline.results.batch import fields_of
from mturk_pipeline.store import browsing, events, items
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import REJECTED, ItemQuestionRow, Review, VoteRow, WorkerRow

Queue = Literal["disputed", "audit", "unposted"]

STATES = (*map(str, State), browsing.CONTROL, browsing.DROPPED)
MISSES_SHOWN = 100
# A ranked item is shown among so many others, which are spread over a sample of this size.
RANKED_SHOWN, RANKED_SAMPLE = 6, 120
_REVIEWS = {
    "submitted": (Review.SUBMITTED,),
    "approved": (Review.TO_APPROVE, Review.APPROVED),
    "rejected": REJECTED,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemSummary:
    """One question about one item."""

    item: Item
    question: Question
    # One of `STATES`.
    state: str
    # As last stored. An unresolved item has none.
    label: Value | None
    # The label as a person should read it, or "".
    words: str
    source: Source | None
    vote_count: int
    doubtful: bool


@dataclass(frozen=True, slots=True)
class ItemPage:
    items: Sequence[ItemSummary]
    # The `start` of the next page, or None after the last.
    next: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class CastVote:
    worker: str
    name: str
    # None for a comparison, which has only `words`.
    value: Value | None
    words: str
    confidence: Confidence | None
    seconds: float | None = None
    at: datetime | None = None
    # Why it does not count, or "".
    left_out: str = ""
    is_model: bool = False


@dataclass(frozen=True, slots=True)
class ItemEvent:
    at: datetime
    by: str
    action: str
    words: str
    # Of the item, after this.
    version: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemDetail:
    summary: ItemSummary
    # The further columns that workers see.
    shown: Mapping[str, str]
    votes: Sequence[CastVote]
    # The same item's answers to the optional questions, such as a comment, by worker.
    comments: Mapping[str, Sequence[str]]
    history: Sequence[ItemEvent]
    is_decided: bool
    # Give it back as `seen` with a change, which is refused if another has come between.
    version: int
    # The items that an expert has labelled for the audit of this question.
    audited: int
    # Where votes are comparisons: other items from the highest label down, to place it among.
    others: Sequence[ItemSummary]


@dataclass(frozen=True, slots=True)
class Miss:
    control: ItemSummary
    answer: str


@dataclass(frozen=True, slots=True)
class ItemColumns:
    headers: Sequence[str]
    # The header that is taken for each key of `columns`.
    roles: Mapping[str, str]
    # The others, which workers see only if `task.show` has them, and whether it does.
    optional: Mapping[str, bool]


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchAnswer:
    assignment: str
    worker: str
    seconds: float
    # The cells of its row, and the fields of its form.
    inputs: Mapping[str, str]
    fields: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class BatchPage:
    answers: Sequence[BatchAnswer]
    # Of all the batch's answers: those submitted, approved and rejected.
    counts: Mapping[str, int]


def item_columns(campaign: CampaignSource) -> ItemColumns | None:
    """None unless the items are the rows of a table that can be read."""
    campaign = load_campaign(campaign)
    if campaign.documents:
        return None
    try:
        table = open_table(campaign.items, campaign.columns)
        places = ItemReader.of(table, campaign.columns, []).positions
    except PipelineError:
        return None
    roles = {role: table.header[at] for role, at in places.items()}
    chosen = {header_key(name): name for name in campaign.task.show}
    used = set(map(header_key, ["", *roles.values(), *campaign.task.shown_columns])) - chosen.keys()
    keys = {header_key(header): header for header in table.header}
    optional = {chosen.get(key, keys[key]): key in chosen for key in keys if key not in used}
    return ItemColumns(table.header, roles, optional)


def search_items(
    campaign: CampaignSource,
    *,
    task: str | None = None,
    search: str = "",
    state: str = "",
    label: str = "",
    source: str = "",
    worker: str = "",
    document: str = "",
    start: int = 0,
    limit: int = 50,
    within: int | None = None,
) -> ItemPage:
    """A page of the items that meet every filter, in the order of their file.

    `within` bounds the work: only so many are looked at, so a short page need not be the last.
    """
    with reading(campaign, or_new=True) as opened:
        session, question = opened.session, opened.campaign.question_named(task)
        if state not in {"", *STATES} or source not in {"", *Source}:
            raise PipelineError(
                f"A state is one of {', '.join(STATES)}, and a source one of {', '.join(Source)}."
            )
        shown = set(map(header_key, opened.campaign.task.shown_columns))
        headers = [each for each in session.campaign.headers if header_key(each) in shown]
        conditions = [
            *([browsing.containing(search, headers)] if search else ()),
            *([browsing.in_state(state)] if state else ()),
            *([browsing.with_label(read_answer(question, label))] if label else ()),
            *([browsing.from_source(Source(source))] if source else ()),
        ]
        if worker:
            conditions.append(browsing.voted_on_by(find_worker(session, opened.campaign, worker)))
        rows, following = browsing.listed(
            session,
            question.name,
            conditions,
            document=document,
            start=start,
            within=within,
            limit=limit,
        )
        return ItemPage([_summary(row, question) for row in rows], following)


def item_detail(campaign: CampaignSource, item: str, *, task: str | None = None) -> ItemDetail:
    with reading(campaign, or_new=True) as opened:
        question = opened.campaign.question_named(task)
        return _detail(opened, require_row(opened.session, question, item), question)


def next_to_review(
    campaign: CampaignSource,
    queue: Queue = "disputed",
    *,
    task: str | None = None,
    skip: Collection[str] = (),
) -> ItemDetail | None:
    """Of any question but an optional comment, unless `task` names one.

    After the disputed items come ranked ones whose comparisons conflict, and written answers that
    differ. `unposted` gives items to make controls of.
    """
    with reading(campaign, or_new=True) as opened:
        campaign = opened.campaign
        asked = [each for each in campaign.questions if each.required or each.has_consensus]
        named = [campaign.question_named(task)] if task else asked
        for question, row in _first_rows(opened, queue, named, skip):
            if row:
                return _detail(opened, row, question)
    return None


def doubtful_controls(campaign: CampaignSource) -> list[ItemDetail]:
    """Those that good workers mostly miss. `decide_item` confirms or corrects one."""
    with reading(campaign, or_new=True) as opened:
        return [
            _detail(opened, row, question)
            for question in opened.campaign.questions
            for row in items.doubtful(opened.session, question.name)
        ]


def worker_misses(campaign: CampaignSource, worker: str) -> list[Miss]:
    """The latest controls that they did not get wholly right."""
    with reading(campaign) as opened:
        session, asked = opened.session, {each.name: each for each in opened.campaign.questions}
        found = find_worker(session, opened.campaign, worker)
        return [
            Miss(_summary(row, question), _words(session, vote, row, question))
            for vote, row in browsing.misses_of(session, found, MISSES_SHOWN)
            if (question := asked.get(row.question))
        ]


def item_image(campaign: CampaignSource, item: str, frame: int = 0) -> tuple[bytes, str]:
    """The content and media type of an item's image, if that is in the campaign's folder."""
    with reading(campaign, or_new=True) as opened:
        frames = require_row(opened.session, opened.campaign.questions[0], item).item.images
        folder = opened.campaign.file.parent.resolve()
    try:
        if (path := (folder / frames[frame]).resolve()).is_relative_to(folder):
            return for_browser(path.read_bytes())
    except (IndexError, OSError, ValueError):
        pass
    raise PipelineError(f"Item {quote(item)} has no such image in {folder}. Put it there.")


def batch_answers(
    batch: CampaignSource, review: str = "submitted", *, start: int = 0, limit: int = 50
) -> BatchPage:
    """A page of the answers that are `submitted`, `approved` or `rejected`."""
    if review not in _REVIEWS:
        raise PipelineError(f"A batch's answer is one of {', '.join(_REVIEWS)}.")
    with reading(batch, or_new=True) as opened:
        counts, names = count_reviews(opened.session), worker_names(opened.campaign)
        found = browsing.assignments(opened.session, _REVIEWS[review], start, limit)
        answers = [
            BatchAnswer(
                assignment=work.mturk_id,
                worker=names.get(worker) or worker,
                seconds=work.seconds,
                inputs={
                    header.removeprefix(INPUT): cell
                    for header, cell in (cells or {}).items()
                    if header.startswith(INPUT)
                },
                fields=fields_of(work.answer),
            )
            for work, worker, cells in found
        ]
    totals = {name: sum(counts.get(each, 0) for each in same) for name, same in _REVIEWS.items()}
    return BatchPage(answers, totals)


def require_row(session: CampaignSession, question: Question, item: str) -> ItemQuestionRow:
    item = cell_text(item)  # an export may have given it as a number
    name = shared_id(item) if session.campaign.documents else item
    if row := browsing.row_of(session, question.name, name):
        return row
    raise PipelineError(
        f"Campaign '{session.campaign.name}' has no item {quote(item)}. Give an id from its items."
    )


def read_answer(question: Question, typed: str, item: Item | None = None) -> Value:
    try:
        if not (typed := cell_text(typed).strip()):
            raise ValueError(f"it is empty. Give {question.hint}.")
        value = question.read_cell(typed)
        if item:
            question.check_fit(value, item)
    except ValueError as error:
        raise PipelineError(f"The answer cannot be used: {error}") from None
    return value


def _first_rows(
    opened: Reading, queue: Queue, questions: Sequence[Question], skip: Collection[str]
) -> Iterator[tuple[Question, ItemQuestionRow | None]]:
    session, campaign = opened.session, opened.campaign
    for each in questions:
        if queue == "disputed":
            yield each, browsing.next_disputed(session, each.name, skip)
        elif queue == "audit" and each.is_right_or_wrong:
            with_models = bool(campaign.models)
            yield each, browsing.next_for_audit(session, each.name, skip, with_models=with_models)
        elif queue == "unposted" and each.has_consensus:
            yield each, browsing.next_unposted(session, each.name, skip)
    for each in questions if queue == "disputed" else ():
        yield each, browsing.next_conflicting(session, each, campaign.policy.agreement, skip)


def _ranked_others(
    session: CampaignSession, row: ItemQuestionRow, question: Question
) -> list[ItemSummary]:
    sample = items.sample(session, question.name, RANKED_SAMPLE)
    summaries = (_summary(each, question) for each in sample if each is not row)
    by_label = {each.label: each for each in summaries if isinstance(each.label, float)}
    ordered = [by_label[label] for label in sorted(by_label, reverse=True)]
    middles = {(2 * n + 1) * len(ordered) // (2 * RANKED_SHOWN) for n in range(RANKED_SHOWN)}
    return [each for at, each in enumerate(ordered) if at in middles]


def _summary(row: ItemQuestionRow, question: Question) -> ItemSummary:
    label, source = (row.value, row.source) if row.state is State.SETTLED else (None, None)
    known = row.truth if row.decision is None else row.decision
    if known is not None and not row.item.dropped:
        label, source = known, Source.EXPERT
    state = browsing.CONTROL if row.item.is_control else str(row.state)
    return ItemSummary(
        item=row.record(),
        question=question,
        state=browsing.DROPPED if row.item.dropped else state,
        label=label,
        words=_in_words(question, label, row),
        source=None if label is None else source,
        vote_count=row.votes,
        doubtful=row.doubtful,
    )


def _detail(opened: Reading, row: ItemQuestionRow, question: Question) -> ItemDetail:
    session, campaign, item = opened.session, opened.campaign, row.record()
    names, history = worker_names(campaign), events.of_item(session, item.id, question.name)
    comments: dict[str, list[str]] = {}
    for other in (each for each in campaign.questions if not each.required and each != question):
        for vote, worker in browsing.votes_on(session, require_row(session, other, item.id)):
            comments.setdefault(worker.name, []).append(other.display(vote.value, item))
    votes = [
        CastVote(
            worker=worker.name,
            name=names.get(worker.name, ""),
            value=None if vote.loser_id or vote.is_cant_tell else vote.value,
            words=_words(session, vote, row, question),
            confidence=None if vote.confidence is None else Confidence.nearest(vote.confidence),
            seconds=vote.seconds,
            at=vote.cast_at,
            left_out=_why_left_out(vote, worker),
        )
        for vote, worker in browsing.votes_on(session, row)
    ]
    votes += [
        CastVote(
            worker="",
            name=model.name,
            value=answer.value,
            words=_in_words(question, answer.value, row) or "no answer",
            confidence=None if answer.confidence is None else Confidence.nearest(answer.confidence),
            is_model=True,
        )
        for answer, model in browsing.model_answers(session, row)
    ]
    return ItemDetail(
        summary=_summary(row, question),
        shown={name: column(item, name) for name in campaign.task.shown_columns},
        votes=votes,
        comments=comments,
        history=[
            ItemEvent(
                each.at, each.author, each.action, _in_words(question, each.value, row), each.id
            )
            for each in history
        ],
        is_decided=row.decision is not None,
        version=history[-1].id if history else 0,
        audited=browsing.count_audited(session, question.name),
        others=_ranked_others(session, row, question) if question.compares else (),
    )


def _words(
    session: CampaignSession, vote: VoteRow, row: ItemQuestionRow, question: Question
) -> str:
    if vote.loser_id:
        side, other = ("above", vote.loser_id) if vote.row_id == row.id else ("below", vote.row_id)
        item = session.get_one(ItemQuestionRow, other).item
        return f"{side} “{item.text}”" if item.text else f"{side} {item.name}"
    return "can't tell" if vote.is_cant_tell else question.display(vote.value, row.record())


def _in_words(question: Question, value: Value | None, row: ItemQuestionRow) -> str:
    if value is None:
        return ""
    if question.compares and row.truth is None and isinstance(value, float):
        return question.for_decisions.display(round(value, 2), row.record())
    return question.display(value, row.record())


def _why_left_out(vote: VoteRow, worker: WorkerRow) -> str:
    reasons = {"repeat": vote.repeat, "rejected": vote.rejected, "excluded": worker.excluded}
    return next((reason for reason, holds in reasons.items() if holds), "")
