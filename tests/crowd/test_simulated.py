from collections import Counter
from itertools import combinations
from random import Random
from statistics import fmean, median, stdev

import pytest

from mturk_pipeline.campaign.settings import TaskSettings
from mturk_pipeline.crowd.simulated import simulated_crowd
from mturk_pipeline.questions.score import Scale
from mturk_pipeline.records import Item

SENTENCES = TaskSettings(title="Which?", labels=("normal", "abnormal"))
IMAGES = TaskSettings(type="compare", title="How much?", labels=("low", "high"))
ITEMS = [Item(f"i{number}") for number in range(120)]
CLASSES = {item.id: SENTENCES.labels[number % 2] for number, item in enumerate(ITEMS)}
VALUES = {item.id: Random(item.id).uniform(1, 7) for item in ITEMS}


@pytest.fixture(scope="module")
def answers():
    """(worker, item, right, confidence, seconds) for every worker and item."""
    rows = []
    for worker in simulated_crowd(SENTENCES, {"label": CLASSES}):
        fields = worker.answer({"label_1"}, ITEMS)
        for place, item in enumerate(ITEMS, 1):
            right = fields[f"label_{place}"] == CLASSES[item.id]
            seconds = float(fields[f"seconds_{place}"])
            rows.append((worker.name, item.id, right, fields[f"confidence_{place}"], seconds))
    return rows


def mean_by(rows, key, value):
    groups = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row[value])
    return {name: fmean(values) for name, values in groups.items()}


def test_confidence_is_distributed_as_in_the_first_paper(answers):
    counts = Counter(row[3] for row in answers)
    shares = {level: count / len(answers) for level, count in counts.items()}
    assert shares == pytest.approx({"very": 0.68, "somewhat": 0.27, "not": 0.05}, abs=0.04)


def test_accuracy_follows_confidence_as_in_the_first_paper(answers):
    paper = {"very": 0.975, "somewhat": 0.864, "not": 0.534}
    assert mean_by(answers, 3, 2) == pytest.approx(paper, abs=0.04)


def test_three_of_the_56_workers_guess_and_are_quick_about_it(answers):
    accuracy, seconds = mean_by(answers, 0, 2), mean_by(answers, 0, 4)
    spammers = [name for name in accuracy if accuracy[name] < 0.7]
    assert (len(accuracy), len(spammers)) == (56, 3)
    assert max(seconds[name] for name in spammers) < median(seconds.values()) / 3


def test_items_that_take_longer_are_missed_more_often(answers):
    accuracy, seconds = mean_by(answers, 1, 2), mean_by(answers, 1, 4)
    quickest_first = [accuracy[item] for item in sorted(seconds, key=seconds.get)]
    assert fmean(quickest_first[:30]) > fmean(quickest_first[-30:]) + 0.05


def test_workloads_are_uneven():
    workloads = [worker.workload for worker in simulated_crowd(SENTENCES, {})]
    assert max(workloads) > 3 * fmean(workloads) > 12 * min(workloads)


def test_a_small_team_has_no_spammer():
    for worker in simulated_crowd(SENTENCES, {"label": CLASSES}, size=5):
        fields = worker.answer({"label_1"}, ITEMS)
        assert sum(fields[f"label_{n}"] == CLASSES[i.id] for n, i in enumerate(ITEMS, 1)) > 96


def test_the_seed_alone_decides_the_answers():
    def answer(seed):
        return simulated_crowd(SENTENCES, {"label": CLASSES}, seed=seed)[0].answer(
            {"label_1"}, ITEMS
        )

    assert answer(1) == answer(1) != answer(2)


def test_workers_share_an_invented_truth_where_none_is_given():
    task = TaskSettings(title="Which?", labels=("a", "b", "c"))
    answers = [worker.answer({"label_1"}, ITEMS) for worker in simulated_crowd(task, {}, size=2)]
    labels = [[fields[f"label_{n}"] for n in range(1, 121)] for fields in answers]
    assert set(labels[0]) == {"a", "b", "c"}
    assert sum(one == other for one, other in zip(*labels, strict=True)) > 90


def marks(worker, type_name):
    question = next(each for each in IMAGES.asked if each.name == type_name)
    for start in range(0, len(ITEMS), 3):
        triple = ITEMS[start : start + 3]
        fields = worker.answer({f"{IMAGES.field_of(question)}_1"}, triple)
        truths = dict(enumerate((VALUES[item.id] for item in triple), 1))
        if type_name == "rank":
            assert sorted(fields[f"rank_{place}"] for place in truths) == ["1", "2", "3"]
            for a, b in combinations(truths, 2):
                yield (fields[f"rank_{a}"] > fields[f"rank_{b}"]) == (truths[a] > truths[b])
        elif type_name == "score":
            yield from ((float(fields[f"score_{n}"]) - 4) * (truths[n] - 4) >= 0 for n in truths)
        else:
            yield from ((fields[f"label_{n}"] == "high") == (truths[n] > 4) for n in truths)


@pytest.mark.parametrize(
    ("type_name", "mean", "deviation"),
    [("classify", 0.75, 0.15), ("score", 0.68, 0.17), ("rank", 0.75, 0.09)],
)
def test_accuracy_on_matters_of_degree_is_as_in_the_second_paper(type_name, mean, deviation):
    crowd = simulated_crowd(IMAGES, {type_name: VALUES}, size=150)
    accuracies = [fmean(marks(worker, type_name)) for worker in crowd]
    assert fmean(accuracies) == pytest.approx(mean, abs=0.035)
    assert stdev(accuracies) == pytest.approx(deviation, abs=0.03)


def test_scores_are_stops_of_the_slider():
    task = TaskSettings(type="score", title="How much?", scale=Scale(min=-0.2, max=0.2, step=0.1))
    fields = simulated_crowd(task, {})[0].answer({"score_1"}, ITEMS)
    scores = {value for name, value in fields.items() if name.startswith("score")}
    assert scores == {"-0.2", "-0.1", "0", "0.1", "0.2"}


def test_values_to_rank_need_not_lie_on_the_scale():
    truths = {"i0": 0.003, "i1": 0.001, "i2": 0.002}
    crowd = simulated_crowd(TaskSettings(type="rank", title="Order"), {"label": truths})
    answers = [worker.answer({"rank_1"}, ITEMS[:3]) for worker in crowd]
    orders = Counter("".join(fields[f"rank_{n}"] for n in (1, 2, 3)) for fields in answers)
    assert orders["312"] > len(crowd) / 2


def test_a_twin_has_its_originals_truth_but_is_judged_afresh():
    worker = simulated_crowd(SENTENCES, {"label": CLASSES})[0]
    twins = [Item(f"{item.id} turned", twin_of=item.id) for item in ITEMS]
    first, second = worker.answer({"label_1"}, ITEMS), worker.answer({"label_1"}, twins)
    assert 90 < sum(first[f"label_{n}"] == second[f"label_{n}"] for n in range(1, 121)) < 120
