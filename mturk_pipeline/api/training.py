"""Trains a model on a campaign's labels, and tests it on the controls."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mturk_pipeline.api.opening import CampaignSource, reading
from mturk_pipeline.api.predicting import MOST_SENTENCES
from mturk_pipeline.documents.splitting import split_sentences
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.learn import metrics
from mturk_pipeline.learn.model import Model, ModelKind, with_images_in
from mturk_pipeline.learn.model_file import check_replaceable, save_model
from mturk_pipeline.learn.training import FEWEST_ITEMS, Learner, indicators, train_model
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.records import Confidence, Item
from mturk_pipeline.results.models import notes_on_sources
from mturk_pipeline.results.snapshot import (
    LabelledItem,
    Results,
    notes_on_overlap,
    read_results,
    training_set,
)
from mturk_pipeline.tabular import Summary

LONGEST_COUNTED = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Training(Summary):
    """A model's figures on the controls. One that does not apply, or cannot be had, is None."""

    model: ModelKind
    task: str
    items: int
    features: int
    controls: int = 0
    # For scores, the share on the right side of the scale's middle. For ranks, of pairs in order.
    accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    f_score: float | None = None
    classes: tuple[metrics.ClassQuality, ...] = ()
    pearson: float | None = None
    spearman: float | None = None
    mean_absolute_error: float | None = None
    notes: tuple[str, ...] = ()


def train(
    campaign: CampaignSource,
    out: str | Path | None = None,
    *,
    model: ModelKind | str = ModelKind.NGRAM,
    encoder: str | None = None,
    min_confidence: Confidence | str = Confidence.NOT,
    include_disputed: bool = False,
    task: str | None = None,
) -> Training:
    """Fit a model to the labels that `export` gives, and save it to `out` if that is given.

    Labels get a classifier, scores and ranks a regressor. `task` picks one of several questions.
    `encoder` is a Hugging Face model or a folder, for the `embedding` model.
    """
    learner = Learner(ModelKind(model), encoder)
    if out is not None:
        check_replaceable(Path(out))
    with reading(campaign, or_new=True) as opened:
        campaign = opened.campaign
        results = read_results(opened.session, campaign, campaign.question_named(task))
        splitting = opened.session.campaign.documents
    fitted, training = train_on(
        results,
        learner,
        min_confidence=Confidence(min_confidence),
        include_disputed=include_disputed,
    )
    if out is not None:
        documents = splitting or {MOST_SENTENCES: _most_sentences(results.items)}
        class_type = campaign.class_types.get(results.question.name)
        save_model(fitted, campaign.columns, Path(out), documents, class_type)
    notes = [*opened.notes, *training.notes]
    if task is None and len(campaign.task.questions) > 1:
        notes.append(f"This model answers {results.question.name}. --task names another question.")
    return replace(training, notes=tuple(notes))


def train_on(
    results: Results,
    learner: Learner | None = None,
    *,
    min_confidence: Confidence = Confidence.NOT,
    include_disputed: bool = False,
) -> tuple[Model, Training]:
    learner = replace(learner or Learner(), terms=results.terms)
    question, folder = results.question, results.campaign.file.parent
    if (labels := question.model_labels) is None:
        raise PipelineError(
            f"{results.campaign.file}: no model learns a {question.type} question. Name another "
            "with --task, or give the labels from `export` to a trainer of your own."
        )
    labelled = training_set(
        results, results.label(min_confidence, with_models=True), include_disputed=include_disputed
    )
    # By id, so that the order of the rows in the user's file changes nothing.
    by_id = {each.item.id: each for each in sorted(labelled, key=lambda each: each.item.id)}
    items = learner.readable(with_images_in(folder, [each.item for each in by_id.values()]))
    examples = [by_id[item.id] for item in items]
    _check_enough(results, learner, examples, min_confidence)
    support = (
        np.array([_soft_label(each, labels) for each in examples]) if question.classes else None
    )
    model = train_model(items, [each.value for each in examples], labels, learner, support)
    untested = Training(
        model=learner.kind, task=question.type, items=len(items), features=len(model.features)
    )
    training = _tested(untested, model, results)
    notes = (*_notes_on_data(results, labelled, examples), *_notes_on_figures(training))
    return model, replace(training, notes=notes)


