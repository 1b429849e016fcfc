"""Models as voters: measure what their answers say about an item's class, and add that to people's.

All the models enter one logistic regression, so two that make the same mistakes count as one. It is
fitted to the controls' true classes and to people's votes on items.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logit, softmax

from mturk_pipeline.consensus.adaptive.crowd import USUAL_CORRELATION, vote_discount
from mturk_pipeline.consensus.tally import shares, top_class
from mturk_pipeline.consensus.votes import UNKNOWN, ClassConsensus, ClassVotes, Floats, Ints
from mturk_pipeline.records import Source

# A model is used once it agrees with people and controls this many deviations above chance.
MIN_AGREEMENT_Z = 3
# Prior standard deviations, in log odds: of a model's overall weight, of its weight for one
# deviation of confidence, of each cell of its table by answer and class, and of the intercepts.
ANSWER_SD, CONFIDENCE_SD, CELL_SD, INTERCEPT_SD = 2.0, 0.7, 0.5, 2.0
# Controls may be easier than items, so their log odds are multiplied by a factor of 1 or more.
# Its logarithm has a Cauchy prior of this scale, which yields quickly if the items disagree.
EASIER_CONTROLS_SCALE, MAX_LOG_FACTOR = 0.25, 3
MAX_FITTED_ITEMS = 20_000
MIN_SUPPORT = 1e-4


@dataclass(frozen=True, slots=True)
class ModelVotes:
    """Both arrays are items by models."""

    # A class, or UNKNOWN where the model gave none.
    label: Ints
    # From 0 to 1, or NaN. Only its order and spread within one model matter.
    confidence: Floats

    @classmethod
    def of(
        cls,
        answers: Iterable[tuple[Any, ...]],
        items: Sequence[str],
        models: Sequence[str],
        classes: Sequence[str],
    ) -> "ModelVotes":
        """Each answer starts with item, model, label and confidence. Other items are left out."""
        row, column, number = (
            {name: n for n, name in enumerate(names)} for names in (items, models, classes)
        )
        shape = len(items), len(models)
        votes = cls(np.full(shape, UNKNOWN), np.full(shape, np.nan))
        for item, model, label, confidence, *_ in answers:
            if item in row and label in number:
                votes.label[row[item], column[model]] = number[label]
                if confidence is not None:
                    votes.confidence[row[item], column[model]] = confidence
        return votes


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelBelief:
    """What the models alone say about each item."""

    # Per model: whether it has been shown to beat chance. The others are ignored.
    used: np.ndarray
    # The share of the items in each class.
    prior: Floats
    # Items by classes: log P(class | answers) - log prior. It is 0 where no used model answered.
    evidence: Floats
    # Items by classes: whether a used model gave that answer.
    proposed: np.ndarray


@dataclass(frozen=True, slots=True, kw_only=True)
class Combined:
    # An item that only unused models answered has the label TIE, as has one with no answer at all.
    consensus: ClassConsensus
    # Per item: what its label rests on. None if there is neither a vote nor a used model's answer.
    source: Sequence[Source | None]
    # Per model.
    used: Sequence[bool]


def combine(votes: ClassVotes, people: ClassConsensus, models: ModelVotes) -> Combined:
    """Labels from people and models. `people` has the probabilities from the votes alone.

    `votes.truth` has an entry for every item of `models`, including those that no person saw.
    """
    counts = votes.votes_per_item()
    is_control, voted = votes.truth != UNKNOWN, counts > 0
    support, on_items = shares(np.maximum(people.support, MIN_SUPPORT)), voted & ~is_control
    usual = (support[on_items].sum(axis=0) + 1) / (on_items.sum() + votes.n_classes)
    from_people = np.log(support / usual) * voted[:, None]
    belief = fit_models(models, votes.truth, from_people, voted)
    if belief is None:
        return Combined(
            consensus=people,
            source=[Source.PEOPLE if each else None for each in voted.tolist()],
            used=[False] * models.label.shape[1],
        )
    answered = belief.proposed.any(axis=1) & ~is_control
    evidence = from_people + belief.evidence
    if not (is_control & voted).any():
        # Nothing has calibrated the probabilities, so the models count as one more correlated
        # vote. Discounting the votes before the fit would make the models seem surer than they are.
        evidence *= vote_discount(counts + 1, USUAL_CORRELATION)[:, None]
    together = softmax(np.log(belief.prior) + evidence, axis=1)
    support = np.where(answered[:, None], together, people.support)
    label = np.where(answered, top_class(support), people.label)
    sources = (None, Source.PEOPLE, Source.MODEL, Source.BOTH)
    return Combined(
        consensus=ClassConsensus(
            label=label, support=support, weight=people.weight, notes=people.notes
        ),
        source=[sources[each] for each in (voted + 2 * answered).tolist()],
        used=belief.used.tolist(),
    )


def fit_models(
    models: ModelVotes, truth: Ints, people: Floats, voted: np.ndarray
) -> ModelBelief | None:
    """None while no model is shown to beat chance.

    `people` is items by classes: the log likelihood of the votes on the items in the mask `voted`.
    Those items may have been picked by the models' answers, since the fit is conditional on them.
    """
    n_classes, is_control = people.shape[1], truth != UNKNOWN
    items = np.flatnonzero(voted & ~is_control)
    rows = np.union1d(items[:: 1 + len(items) // MAX_FITTED_ITEMS], np.flatnonzero(is_control))
    likelihood = np.where(
        is_control[rows, None], np.eye(n_classes)[truth[rows]], softmax(people[rows], axis=1)
    )
    used = np.array([_beats_chance(label, likelihood) for label in models.label[rows].T], bool)
    if not used.any():
        return None
    label = models.label[:, used]
    answers = _one_hot(label, np.ones(label.shape), n_classes)
    confidence = _one_hot(label, _standardised(models.confidence[:, used]), n_classes)
    answered = (label != UNKNOWN).any(axis=1)
    likelihood, rows = likelihood[answered[rows]], rows[answered[rows]]
    by_answer, by_confidence, intercept = _fit(
        answers[rows], confidence[rows], likelihood, is_control[rows]
    )
    chances = softmax(answers @ by_answer + confidence @ by_confidence + intercept, axis=1)
    chances = shares(np.maximum(chances, MIN_SUPPORT))
    typical = answered & ~is_control
    prior = chances[typical if typical.any() else answered].mean(axis=0)
    return ModelBelief(
        used=used,
        prior=prior,
        evidence=np.log(chances / prior) * answered[:, None],
        proposed=answers @ np.tile(np.eye(n_classes), (label.shape[1], 1)) > 0,
    )


def _beats_chance(label: Ints, belief: Floats) -> bool:
    """A permutation test of the belief in the model's answers, by its normal approximation."""
    belief, label = belief[label != UNKNOWN], label[label != UNKNOWN]
    if len(label) < 2:
        return False
    answer = np.eye(belief.shape[1])[label]
    answer, belief = answer - answer.mean(axis=0), belief - belief.mean(axis=0)
    variance = ((answer.T @ answer) * (belief.T @ belief)).sum() / (len(label) - 1)
    return bool((answer * belief).sum() > MIN_AGREEMENT_Z * np.sqrt(max(variance, 1e-9)))


