import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score

from mturk_pipeline.api.predicting import load_estimator
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.learn.model_file import save_model
from mturk_pipeline.learn.training import train_model
from mturk_pipeline.records import Item

TEXT = "The drum is clear but the canal is eroded"
FRAME = pd.DataFrame({"text": TEXT, "component": ["drum", "canal"] * 6}, index=range(50, 62))
CLASSES = ["normal", "abnormal"] * 6


@pytest.fixture
def load(tmp_path):
    def load(values, labels=()):
        items = [Item("i", TEXT, component=each) for each in FRAME.component]
        save_model(train_model(items, values, labels), {}, tmp_path / "model.json")
        return load_estimator(tmp_path / "model.json")

    return load


def test_a_classifier_works_with_scikit_learns_scorers_and_cross_validation(load):
    estimator = load(CLASSES, ("normal", "abnormal"))
    assert is_classifier(estimator)
    assert estimator.predict(FRAME).tolist() == CLASSES
    assert estimator.predict(["But it is eroded", "Clear"]).tolist() == ["abnormal", "normal"]
    assert get_scorer("roc_auc")(estimator, FRAME, CLASSES) == 1
    assert get_scorer("neg_log_loss")(estimator, FRAME, CLASSES) > -0.3
    assert cross_val_score(estimator, FRAME, [7, 3] * 6, cv=2).tolist() == [1, 1]
    with pytest.raises(NotFittedError):
        clone(estimator).predict(FRAME)


def test_texts_and_classes_may_come_in_any_usual_form(load):
    estimator = load(CLASSES, ("normal", "abnormal"))
    texts = pd.DataFrame({"review": ["But it is eroded", "Clear"]})
    for rows in (texts, texts.to_numpy(), pa.array(texts.review), pl.LazyFrame(dict(texts))):
        assert estimator.predict(rows).tolist() == ["abnormal", "normal"]
    assert estimator.predict(FRAME.rename(columns=str.title)).tolist() == CLASSES
    refitted = clone(estimator).fit(FRAME, pd.DataFrame({"y": CLASSES}))
    assert refitted.predict(FRAME).tolist() == CLASSES


def test_scores_give_a_regressor(load):
    estimator = load([1.0, 7.0] * 6)
    assert is_regressor(estimator)
    assert estimator.score(FRAME.to_dict("records"), [1, 7] * 6) > 0.99
    assert clone(estimator).fit(FRAME, [7, 1] * 6).score(FRAME, [7, 1] * 6) > 0.99


def test_several_labels_are_columns_of_zeros_and_ones(load):
    estimator = load([["z"], ["a", "z"]] * 6, ("z", "a"))
    ticked = estimator.predict(FRAME)
    assert (estimator.classes_.tolist(), ticked[:2].tolist()) == (["a", "z"], [[0, 1], [1, 1]])
    assert clone(estimator).fit(FRAME, ticked).score(FRAME, ticked) == 1


@pytest.mark.parametrize("rows", ["one text", FRAME.rename(columns={"text": "txt"}), [None]])
def test_what_holds_no_texts_is_refused(load, rows):
    with pytest.raises(PipelineError, match=r"in a list|no text"):
        load(CLASSES, ("normal", "abnormal")).predict(rows)
