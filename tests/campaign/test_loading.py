from contextlib import suppress
from decimal import Decimal

import pytest
import yaml
from hypothesis import given, strategies as st

from mturk_pipeline.campaign.keys import all_keys
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.database import parse_url
from mturk_pipeline.errors import InputError
from tests.campaign.samples import TASK, assert_each, campaign_in, draw, problems, write

PLAIN = """\
name: ears
items: items.csv
controls: controls.csv
budget: 10
task:
  title: Normal?
  labels: [normal, abnormal]
"""


@pytest.fixture
def load(tmp_path):
    return lambda text: load_campaign(write(tmp_path / "campaign.yaml", text))


@pytest.mark.parametrize("labels", ["yes, no", "1, 0", "007, 1e3", "null, true", "On, 1.50, 12:30"])
def test_labels_stay_as_typed(load, labels):
    campaign = load(PLAIN.replace("normal, abnormal", labels))
    assert campaign.task.labels == tuple(labels.split(", "))


def test_money_is_exact_and_may_have_a_dollar_sign(load):
    campaign = load(PLAIN.replace("10", "$300") + "hit: {reward: 0.07}")
    assert (campaign.budget, campaign.hit.reward) == (300, Decimal("0.07"))


def test_paths_and_the_sqlite_file_are_relative_to_the_campaign(tmp_path, monkeypatch):
    write(tmp_path / "study" / "campaign.yaml", PLAIN + "  template: page.html")
    monkeypatch.chdir(tmp_path)
    campaign = load_campaign("study")
    assert campaign.items == tmp_path / "study" / "items.csv"
    assert campaign.task.template == tmp_path / "study" / "page.html"
    assert campaign.database == f"sqlite:///{tmp_path}/study/campaign.db"
    assert load_campaign(campaign) is campaign


@pytest.mark.parametrize("name", ["is it 100%41?", "a#b @c"])
def test_a_folder_may_have_characters_that_mean_something_in_a_url(tmp_path, name):
    campaign = campaign_in(tmp_path / name)
    assert parse_url(campaign.database).database == str(tmp_path / name / "campaign.db")


def test_empty_controls_are_none_and_other_empty_keys_take_their_default(load):
    campaign = load(PLAIN.replace(" controls.csv", "") + "hit:\n  # items: 5\nseed:\n")
    assert (campaign.controls, campaign.hit.items, campaign.seed) == (None, 3, 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_loads(load, encoding):
    text = PLAIN.replace("Normal?", "Où?").replace("\n", "\r\n")
    assert load(text.encode(encoding)).task.title == "Où?"


def test_every_mistake_is_reported_at_once_with_its_line(load):
    text = """\
name: ears
itmes: items.csv
controls: controls.csv
reward: 1
task:
  title: Normal?
  title: Abnormal?
  labels: [normal]
hit: {items: 2, controls: 2, reward: 0.123}
policy:
  min_votes: two
identifiers_ok: maybe
"""
    assert_each(
        problems(load, text),
        ("line 1:", "budget is missing"),
        ("line 2:", "'itmes'", "Did you mean 'items'?"),
        ("line 4:", "Indent it under hit"),
        ("line 7:", "already on line 6"),
        ("line 8:", "task.labels needs 2"),
        ("line 9:", "whole cents"),
        ("line 9:", "leaves none for items"),
        ("line 11:", "'two'", "a whole number"),
        ("line 12:", "or `true` for all"),
    )


def test_a_faulty_key_sets_off_no_rule_that_rests_on_it(load):
    text = PLAIN.replace("labels:", "lables:") + "policy: {min_votes: 12, max_votes: many}"
    assert_each(problems(load, text), ("Did you mean 'labels'?",), ("policy.max_votes is 'many'",))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"task": {**TASK, "labels": ["Yes", "yes"]}}, "there twice"),
        ({"task": {**TASK, "labels": ["a", ""]}}, "is empty"),
        ({"task": {**TASK, "type": "compare", "labels": ["a", "b", "c"]}}, "task.labels needs two"),
        ({"task": {**TASK, "type": "compare", "paradigms": ["rank"]}}, "two or three"),
        ({"task": {**TASK, "type": "compare", "cant_tell": True}}, "not work in a comparison"),
        ({"task": {**TASK, "type": "sort"}}, "no question type"),
        ({"task": {**TASK, "scale": {"min": 7}}}, "max above min"),
        ({"task": {**TASK, "scale": {"step": 4}}}, "do not end at 7"),
        ({"task": {**TASK, "tutorial": True}}, "needs task.examples"),
        ({"task": {**TASK, "examples": [{"text": "a", "label": "odd"}]}}, "'odd' is not a label"),
        ({"task": {**TASK, "examples": [{"label": "normal"}]}}, "shows nothing"),
        ({"task": {**TASK, "type": "score", "examples": [{"text": "a", "label": 9}]}}, "off the"),
        ({"task": {**TASK, "type": "rank"}, "hit": {"items": 4}}, "three at a time"),
        (
            {"task": {**TASK, "type": "score"}, "policy": {"name": "adaptive"}},
            "not work for scores",
        ),
        ({"policy": {"min_votes": 10}}, "max_votes is 9"),
        ({"policy": {"target_accuracy": 0.9}}, "needs `name: adaptive`"),
        ({"hit": {"items": 1}}, "leaves none"),
        ({"controls": None, "workers": {"bonus": {"amount": 1}}}, "earned on controls"),
        ({"workers": {"qualifications": [{"id": "A", "comparator": "In"}]}}, "one value or more"),
        ({"workers": {"locales": ["england"]}}, "such as `GB`"),
        ({"marketplace": "sandbx"}, "Did you mean 'sandbox'?"),
        ({"marketplace": "live", "listen": "0.0.0.0:80"}, "only for the embedded"),
        ({"prolific": {"filters": {"age": {"lowr": 18}}}}, "`lower` and `upper`"),
        ({"listen": "8000"}, "HOST:PORT"),
        ({"public_url": "label.example.org"}, "must be a URL"),
        ({"database": "campaign.db"}, "sqlite:///FILE.db"),
        ({"budget": "inf"}, "finite"),
        ({"name": "a\0b"}, "control character"),
        ({"file": "items.csv"}, "unknown key 'file'"),
    ],
)
def test_a_broken_rule_gives_one_message(tmp_path, keys, cause):
    assert_each(problems(campaign_in, tmp_path, **keys), ("campaign.yaml, line ", cause))


