from decimal import Decimal

import pytest
from hypothesis import given, strategies as st
from PIL import Image

from mturk_pipeline.api import aggregate, export
from mturk_pipeline.api.checking import check
from mturk_pipeline.api.importing import import_votes
from mturk_pipeline.api.starting import _policy_for, init
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.consensus.stopping import votes_to_buy
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.writing import write_table
from tests.campaign.samples import workbook
from tests.importers.batches import write_batch

SENTENCES = [f"Finding number {number} is described here." for number in range(10)]
VERDICTS = ["Normal", "abnormal", "Normal", "normal ", "abnormal", "abnormal"]


@pytest.fixture
def table(tmp_path):
    def write(name, **columns):
        write_table(list(columns), list(zip(*columns.values(), strict=True)), tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def start(tmp_path):
    def run(task="classify", **options):
        campaign = load_campaign(init(tmp_path / "study", task, **options).file)
        return campaign, read_inputs(campaign)

    return run


@pytest.mark.parametrize("task", ["classify", "score", "rank", "compare"])
def test_each_sample_campaign_is_ready_to_run(start, task):
    campaign, inputs = start(task)
    assert (campaign.task.type, campaign.marketplace, campaign.listen) == (task, "local", None)
    assert len(inputs.items) >= 20 and len(inputs.controls) >= 7 and not inputs.held
    assert 0 < check(campaign).most_cost <= campaign.budget


@pytest.mark.parametrize("name", ["campaign.yaml", "controls.csv"])
def test_nothing_is_overwritten_and_nothing_is_left_half_written(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(PipelineError, match=f"{name} is already there"):
        init(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_two_workbooks_and_the_options_make_a_campaign(start, table):
    items = table("sentences.xlsx", Sentence=SENTENCES[6:])
    controls = table("labels.xlsx", Sentence=SENTENCES[:6], Label=VERDICTS)
    campaign, inputs = start(
        items=items, controls=controls, title="Normal: yes?", budget="300", reward="0", share=True
    )
    assert (campaign.items.resolve(), campaign.controls.resolve()) == (items, controls)
    assert (campaign.task.title, campaign.task.labels) == ("Normal: yes?", ("abnormal", "Normal"))
    assert (campaign.budget, campaign.hit.reward) == (Decimal(300), 0)
    assert (campaign.listen, len(inputs.items), len(inputs.controls)) == ("0.0.0.0:8000", 4, 6)


def test_unusual_headers_are_guessed_and_the_guess_is_told(tmp_path, table):
    items = table("a.csv", Ward=["x", "y"] * 2, Finding=SENTENCES[6:])
    controls = table("b.csv", WARD=["x", "y"] * 3, Finding=SENTENCES[:6], Verdict=VERDICTS)
    new = init(tmp_path / "study", items=items, controls=controls)
    assert new.labels == ("abnormal", "Normal")
    assert "'Finding' for the text" in new.notes[0] and "from 'Verdict'" in new.notes[1]


def test_columns_with_the_same_answers_are_taken_as_several_experts(start, table):
    second = ["normal"] * 2 + VERDICTS[2:]
    controls = table("b.csv", text=SENTENCES[:6], First=VERDICTS, Second=second)
    _, inputs = start(items=table("a.csv", text=SENTENCES[6:]), controls=controls)
    assert (len(inputs.controls), len(inputs.expert_votes["label"])) == (5, 12)


def test_labels_are_never_taken_for_the_text(start, table):
    with pytest.raises(PipelineError, match="no 'id' or 'item' column"):
        start(items=table("a.csv", text=SENTENCES), controls=table("b.csv", Verdict=VERDICTS))


def test_a_doubtful_label_column_is_asked_for(start, table):
    items = table("a.csv", text=SENTENCES[6:])
    controls = table("b.csv", text=SENTENCES[:6], Verdict=VERDICTS, Side=["left", "right"] * 3)
    with pytest.raises(PipelineError, match="--label-column"):
        start(items=items, controls=controls)
    campaign, _ = start(items=items, controls=controls, label_column="side")
    assert campaign.task.labels == ("left", "right")


@pytest.mark.parametrize(
    "named_by",
    [
        {"id": list("012345")},
        {"Copied sentence": [f" {sentence.lower()}" for sentence in SENTENCES[:6]]},
        {"id": list("012345"), "text": SENTENCES[:6]},
        {"id": list("987654"), "text": SENTENCES[:6]},
    ],
)
def test_items_that_an_expert_labelled_become_controls(start, table, named_by):
    items = table("a.xlsx", id=list("0123456789"), text=SENTENCES, component=["r1"] * 10)
    before = items.read_bytes()
    _, inputs = start(items=items, controls=table("b.xlsx", **named_by, label=VERDICTS))
    assert [item.text for item in inputs.items] == SENTENCES[6:]
    assert [(each.text, each.component, each.truth) for each in inputs.controls[:2]] == [
        (SENTENCES[0], "r1", "Normal"),
        (SENTENCES[1], "r1", "abnormal"),
    ]
    assert items.read_bytes() == before


def test_two_files_that_each_number_their_rows_from_one_do_not_clash(start, table):
    items = table("a.csv", id=list("1234"), text=SENTENCES[6:])
    controls = table("b.csv", id=list("123456"), text=SENTENCES[:6], label=VERDICTS)
    _, inputs = start(items=items, controls=controls)
    assert len({each.id for each in (*inputs.items, *inputs.controls)}) == 10


def test_one_partly_labelled_file_can_be_both(start, table):
    both = table("a.csv", text=SENTENCES, Verdict=VERDICTS + [""] * 4)
    _, inputs = start(items=both, controls=both)
    assert (len(inputs.items), len(inputs.controls)) == (4, 6)


@pytest.mark.parametrize("header", ["Finding", "Copied"])
def test_a_table_without_ids_is_used_as_it_is_though_it_repeats_controls(start, table, header):
    items = table("a.xlsx", Finding=SENTENCES * 2)
    controls = table("b.xlsx", **{header: SENTENCES[:6]}, Verdict=VERDICTS)
    campaign, inputs = start(items=items, controls=controls)
    assert campaign.items.resolve() == items
    assert [item.text for item in inputs.items] == SENTENCES[6:] + SENTENCES
    assert (len(inputs.controls), campaign.task.title) == (6, "Abnormal or Normal?")


@pytest.mark.parametrize("headers", [["Sentence", "Label"], ["Copied", "Verdict"]])
def test_items_and_controls_may_be_two_sheets_of_one_workbook(start, tmp_path, headers):
    book = workbook(
        tmp_path / "study #1.xlsx",
        About=[["Read me"]],
        Gold=[headers, *zip(SENTENCES, VERDICTS, strict=False)],
        All=[["Pulled in March"], [], ["Ward", "Finding"], *(["x", each] for each in SENTENCES)],
    )
    _, inputs = start(items=book, controls=book)
    assert [item.text for item in inputs.items] == SENTENCES[6:]
    assert [control.text for control in inputs.controls] == SENTENCES[:6]


@pytest.mark.parametrize(
    ("task", "shown", "answers"),
    [
        ("classify", SENTENCES[:3], ["no", "yes", "no"]),
        ("score", [f"https://example.org/{n}/a.png" for n in range(3)], ["0", "40", "100"]),
    ],
)
def test_batch_results_alone_make_a_campaign_that_takes_them_in(
    start, tmp_path, task, shown, answers
):
    batch = write_batch(
        tmp_path,
        *(
            {"WorkerId": worker, "Input.id": str(n), "Input.x": shown[n], "Answer.q": answers[n]}
            for n in range(3)
            for worker in "ab"
        ),
    )
    campaign, inputs = start(task, items=batch)
    assert [item.text or item.images[0] for item in inputs.items] == shown
    assert import_votes(campaign, batch).added == 6


@pytest.mark.parametrize("ids", ["Input.id", "HITId"])
def test_a_batchs_items_keep_their_ids_though_they_share_a_text(start, tmp_path, table, ids):
    shown = [("It is.", "So."), ("It is.", "No."), ("Not so.", "So.")]
    rows = [
        {ids: f"s{n}", "Input.text": text, "Input.other": other, "Answer.q": "ab"[n % 2]}
        for n, (text, other) in enumerate(shown)
    ]
    batch = write_batch(tmp_path, *rows)
    campaign, inputs = start(items=batch, controls=table("known.csv", id=["s2"], label=["a"]))
    assert [item.id for item in (*inputs.items, *inputs.controls)] == ["s0", "s1", "s2"]
    assert import_votes(campaign, batch).added == 3


def test_of_a_batchs_two_questions_the_label_column_names_one(start, tmp_path):
    rows = [{"Input.s": f"It is {n}.", "Answer.tone": n, "Answer.topic": "x"} for n in "ab"]
    batch = write_batch(tmp_path, *rows)
    with pytest.raises(PipelineError, match="--label-column HEADER"):
        start(items=batch)
    campaign, _ = start(items=batch, label_column="Answer.tone")
    assert (campaign.task.labels, import_votes(campaign, batch).added) == (("a", "b"), 2)


def test_a_batch_of_many_different_answers_is_suspected_of_holding_scores(tmp_path):
    batch = write_batch(tmp_path, *({"Input.s": f"It is {n}.", "Answer.q": n} for n in range(30)))
    assert "--task score" in " ".join(init(tmp_path / "classes", items=batch).notes)
    scores = init(tmp_path / "scores", "score", items=batch)
    assert (scores.batch, "--task score" in " ".join(scores.notes)) == (batch, False)


def test_rows_that_will_be_held_are_counted_at_once(tmp_path, table):
    items = table("a.csv", text=[*SENTENCES, "MRN 4482913 was recalled."])
    assert "Held back 1 row" in init(tmp_path / "study", items=items, labels=("a", "b")).notes[0]


def test_a_folder_of_images_can_be_ranked_with_or_without_controls(tmp_path, start, table):
    (tmp_path / "cells").mkdir()
    for number in range(6):
        Image.new("L", (8, 8), number).save(tmp_path / "cells" / f"{number}.png")
    assert init(tmp_path / "plain", "rank", items=tmp_path / "cells").items == 6
    controls = table("known.csv", File=["0.png", "4.png", "5.png"], Density=["0", "35.5", "80"])
    campaign, inputs = start("score", items=tmp_path / "cells", controls=controls)
    assert (campaign.task.scale.min, campaign.task.scale.max) == (0, 80)
    assert [item.id for item in inputs.items] == ["1.png", "2.png", "3.png"]


@given(
    st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=30)
    | st.sampled_from(["no", "007", "a, b", "a #b", "~", "=", "two\nlines"])
)
def test_whatever_is_typed_in_an_option_comes_back_from_the_file(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("typed")
    (folder / "a.txt").write_text("One sentence.\n")
    labels = (text if text.isprintable() and text == text.strip() else "plain", "some other label")
    typed = {"title": text, "instructions": text * 9, "labels": labels}
    task = load_campaign(init(folder, items=folder / "a.txt", **typed).file).task
    assert task.model_dump(include=set(typed)) == typed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "sort"}, "no question type 'sort'"),
        ({"budget": "lots"}, "budget"),
        ({"title": "x" * 200}, "task.title"),
        ({"controls": "a.txt"}, "Add --items"),
        ({"items": "absent.csv"}, "absent.csv"),
        ({"items": "x" * 300}, "cannot be read"),
        ({"items": "a.txt"}, "two labels or more"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("One sentence.\n")
    with pytest.raises(PipelineError, match=message):
        init("study", **options)
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize(("workers", "votes"), [(1, (1, 1)), (5, (2, 5)), (40, (2, 9))])
def test_no_item_needs_more_votes_than_the_workers_can_give(start, workers, votes):
    policy = start(workers=workers)[0].policy
    assert (policy.min_votes, policy.max_votes) == votes


@pytest.mark.parametrize("workers", range(3, 12))
def test_the_stated_crowd_breaks_a_tie_and_can_outvote_one_of_them(workers):
    rule = _policy_for(workers)
    assert votes_to_buy([1, 1], **rule) >= 1
    assert votes_to_buy([min(workers, 9) - 1, 1], **rule) == 0


@pytest.mark.parametrize(("workers", "links"), [(3, (3, 0)), (None, (0, 100))])
def test_it_is_stated_how_many_can_join(start, workers, links):
    campaign, _ = start(workers=workers)
    assert (campaign.invitations.personal, campaign.invitations.shared) == links
    assert campaign.policy.agreement == (0.67 if workers else 0.75)


@pytest.mark.parametrize("budget", ["$300", "£300", " 300"])
def test_a_budget_may_be_typed_with_its_sign(start, budget):
    assert start(budget=budget)[0].budget == 300


@pytest.mark.parametrize("cell", ["c0.tif", "photos/c0.tif", "photos\\c0.tif"])
@pytest.mark.parametrize("header", ["file", "image"])
def test_controls_still_name_images_that_had_to_be_copied(start, table, tmp_path, header, cell):
    (tmp_path / "photos").mkdir()
    for number in range(5):
        Image.new("I;16", (4, 4), 1000 * number).save(tmp_path / "photos" / f"c{number}.tif")
    controls = table("known.csv", **{header: [cell, "c4.tif"], "label": [1, 7]})
    _, inputs = start("rank", items=tmp_path / "photos", controls=controls)
    assert [item.id for item in inputs.items] == ["c1.tif", "c2.tif", "c3.tif"]
    assert [(each.id, each.images) for each in inputs.controls] == [
        (name, (f"prepared-images/{name}",)) for name in ("c0.tif", "c4.tif")
    ]


@pytest.mark.parametrize("places", [1, 2])
def test_a_batchs_sentence_is_an_item_for_each_of_its_components(tmp_path, places):
    judged = [
        (text, *each) for text in SENTENCES[:3] for each in [("canal", "no"), ("drum", "yes")]
    ]
    assignments = [
        {"HITId": f"H{start}", "WorkerId": worker}
        | {
            f"{field}{n}": cell
            for n, (text, component, label) in enumerate(judged[start : start + places], 1)
            for field, cell in {
                "Input.text": text,
                "Input.component": component,
                "Input.label": f"old {label}",
                "Answer.q": label,
            }.items()
        }
        for start in range(0, 6, places)
        for worker in "ab"
    ]
    batch = write_batch(tmp_path, *assignments)
    file = init(tmp_path / "old", items=batch).file
    assert import_votes(file, batch).added == 12
    table = export(file)
    found = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    assert [(row["text"], row["component"], row["label"]) for row in found] == judged
    assert "old no" in found[0].values()
    found = aggregate(batch)
    assert found.labels[found.items.index(f"{SENTENCES[0]} | drum")] == "yes"


def test_a_batch_with_two_questions_about_each_item_asks_which_is_meant(tmp_path):
    answers = {"Input.text": SENTENCES[0], "Answer.Q1Answer": "no", "Answer.Q2Answer": "yes"}
    with pytest.raises(PipelineError, match=r"--label-column HEADER.*'Answer.Q1Answer'"):
        init(tmp_path / "old", items=write_batch(tmp_path, answers))


def test_a_first_sentence_is_not_lost_as_a_header(tmp_path):
    (tmp_path / "bare.csv").write_text("\n".join(SENTENCES))
    with pytest.raises(PipelineError, match="more like an item than a header"):
        init(tmp_path / "study", items=tmp_path / "bare.csv", labels=["a", "b"])
