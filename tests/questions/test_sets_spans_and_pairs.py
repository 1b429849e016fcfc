"""Sets, spans, pairs and text, each on its own: forms, files of votes, and sample campaigns."""

from collections import Counter

import pytest
from PIL import Image

from mturk_pipeline import api
from mturk_pipeline.campaign.controls import read_truths
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.items import read_items
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.pages import Page
from mturk_pipeline.crowd.examples import example_for
from mturk_pipeline.crowd.recognition import KnownItems, read_hit
from mturk_pipeline.crowd.reviews import OPINIONS
from mturk_pipeline.crowd.simulated import simulated_crowd
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.questions.base import UnreadableAnswer
from mturk_pipeline.questions.multilabel import Multilabel
from mturk_pipeline.questions.pairwise import Pairwise
from mturk_pipeline.questions.spans import Spans
from mturk_pipeline.questions.text import Text
from mturk_pipeline.records import Item
from mturk_pipeline.results.trainer_formats import tagged
from tests.campaign.samples import write

SETS, SPANS = Multilabel(labels=("a", "b")), Spans(labels=("a", "b"))
TEXTS = "item,text\none,Ada met 😀 Bo\ntwo,Nobody\n"


@pytest.mark.parametrize(
    ("question", "field"),
    [
        *((SETS, each) for each in ("c", "a|", "[]|a", "?", " ")),
        *((SPANS, each) for each in ("{}", "[1]", "[" * 9999, '[[0,1,"c"]]', '[[0,1,["a"]]]')),
        *((SPANS, f'[[{ends},"a"]]') for ends in ("0,4", "1,1", "-1,1", "0.5,1", "false,true")),
        (Pairwise(), "Left"),
        (Text(), "x" * 10_001),
    ],
    ids=lambda each: str(each)[:12],
)
def test_a_field_that_the_page_could_not_send_is_unreadable(question, field):
    with pytest.raises(UnreadableAnswer, match="The field label_1 "):
        question.read_form({"label_1": field}, "label", [Item("i", "A😀B")], "w")


@pytest.mark.parametrize(
    "cell",
    ["[[0, 3, “a”]]", "[[0, 3, „a“]]", "[(0, 3, 'a')]", "[{'start': 0, 'end': 3, 'label': 'a'}]"],
)
def test_spans_are_read_as_a_spreadsheet_or_pandas_saves_them(cell):
    assert SPANS.read_cell(cell) == ((0, 3, "a"),)
    assert Spans.for_votes(Counter([cell]))[0].labels == ("a",)


@pytest.mark.parametrize("both", ["a; b", "B, a", "a;b;", "a\nb"])
def test_controls_may_join_their_labels_as_votes_do(tmp_path, both):
    items = write(tmp_path / "items.csv", TEXTS)
    known = write(tmp_path / "known.csv", f'item,text,label\nx,X,a\ny,Y,b\nz,Z,"{both}"\n')
    api.init(tmp_path / "study", task="multilabel", items=items, controls=known)
    (question,) = load_campaign(tmp_path / "study").questions
    assert sorted(map(str.lower, question.labels)) == ["a", "b"]
    assert len(read_truths(known, [question])[question.name]["z"]) == 2


def test_a_label_that_holds_a_separator_is_not_split():
    assert Multilabel(labels=("a", "b", "a, b")).read_cell("A, b") == ("a, b",)
    with pytest.raises(ValueError, match="'a#' is not a label"):
        SETS.read_cell("a#")


def test_controls_give_partial_credit():
    assert SETS.credit(("a",), ("a", "b")) == pytest.approx(2 / 3)
    assert (SETS.credit((), ()), SETS.credit((), ("a",))) == (1, 0)
    slipped, right = ((0, 6, "a"),), ((0, 4, "a"),)
    assert (SPANS.credit(slipped, right), SPANS.accuracy(slipped, right)) == (0.8, 0)
    assert [Pairwise().credit(each, "left") for each in ("left", "tie", "right")] == [1, 0.5, 0]
    assert (SETS.chance([("a",)] * 3), SPANS.chance([(), right, right, right])) == (0.5, 0.25)


