"""Labels from people's votes and models' answers together, each with its source.

Models' answers are `VoteColumns` of their own, in which the `workers` are the models.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

import numpy as np

from mturk_pipeline.consensus.model_votes import ModelVotes, combine
from mturk_pipeline.consensus.tally import means
from mturk_pipeline.consensus.votes import TIE, UNKNOWN, ClassConsensus, Ints
from mturk_pipeline.consensus.weights import accuracy_interval, default_floor
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.vote_columns import Consensus, Labelling, VoteColumns
from mturk_pipeline.records import Source, Value

# No worker's id has a NUL.
MODEL_AS_VOTER = "\0model"
NONE_PROVEN = "No model counts, because none has been right on enough controls."


def label_with_models(
    question: Question, votes: VoteColumns, answers: VoteColumns, method: str
) -> Labelling:
    """A label's `votes` and `agreement`, and the weights, are still those of people alone."""
    if not len(answers):
        return question.label(votes, method)
    counted = question.counted(votes)
    if question.classes:
        columns, found = combine_classes(question, counted, answers, method)
    elif len(counted) and (model := best_model(question, answers, votes.truths)):
        columns, found = counted, _with_one_more_vote(question, counted, answers, model, method)
    else:
        alone = question.label(votes, method)
        alone.notes += (NONE_PROVEN,) * bool(len(counted))
        return alone
    agreement = np.where(columns.votes_per_item(), question.agreement(columns, found), np.nan)
    return Labelling(columns, found, agreement, method)


def combine_classes(
    question: Question, counted: VoteColumns, answers: VoteColumns, method: str
) -> tuple[VoteColumns, Consensus]:
    """The votes again, with every item that a model answered, and the consensus on those items.

    Where there is no vote and no model of proven use, the label is the models' commonest answer,
    without a support. It counts only if the policy has settled the item.
    """
    columns, classes = counted.counted(also=[*counted.items, *answers.items]), question.classes
    position = {name: n for n, name in enumerate(columns.items)}
    models = as_arrays(answers, position, classes)
    label = np.full(len(position), TIE)
    shares = np.full((len(position), len(classes)), 1 / len(classes))
    alone = Consensus(values=(), weight=np.empty(0))
    if len(counted):
        alone, at = question.aggregate(counted, method), [position[n] for n in counted.items]
        label[at] = [TIE if each is None else classes.index(str(each)) for each in alone.values]
        shares[at] = alone.shares
    votes = question.class_votes(replace(columns, texts={}))
    found = combine(votes, ClassConsensus(label=label, support=shares, weight=alone.weight), models)
    label, support = found.consensus.label.copy(), found.consensus.support.max(axis=1)
    unproven = np.array([each is None for each in found.source]) & (votes.truth == UNKNOWN)
    tally = np.column_stack([(models.label == n).sum(axis=1) for n in range(len(classes))])
    unproven &= tally.any(axis=1)
    label[unproven], support[unproven] = tally[unproven].argmax(axis=1), np.nan
    notes = [
        f"The model {name!r} has not been shown to beat chance, so it does not count."
        for name, is_used in zip(answers.workers, found.used, strict=True)
        if not is_used
    ]
    return columns, Consensus(
        values=[None if each == TIE else classes[each] for each in label.tolist()],
        weight=alone.weight,
        support=support,
        shares=found.consensus.support,
        sources=[
            each or (Source.MODEL if is_unproven else Source.PEOPLE)
            for each, is_unproven in zip(found.source, unproven.tolist(), strict=True)
        ],
        notes=(*alone.notes, *notes),
    )


def as_arrays(
    answers: VoteColumns, position: Mapping[str, int], classes: tuple[str, ...]
) -> ModelVotes:
    """With a row for each item of `position`."""
    number: dict[Value, int] = {name: n for n, name in enumerate(classes)}
    row = _positions(answers, position)
    label = np.array([number.get(each, UNKNOWN) for each in answers.values], int)[answers.value]
    shape, kept = (len(position), len(answers.workers)), row >= 0
    found = ModelVotes(np.full(shape, UNKNOWN), np.full(shape, np.nan))
    found.label[row[kept], answers.worker[kept]] = label[kept]
    if answers.confidence is not None:
        found.confidence[row[kept], answers.worker[kept]] = answers.confidence[kept]
    return found


def credits_on_controls(
    question: Question, answers: VoteColumns, truths: Mapping[str, Value]
) -> dict[str, list[float]]:
    """By model."""
    found = defaultdict(list)
    on_controls = np.array([name in truths for name in answers.items], bool)[answers.item]
    for answer in answers.select(on_controls).records():
        found[answer.worker].append(question.credit(answer.value, truths[answer.item]))
    return found


def best_model(question: Question, answers: VoteColumns, truths: Mapping[str, Value]) -> str | None:
    """The model that counts as one vote: the best of those significantly above the workers' floor.

    Only one counts, because models tend to make the same mistakes.
    """
    credits = credits_on_controls(question, answers, truths)
    if not credits:
        return None
    floor = default_floor(question.chance(list(truths.values())))
    proven = [
        n for n, each in credits.items() if accuracy_interval(sum(each), len(each))[0] > floor
    ]
    return max(sorted(proven), key=lambda name: fmean(credits[name]), default=None)


def _with_one_more_vote(
    question: Question, counted: VoteColumns, answers: VoteColumns, model: str, method: str
) -> Consensus:
    """The method weighs the model like a worker, on the items that a person has voted on."""
    item = _positions(answers, {name: n for n, name in enumerate(counted.items)})
    kept = (answers.worker == answers.workers.index(model)) & (item >= 0)
    kept &= counted.votes_per_item()[item] > 0
    if question.is_numeric and kept.any():
        answers = _at_peoples_level(counted, answers, kept, item)
    values = {each: n for n, each in enumerate(dict.fromkeys([*counted.values, *answers.values]))}
    own, added = (np.array([values[v] for v in each.values]) for each in (counted, answers))
    both = VoteColumns(
        items=counted.items,
        workers=[*counted.workers, MODEL_AS_VOTER],
        values=list(values),
        item=np.append(counted.item, item[kept]),
        worker=np.append(counted.worker, np.full(kept.sum(), len(counted.workers))),
        value=np.append(own[counted.value], added[answers.value[kept]]),
        truths=counted.truths,
        texts=counted.texts,
    )
    found = question.aggregate(both.select(both.first_entries()), method)
    has_model = np.isin(np.arange(len(counted.items)), item[kept]).tolist()
    sources = [Source.BOTH if each else Source.PEOPLE for each in has_model]
    return replace(found, weight=found.weight[: len(counted.workers)], sources=sources)


def _at_peoples_level(
    counted: VoteColumns, answers: VoteColumns, kept: np.ndarray, item: Ints
) -> VoteColumns:
    """Workers' biases average out. A model's would move every score, so it is taken out."""
    people = means(counted.item, counted.numbers(), len(counted.items))[item[kept]]
    bias = float(np.mean(answers.numbers()[kept] - people))
    return replace(answers, values=(np.array(answers.values, float) - bias).tolist())


def _positions(answers: VoteColumns, position: Mapping[str, int]) -> Ints:
    """Per answer: its item's position, or -1."""
    return np.array([position.get(name, -1) for name in answers.items], int)[answers.item]