def _standardised(confidence: Floats) -> Floats:
    """Each model's log odds, in deviations from its mean. A constant or missing one gives 0."""
    odds = np.ma.masked_invalid(logit(np.clip(confidence, 0.01, 0.999)))
    scores = (odds - odds.mean(axis=0)) / np.ma.maximum(odds.std(axis=0), 1e-6)
    return np.asarray(scores.filled(0).clip(-3, 3))


def _one_hot(label: Ints, value: Floats, n_classes: int) -> Any:
    """Sparse, with a column for each model and answer."""
    item, model = np.nonzero(label != UNKNOWN)
    place = item, model * n_classes + label[item, model]
    shape = len(label), label.shape[1] * n_classes
    return sparse.csr_array((value[item, model], place), shape=shape)


def _fit(
    answers: Any, confidence: Any, likelihood: Floats, is_control: np.ndarray
) -> tuple[Floats, Floats, Floats]:
    """The weights of answers and of confidence (each columns by classes), and the intercepts.

    They maximise the chance of the controls' classes and of people's votes. Controls are often
    chosen to be balanced, so they have intercepts of their own.
    """
    k = likelihood.shape[1]
    n_models, same = answers.shape[1] // k, np.eye(k)
    # The priors narrow with the number of models, which mostly repeat one another.
    blocks = [(n_models, ANSWER_SD), (n_models, CONFIDENCE_SD), (n_models * k * k, CELL_SD)]
    spreads = [np.full(size, sd / np.sqrt(n_models)) for size, sd in blocks]
    spreads += [np.full(k, INTERCEPT_SD), np.full(k, CELL_SD)]
    spread, ends = np.concatenate(spreads), np.cumsum([len(each) for each in spreads])[:-1]

    def unpack(point: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        weight, slope, cells, intercept, shift = np.split(point[1:] * spread, ends)
        by_answer = np.kron(weight[:, None], same) + cells.reshape(-1, k)
        return by_answer, np.kron(slope[:, None], same), intercept, shift

    def loss(point: Floats) -> tuple[float, Floats]:
        by_answer, by_confidence, intercept, shift = unpack(point)
        factor = np.exp(point[0] * is_control)[:, None]
        logits = factor * (answers @ by_answer + confidence @ by_confidence + intercept)
        chances = softmax(logits + is_control[:, None] * shift, axis=1)
        total = (chances * likelihood).sum(axis=1, keepdims=True) + 1e-300
        miss = chances - chances * likelihood / total
        scaled = miss * factor
        cells, slopes = ((each.T @ scaled).reshape(-1, k, k) for each in (answers, confidence))
        parts = [np.trace(each, axis1=1, axis2=2) for each in (cells, slopes)]
        parts += [cells.ravel(), scaled.sum(axis=0), miss[is_control].sum(axis=0)]
        cauchy = 1 + (point[0] / EASIER_CONTROLS_SCALE) ** 2
        by_factor = (miss * logits)[is_control].sum()
        by_factor += 2 * point[0] / EASIER_CONTROLS_SCALE**2 / cauchy
        penalty = np.log(cauchy) + point[1:] @ point[1:] / 2
        gradient = np.append(by_factor, np.concatenate(parts) * spread + point[1:])
        return penalty - np.log(total).sum(), gradient

    bounds = [(0, MAX_LOG_FACTOR), *[(None, None)] * len(spread)]
    start, options = np.zeros(len(bounds)), {"ftol": 1e-7, "maxiter": 200}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return unpack(best.x)[:3]