def test_rows_of_spans_are_one_vote_wherever_they_are_and_come_out_as_rows(tmp_path):
    rows = "one,w1,10,12,who\ntwo,w1,,,\none,w2,0.0,3.0,Who\none,w1,0,3,who\none,w2,10,12,who\n"
    votes = write(tmp_path / "votes.csv", f"item,worker,start,end,label\n{rows}two,w2,,,?\n")
    items, out = write(tmp_path / "items.csv", TEXTS), tmp_path / "out.csv"
    found = api.aggregate(votes, task="spans", items=items, out=out)
    assert out.read_text() == "item,start,end,label\none,0,3,who\none,10,12,who\ntwo,,,\n"
    assert (found.votes, found.notes) == ([2, 1], ())
    known = write(tmp_path / "known.csv", "item,start,end,label\none,0,3,WHO\none,4,7,verb\n")
    found = api.aggregate(votes, task="spans", items=items, controls=known)
    assert found.labels[0] == ((0, 3, "who"), (4, 7, "verb"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("one,w,10,13,a", "row 2: a span ends at 13, but the text of 'one' has 12"),
        ("one,w,3,3,a", "row 2: '3' to '3' with the label 'a' is not a span"),
        ("one,w,,,a", "row 2: .* is not a span"),
        ("three,w,0,1,a\none,w,,,", "row 2: there is no text for 'three'"),
    ],
)
def test_a_span_that_cannot_be_is_refused_with_its_row(tmp_path, row, cause):
    votes = write(tmp_path / "votes.csv", f"item,worker,start,end,label\n{row}\n")
    with pytest.raises(PipelineError, match=cause):
        api.aggregate(votes, task="spans", items=write(tmp_path / "items.csv", TEXTS))


def test_an_empty_cell_is_a_vote_for_no_label(tmp_path):
    rows = "x,1,b|a\nx,2,A | b\nx,3,a\ny,1,\ny,2,[]\ny,3,a\n"
    votes, out = write(tmp_path / "votes.csv", f"item,worker,label\n{rows}"), tmp_path / "out.csv"
    api.aggregate(votes, task="multilabel", method="majority", out=out)
    assert out.read_text() == "item,label,votes,state\nx,a|b,3,voted\ny,,3,voted\n"


def test_conll_tokens_keep_marks_and_split_unspaced_scripts():
    tokens, tags = tagged("مَرْحَبًا, 食べる unfair", [(11, 13, "x y"), (15, 17, "z")])
    assert tokens == ["مَرْحَبًا", ",", "食", "べ", "る", "un", "fair"]
    assert tags == ["O", "O", "B-x_y", "I-x_y", "O", "B-z", "O"]


@pytest.mark.parametrize("task", ["multilabel", "spans", "pairwise", "text"])
def test_a_simulated_worker_recognises_and_answers_a_sample_campaigns_page(tmp_path, task):
    campaign = load_campaign(api.init(tmp_path, task).file)
    inputs, [question] = read_inputs(campaign), campaign.questions
    places = list(inputs.controls or inputs.items)[:10]
    hit = read_hit(Page(campaign, [question]).render(places, str))
    known_items = KnownItems([*inputs.items, *inputs.controls], tmp_path)
    assert [known_items.identify(shown, None) for shown in hit.places] == places
    [worker] = simulated_crowd(campaign.task, inputs.truths, size=1)
    votes = question.read_form(worker.answer(hit.names, places), "label", places, "w")
    right = [vote.value == item.truth for vote, item in zip(votes, places, strict=True)]
    assert sum(right) >= 7 or not question.has_consensus


def test_the_truth_of_spans_is_read_without_their_texts(tmp_path):
    example_for("spans").write_data(tmp_path, 4)
    truths = read_truths(tmp_path / "truth.csv", [Spans(labels=("praise", "complaint"))])["label"]
    marked = [
        item.text[s:e] for item in read_items(tmp_path / "items.csv") for s, e, _ in truths[item.id]
    ]
    assert marked
    assert set(marked) <= {each for _, good, bad in OPINIONS.values() for each in good + bad}


def test_a_pair_of_file_names_is_a_pair_of_images(tmp_path):
    for name in ("a.png", "b c.png"):
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    rows = "left,right\nb c.png,a.png\nSave it as a.png,Call it b.png\n"
    new = api.init(tmp_path / "new", "pairwise", items=write(tmp_path / "items.csv", rows))
    campaign = load_campaign(new.file)
    images, words = read_inputs(campaign).items
    assert (images.images, words.images) == (("../b c.png", "../a.png"), ())
    html = Page(campaign, campaign.questions).render([images, words], str)
    assert [place.images for place in read_hit(html).places] == [images.images, ()]
