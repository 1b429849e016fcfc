"""The training and test sets that the sections on the classifier share."""

from collections.abc import Iterable

from mturk_pipeline.learn.training import FEWEST_ITEMS
from mturk_pipeline.learn.trials import Sample
from mturk_pipeline.records import Confidence
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.results.snapshot import LabelledItem, training_set


def control_sample(data: QuestionData) -> Sample:
    controls = [each for each in data.results.controls if each.text and each.id in data.truths]
    if not controls:
        raise NotEnoughData("Needs controls with text, on which to test a classifier.")
    return data.trials.sample({each.id: str(data.truths[each.id]) for each in controls})


def training_sample(data: QuestionData, min_confidence: Confidence = Confidence.NOT) -> Sample:
    """What `train` learns from."""
    labelling = data.labelling
    if min_confidence is not Confidence.NOT:
        labelling = data.results.label(min_confidence)
    return _sample(data, training_set(data.results, labelling))


def crowd_sample(data: QuestionData) -> Sample:
    """The same without an expert's decisions."""
    labelled = training_set(data.results, data.labelling)
    return _sample(data, (each for each in labelled if not each.by_expert))


def _sample(data: QuestionData, labelled: Iterable[LabelledItem]) -> Sample:
    labels = {each.item.id: str(each.value) for each in labelled if each.item.text}
    if len(labels) < FEWEST_ITEMS or len(set(labels.values())) < 2:
        raise NotEnoughData(
            f"Needs at least {FEWEST_ITEMS} settled items with text, in two classes or more, "
            "on which to train a classifier."
        )
    return data.trials.sample(labels)
