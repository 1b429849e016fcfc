"""How accurate a campaign's labels are, by its votes and by an expert's audit of a sample."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.consensus.accuracy import (
    FEWEST_CONTROLS,
    MOST_ITEMS,
    OFFER_AUDIT,
    Estimate,
    audited,
    calibrate,
)
from mturk_pipeline.consensus.adaptive.plan import accuracy_ceiling
from mturk_pipeline.consensus.methods import CLASS_METHODS
from mturk_pipeline.consensus.votes import ClassVotes
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.partial import F1
from mturk_pipeline.questions.vote_columns import VoteColumns
from mturk_pipeline.records import Item, State, draw_of
from mturk_pipeline.results.entries import Entries, Entry
from mturk_pipeline.results.models import any_rest_on_models
from mturk_pipeline.results.snapshot import Results, read_results
from mturk_pipeline.store import items
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.tabular import Summary

NOT_ESTIMATED = "Label accuracy is not estimated for scores, ranks or text."
BY_F1 = "A label can be partly right, so its accuracy is its F1."
NEEDS_AN_AUDIT = (
    "Some labels rest on a model's answers, so people's votes cannot show how accurate they are. "
    "`audit` measures that."
)
TOO_EARLY = (
    f"Label accuracy can be estimated once some items and {FEWEST_CONTROLS} controls have votes."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class LabelAccuracy(Summary):
    # Of the crowd's labels that `export` gives.
    settled: Estimate | None = None
    # Of every item that has a label, disputed and unfinished ones included.
    overall: Estimate | None = None
    audit: Estimate | None = None
    # The answered controls that the estimates rest on.
    controls: int = 0
    target: float | None = None
    # None without a target, or while the interval leaves it open.
    reachable: bool | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Audit(Summary):
    # None until the expert has answered for an item of the export.
    accuracy: Estimate | None = None
    # The items on which the expert and the crowd differ.
    wrong: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def read_accuracy(
    session: CampaignSession, campaign: Campaign, question: Question
) -> LabelAccuracy:
    """The one source of these figures, for `status`, the data card and the report."""
    audit = read_audit(session, campaign, question)
    if any_rest_on_models(session, campaign, question):
        notes = audit.notes if audit.accuracy else (NEEDS_AN_AUDIT,)
        target = campaign.policy.target_accuracy
        return LabelAccuracy(audit=audit.accuracy, target=target, notes=notes)
    if not question.is_right_or_wrong:
        return LabelAccuracy(notes=(NOT_ESTIMATED,))
    results, counts = (
        read_results(session, campaign, question, MOST_ITEMS),
        items.count_by_state(session),
    )
    voted_on = counts[State.SETTLED] + counts[State.DISPUTED] if results.is_sample else 0
    found = estimate_accuracy(results, voted_on)
    on_votes = [note.removesuffix(OFFER_AUDIT) if audit.accuracy else note for note in found.notes]
    return replace(found, audit=audit.accuracy, notes=(*on_votes, *audit.notes))


def estimate_accuracy(results: Results, total_items: int = 0) -> LabelAccuracy:
    """With too few votes the estimates are None, and a note says why."""
    campaign, question = results.campaign, results.question
    if not question.is_right_or_wrong:
        return LabelAccuracy(notes=(NOT_ESTIMATED,))
    known = LabelAccuracy(target=campaign.policy.target_accuracy)
    # With the doubtful controls, since dropping those that the crowd misses would flatter it.
    columns = replace(
        results.columns(with_texts=True), truths=question.right_answers(results.controls)
    )
    counted = question.counted(columns)
    if not question.classes:
        return _by_controls_alone(known, results, counted)
    votes, rng = question.class_votes(counted), np.random.default_rng(campaign.seed)
    method = CLASS_METHODS[campaign.method_for(question)]
    calibration = calibrate(votes, method, rng, total_items=total_items)
    if calibration is None:
        return replace(known, notes=(TOO_EARLY,))
    settled = [
        results.states.get(n) == State.SETTLED and n not in results.decisions for n in counted.items
    ]
    known = replace(
        known,
        settled=calibration.estimate(np.array(settled)),
        overall=calibration.estimate(),
        controls=calibration.controls,
        notes=calibration.notes,
    )
    assert counted.row is not None
    return _with_reachable(known, votes.select(np.argsort(counted.row)), campaign)


def _by_controls_alone(known: LabelAccuracy, results: Results, votes: VoteColumns) -> LabelAccuracy:
    """Such an estimate cannot tell settled items from the others."""
    campaign, question = results.campaign, results.question
    found = question.estimate(votes, campaign.method_for(question), campaign.seed)
    if found is None:
        return replace(known, notes=(TOO_EARLY,) if question.measure == F1 else ())
    answered = {votes.items[at] for at in np.unique(votes.item)} & votes.truths.keys()
    notes = (BY_F1,) if question.measure == F1 else ()
    return replace(known, overall=found, controls=len(answered), notes=notes)


def as_audited(entry: Entry) -> Entry:
    """An item that was corrected after its audit stays in the sample, or no error would."""
    return entry if entry.audit is None else replace(entry, by_expert=None)


def audit_order(entries: Entries) -> Iterator[tuple[Item, Entry]]:
    """The export's labels that no expert gave, in a random order. A sample is the start of it."""
    for item, entry in entries.in_random_order():
        crowd = as_audited(entry)
        if crowd.by_expert is None and crowd.value() is not None:
            yield item, crowd


def read_audit(session: CampaignSession, campaign: Campaign, question: Question) -> Audit:
    if not (last := items.last_audited(session, question.name)):
        return Audit()
    entries = Entries(session, campaign, [question])
    drawn = audit_order(entries)
    return audit_of(
        question, takewhile(lambda each: draw_of(each[0].id, campaign.seed) <= last, drawn)
    )


def audit_of(question: Question, drawn: Iterable[tuple[Item, Entry]]) -> Audit:
    credits, size = {}, 0
    for number, (item, entry) in enumerate(drawn, 1):
        if entry.audit is not None and (value := entry.value()) is not None:
            credits[item.id], size = question.accuracy(value, entry.audit), number
    if not credits:
        return Audit()
    note = (
        f"The audit lacks {count_of(size - len(credits), 'item')} of its random sample, left blank "
        f"or settled since, so its interval is not exact. `audit --size {size}` lists them."
    )
    wrong = tuple(item for item, credit in credits.items() if credit < 1)
    return Audit(
        audited(sum(credits.values()), len(credits)), wrong, (note,) * (size > len(credits))
    )


def _with_reachable(known: LabelAccuracy, votes: ClassVotes, campaign: Campaign) -> LabelAccuracy:
    """Say whether the target is within this crowd's reach."""
    if known.target is None or known.overall is None:
        return known
    terms = campaign.adaptive_terms
    likely, at_best = (
        accuracy_ceiling(votes, terms, n) for n in (known.overall.value, known.overall.high)
    )
    if likely >= known.target:
        # A note says that the estimate itself is in doubt.
        is_sure = not known.notes or known.overall.low >= known.target
        return replace(known, reachable=is_sure or None)
    reachable = None if at_best >= known.target else False
    verdict = "may be out of reach" if reachable is None else "cannot be reached"
    note = (
        f"The target of {known.target:.1%} {verdict} with this crowd: up to {terms.max_votes} "
        f"votes an item would give about {likely:.1%}, and at best {at_best:.1%}. Lower "
        "policy.target_accuracy, clarify the instructions, or recruit other workers."
    )
    return replace(known, reachable=reachable, notes=(note, *known.notes))
