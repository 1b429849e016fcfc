"""The `models:` key, and files of predictions as `check` reads them."""

import pytest

from mturk_pipeline import api
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.voters.predictions import read_predictions
from tests.collect.world import write_campaign, write_controls, write_items

LOCAL = {"name": "m", "endpoint": "http://127.0.0.1:1/v1", "model": "small"}
REMOTE = LOCAL | {"endpoint": "https://models.example/v1"}
PRICES = {"input_price": 1, "output_price": 1}
FILE = {"name": "m", "predictions": "m.csv"}


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([LOCAL | {"api_key": "sk-secret"}], "the key itself may not be in this file"),
        ([LOCAL | {"endpoint": "http://me:sk-secret@127.0.0.1/v1"}], "no password"),
        ([LOCAL | {"endpoint": "http://127.0.0.1/v1?key=sk-secret"}], "no password"),
        ([REMOTE], "has no prices"),
        ([REMOTE | PRICES | {"endpoint": "http://m.example", "api_key": "${K}"}], "unencrypted"),
        ([{"name": "m"}], "exactly one of"),
        ([FILE | {"parallel": 2}], "does not go with predictions"),
        ([FILE, LOCAL], "the name of another model"),
        ([{"name": "m", "prediction": "m.csv"}], "Did you mean 'predictions'"),
    ],
)
def test_a_faulty_model_is_refused_without_repeating_a_key(tmp_path, models, message):
    with pytest.raises(PipelineError, match=message) as raised:
        load_campaign(write_campaign(tmp_path, models=models))
    assert "sk-secret" not in str(raised.value)


def test_the_default_policy_is_adaptive_where_that_can_work(tmp_path):
    def policy(**settings):
        return load_campaign(write_campaign(tmp_path, **settings)).policy.name

    assert policy() == "agreement"
    assert policy(models=[FILE]) == policy(models=[FILE], policy={"max_votes": 5}) == "adaptive"
    assert policy(models=[FILE], policy={"name": "agreement"}) == "agreement"
    assert policy(models=[FILE], task={"title": "How good?", "type": "score"}) == "agreement"


def test_check_names_the_host_and_wants_the_key(tmp_path, monkeypatch):
    write_items(tmp_path, 3)
    write_controls(tmp_path, 2)
    file = write_campaign(tmp_path, models=[LOCAL | {"api_key": "${SOME_MODEL_KEY}"}])
    with pytest.raises(PipelineError, match="export SOME_MODEL_KEY"):
        api.check(file)
    monkeypatch.setenv("SOME_MODEL_KEY", "dummy")
    assert "5 items, controls included, will be sent to 127.0.0.1" in str(api.check(file).notes)


def read(folder, text, model=FILE, **settings):
    (folder / "m.csv").write_text(text)
    campaign = load_campaign(write_campaign(folder, models=[model], **settings))
    found = read_predictions(campaign, campaign.models[0], {"a", "b", "c"}, [])
    return [(each.item, each.value, each.confidence) for each in found]


def test_predictions_are_read_as_people_write_them(tmp_path):
    text = "ID;Prediction;Confidence\na; YES ;0,9\nb;I cannot say;\nc;No.;80%\nz;no;1\na;YES;0,9\n"
    assert read(tmp_path, text) == [("a", "yes", 0.9), ("b", None, None), ("c", "no", 0.8)]
    several = "item,model,label\na,big,yes\na,small,no\n"
    assert read(tmp_path, several, FILE | {"model": "small"}) == [("a", "no", None)]
    questions = [
        {"name": "topics", "type": "multilabel", "labels": ["x", "y"]},
        {"name": "marks", "type": "spans", "labels": ["x"]},
    ]
    text = 'id,topics,topics_confidence,marks\na,y|x,0.5,"[[0,2,""x""]]"\nb,[],,\n'
    assert read(tmp_path, text, task={"title": "Read", "questions": questions}) == [
        ("a", ("x", "y"), 0.5),
        ("a", ((0, 2, "x"),), None),
        ("b", (), None),
        ("b", None, None),
    ]


@pytest.mark.parametrize("header", ["prediction", "pred", "m", "m_label"])
def test_the_right_answers_beside_a_models_are_not_taken_for_its_own(tmp_path, header):
    assert read(tmp_path, f"id,label,{header}\na,yes,no\n") == [("a", "no", None)]


def test_a_set_of_labels_may_be_a_list_as_pandas_saves_it(tmp_path):
    task = {"title": "Read", "type": "multilabel", "labels": ["x", "y"]}
    found = read(tmp_path, "id,label\na,\"['y', 'x']\"\nb,[]\nc,['x'\n", task=task)
    assert [value for _, value, _ in found] == [("x", "y"), (), None]


def test_a_confidence_may_be_a_bare_percentage_or_a_rounding_error_above_one(tmp_path):
    text = "id,label,confidence\na,**yes**,85\nb,Answer: no,1.0000001\n"
    assert read(tmp_path, text) == [("a", "yes", 0.85), ("b", "no", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\na,1\nb,0\n", "cannot be read. Write yes or no"),
        ("id,label\na,yes\na,no\n", "row 3.* another answer in row 2"),
        ("id,label,confidence\na,yes,4\n", "row 2.* is not a confidence"),
        ("id,gold,guess\na,yes,no\n", "with the key `column`"),
        ("id,label\nz,yes\n", "no row is about an item"),
        ("id,guess\na,yes\n", "with the key `column`"),
        ("item,model,label\na,big,yes\na,small,no\n", "Name one with the key `model`"),
    ],
)
def test_a_faulty_file_of_predictions_is_refused(tmp_path, text, message):
    with pytest.raises(PipelineError, match=message):
        read(tmp_path, text)


def test_workers_may_not_be_shown_a_models_answer(tmp_path):
    task = {"title": "Yes?", "labels": ["yes", "no"], "show": ["m"]}
    with pytest.raises(PipelineError, match="workers must not see it"):
        read(tmp_path, "id,text,m\na,Text.,yes\n", items="m.csv", task=task)


def test_a_low_percentage_is_known_by_the_rest_of_its_column(tmp_path):
    text = "id,label,confidence\na,**Answer: yes**,85\nb,**Answer:** **no**,5\n"
    assert read(tmp_path, text) == [("a", "yes", 0.85), ("b", "no", 0.05)]