def test_examples_list_a_folders_frames(tmp_path):
    for name in ("f10.png", "f2.png"):
        draw(tmp_path / "stack" / name)
    task = {**TASK, "examples": [{"image": "stack", "label": "Normal"}]}
    (example,) = campaign_in(tmp_path, task=task).task.examples
    assert (example.label, example.image) == ("Normal", "stack/f2.png|stack/f10.png")


def test_a_password_may_come_from_the_environment_and_is_never_shown(load, monkeypatch):
    text = PLAIN + "database: postgresql://me:${EAR_PASSWORD}@db/ears"
    assert_each(problems(load, text), ("line 8", "EAR_PASSWORD", "not set"))
    monkeypatch.setenv("EAR_PASSWORD", "p@ss/w:rd")
    assert parse_url(load(text).database).password == "p@ss/w:rd"
    assert "p%40ss" not in repr(load(text))
    assert "secret" not in problems(load, PLAIN + "database: mysql://me:secret@db/ears")[0]


def test_aliases_and_merged_sections_are_read(load):
    examples = "  examples:\n  - &first {text: Clear., label: normal}\n  - {<<: *first, why: So.}"
    assert load(PLAIN + examples).task.examples[1].text == "Clear."


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a campaign"),
        ("id,text\na,b", "not a campaign"),
        (PLAIN + "\tseed: 1", "line 8: this is not valid YAML"),
        (PLAIN + "  instructions: Note: read it", "quotation marks around text"),
        (PLAIN.replace("abnormal]", "abnormal") + "\n\nseed: 1", "line 7"),
        (PLAIN.replace("name: ", "name:\xa0"), "Line 1 has a no-break space"),
        (PLAIN + "seed: \x07", "line 8: there is a control character"),
        (PLAIN + "seed: !!python/name:os.getpid x", "whole number"),
        ("a: " + "[" * 100_000, "nested more than 20"),
        ("a: &loop [*loop]", "nested more than 20"),
        (BOMB, "more than 50,000 values"),
        ("#" * 2_000_000, "limit of 1 MB"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_is_no_campaign_or_is_past_a_limit_is_refused(load, text, cause):
    assert_each(problems(load, text), (cause,))


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "label", "text", "x"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.lists(st.tuples(st.sampled_from([key for key, _ in all_keys()]), VALUES), max_size=6))
def test_any_value_under_any_key_loads_or_is_explained(tmp_path_factory, changes):
    data = yaml.safe_load(PLAIN)
    for key, value in changes:
        section = data
        for part in key[:-1]:
            if not isinstance(section.get(part), dict):
                section[part] = {}
            section = section[part]
        section[key[-1]] = value
    path = write(tmp_path_factory.mktemp("any") / "campaign.yaml", yaml.safe_dump(data))
    with suppress(InputError):
        assert load_campaign(path).file == path
        return
    assert all(each.startswith(f"{path}, line ") for each in problems(load_campaign, path))


@pytest.mark.parametrize("name", ["Batch_results.csv", "sentences.XLSX", "campaign.db"])
def test_another_file_in_the_campaigns_place_is_not_called_bad_yaml(tmp_path, name):
    path = write(tmp_path / name, b'"a","b"\0')
    assert_each(problems(load_campaign, path), (name, "not a campaign", "init"))