def _most_sentences(items: Sequence[Item]) -> int:
    longest = heapq.nlargest(LONGEST_COUNTED, (item.text for item in items), key=len)
    return max(len(split_sentences(text)) for text in longest)


def _check_enough(
    results: Results, learner: Learner, examples: Sequence[LabelledItem], min_confidence: Confidence
) -> None:
    file = results.campaign.file
    if results.items and not learner.readable(results.items):
        raise PipelineError(
            f"{file}: the items are images, and the {learner.kind} model learns from text. "
            "Add --model embedding."
        )
    cure = "Collect more with `run`, or take some in with `import`."
    if min_confidence is not Confidence.NOT:
        cure = "Lower --min-confidence, or collect more with `run`."
    elif not examples and results.votes:
        cure = "Collect more with `run`, or use the votes as they stand with --include-disputed."
    if len(examples) < FEWEST_ITEMS:
        raise PipelineError(
            f"{file}: training needs at least {FEWEST_ITEMS} settled items with a label, "
            f"and there are {len(examples)}. {cure}"
        )
    if len({each.value for each in examples}) == 1:
        raise PipelineError(
            f"{file}: all {len(examples):,} settled items have the label "
            f"{quote(str(examples[0].value))}, so there is nothing to tell apart. {cure}"
        )


def _soft_label(example: LabelledItem, labels: Sequence[str]) -> Sequence[float]:
    if example.by_expert or example.consensus is None:
        return [float(label == example.value) for label in labels]
    return example.consensus.shares


def _notes_on_data(
    results: Results, labelled: Sequence[LabelledItem], examples: Sequence[LabelledItem]
) -> Iterator[str]:
    if without_text := len(labelled) - len(examples):
        yield f"Left out {count_of(without_text, 'labelled item')} without text."
    yield from notes_on_sources(Counter(each.source for each in examples))
    yield from notes_on_overlap(results.controls, examples)
    seen = {each.value for each in examples}
    if unseen := [label for label in results.question.classes if label not in seen]:
        yield f"The model never predicts {listing(unseen)}, which no training item has."


def _notes_on_figures(training: Training) -> Iterator[str]:
    if not training.controls:
        yield "There are no controls with text, so the model is untested."
    elif training.controls < metrics.FEW_CONTROLS:
        yield f"With only {count_of(training.controls, 'control')}, these figures are rough."
    elif _is_useless(training):
        yield "On the controls, the model does no better than one answer for every item."


def _is_useless(training: Training) -> bool:
    if not training.classes:
        return (training.spearman or 0) <= 0
    commonest = max(each.controls for each in training.classes) / training.controls
    return (training.accuracy or 0) <= commonest


def _tested(training: Training, model: Model, results: Results) -> Training:
    truths, folder = results.truths, results.campaign.file.parent
    controls = [
        each
        for each in with_images_in(folder, results.controls)
        if each.id in truths and (each.images if model.features.reads_images else each.text)
    ]
    if not controls:
        return training
    training, truth = (
        replace(training, controls=len(controls)),
        [truths[each.id] for each in controls],
    )
    if not model.labels:
        known, scores = np.array(truth, float), model.scores(controls)
        pearson, spearman = metrics.correlations(known, scores)
        figures: Any = results.question.figures_of_model(known, scores)
        return replace(training, pearson=pearson, spearman=spearman, **figures)
    right, chances = indicators(truth, model.labels), model.probabilities(controls)
    if model.multilabel:
        quality = metrics.class_quality(right, (chances > 0.5).astype(int), model.labels)
    else:
        quality = metrics.class_quality(right.argmax(axis=1), chances.argmax(axis=1), model.labels)
    return replace(
        training,
        accuracy=quality.accuracy,
        precision=quality.precision,
        recall=quality.recall,
        f_score=quality.f_score,
        classes=quality.classes,
    )
