from dataclasses import replace

import pytest

from mturk_pipeline import api
from mturk_pipeline.api.training import train_on
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.learn.model import ModelKind
from mturk_pipeline.learn.training import Learner
from mturk_pipeline.records import Confidence, Item, State, Vote
from tests.questions.building import make_campaign
from tests.report.simulating import example_results, make_results

WORDS = {"normal": "clear", "abnormal": "eroded", "unseen": "obscured"}


def classified(labels, *, known=("normal", "abnormal")):
    items = [Item(f"i{n}", f"It is {WORDS[label]}.") for n, label in enumerate(labels)]
    votes = [Vote(f"i{n}", "a", label, confidence=0.75) for n, label in enumerate(labels)]
    controls = [Item(label, f"Now {WORDS[label]}.", truth=label) for label in known]
    return make_results(
        items, controls, votes, campaign=make_campaign(task={"labels": tuple(WORDS)})
    )


def test_the_example_without_components_gives_901_features_and_a_useful_classifier():
    results = example_results()
    bare = {
        key: [replace(i, component="") for i in getattr(results, key)]
        for key in ("items", "controls")
    }
    _, training = train_on(replace(results, **bare))
    assert (training.features, training.controls) == (901, 300)
    assert train_on(results)[1].accuracy >= training.accuracy
    assert 0.75 < training.accuracy < 0.98


def test_controls_never_enter_training():
    results = classified(["normal", "abnormal"] * 3)
    votes = [*results.votes, Vote("normal", "a", "normal")]
    model, training = train_on(replace(results, votes=votes))
    assert training.items == 6
    assert "now" not in model.features.words


@pytest.mark.parametrize("kind", [ModelKind.NGRAM, ModelKind.TFIDF])
def test_three_classes_are_told_apart(kind):
    _, training = train_on(classified(list(WORDS) * 4, known=WORDS), Learner(kind))
    assert (training.accuracy, len(training.classes)) == (1, 3)


def test_only_the_tfidf_model_learns_from_split_votes():
    results = classified(["normal", "abnormal"] * 20)
    others = [replace(vote, worker=worker) for vote in results.votes for worker in "bc"]
    doubters = [Vote(item.id, "d", "abnormal") for item in results.items]
    results = replace(results, votes=[*results.votes, *others, *doubters])
    normal = {
        kind: train_on(results, Learner(kind))[0].probabilities(["It is clear."])[0, 0]
        for kind in ModelKind
    }
    assert normal["tfidf"] == pytest.approx(0.75, abs=0.05)
    assert normal["ngram"] > 0.85


def test_what_limits_a_model_is_noted():
    results = classified(["normal", "abnormal"] * 3, known=())
    _, training = train_on(replace(results, items=[Item("i0"), *results.items[1:]]))
    assert training.accuracy is None
    assert training.notes == (
        "Left out 1 labelled item without text.",
        "The model never predicts 'unseen', which no training item has.",
        "There are no controls with text, so the model is untested.",
    )


def test_an_accuracy_that_one_answer_would_reach_is_not_left_to_impress():
    results = classified(list(WORDS) * 2)
    controls = [Item(f"c{n}", "clear", truth="normal" if n else "abnormal") for n in range(30)]
    _, training = train_on(replace(results, controls=controls))
    assert training.accuracy == 29 / 30
    assert "no better than one answer" in training.notes[0]
    controls[0] = replace(controls[0], text="eroded")
    assert train_on(replace(results, controls=controls))[1].notes == ()


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        (classified(["normal", "abnormal"]), {}, "at least 4 settled items .* there are 2"),
        (classified(["normal"] * 5), {}, "all 5 settled items have the label 'normal'"),
        (make_results([Item("i", images=("a.png",))]), {}, "the items are images"),
        (
            classified(list(WORDS) * 2),
            {"min_confidence": Confidence.VERY},
            "Lower --min-confidence",
        ),
        (
            replace(classified(list(WORDS) * 2), states={"i0": State.WAITING}),
            {},
            "--include-disputed",
        ),
    ],
)
def test_what_cannot_be_learnt_from_is_refused_with_the_cure(results, options, message):
    with pytest.raises(PipelineError, match=message):
        train_on(results, **options)


@pytest.mark.parametrize("kind", [ModelKind.NGRAM, ModelKind.TFIDF])
@pytest.mark.parametrize("type_name", ["score", "rank"])
def test_scores_and_ranks_get_a_regressor(type_name, kind):
    degrees = {"mild": 1.0, "moderate": 4.0, "severe": 7.0}
    words = list(degrees) * 6
    items = [Item(f"i{n}", f"{word} loss") for n, word in enumerate(words)]
    votes = [Vote(f"i{n}", "a", degrees[word]) for n, word in enumerate(words)]
    if type_name == "rank":
        pairs = [(a, b) for a in votes for b in votes if a.value > b.value]
        votes = [Vote(a.item, "a", loser=b.item) for a, b in pairs]
    controls = [Item(word, f"{word} loss here", truth=value) for word, value in degrees.items()]
    results = make_results(items, controls, votes, campaign=make_campaign(type_name))
    _, training = train_on(results, Learner(kind))
    assert (training.accuracy, training.spearman, training.precision) == (1, 1, None)
    assert training.mean_absolute_error == (
        pytest.approx(0, abs=0.5) if type_name == "score" else None
    )


def test_a_control_whose_text_a_training_item_has_is_owned_up_to():
    results = classified(["normal", "abnormal"] * 3)
    controls = [*results.controls, Item("copy", "it is  clear.", truth="normal")]
    assert "the text of 1 control," in train_on(replace(results, controls=controls))[1].notes[0]


def test_of_several_questions_the_one_that_was_learned_is_named(tmp_path):
    task = {"title": "?", "questions": [{"name": name, "labels": ["a", "b"]} for name in "xy"]}
    items = [{"id": n, "text": f"{['left', 'right'][n % 2]} side {n}"} for n in range(12)]
    file = api.make_campaign(tmp_path / "two", items=items, task=task, budget=1)
    votes = [{"item": n, "worker": w, "label": "ab"[n % 2]} for n in range(12) for w in "uv"]
    api.import_votes(file, votes, task="x")
    assert "This model answers x." in api.train(file).notes[-1]
