import pytest
from hypothesis import given, strategies as st

from mturk_pipeline.api import aggregate
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.importers.votes import read_vote_file
from mturk_pipeline.questions.registry import question_type
from mturk_pipeline.records import Vote
from tests.campaign.samples import as_csv, assert_each, problems, write
from tests.importers.batches import read_votes


@pytest.fixture
def file(tmp_path):
    return lambda text: write(tmp_path / "votes.csv", text)


IDS = st.sampled_from(["007", "7", "NA", "null", "1e3", "a b", "é"])


@given(st.lists(st.tuples(IDS, IDS, IDS), min_size=1), st.sampled_from([1, 300]))
def test_votes_come_back_as_typed_in_order_with_repeats(tmp_path_factory, rows, times):
    text = as_csv([("item", "worker", "label"), *rows * times])
    path = write(tmp_path_factory.mktemp("votes") / "votes.csv", text)
    assert read_votes(path) == [Vote(*row) for row in rows] * times


def test_columns_are_codes_into_sorted_names(file):
    votes = read_vote_file(file("Task,Worker ID,Label\nb,x,yes\n a ,y,no\na,x,yes")).votes
    assert (votes.items, votes.workers, votes.values) == (("a", "b"), ("x", "y"), ["yes", "no"])
    assert [each.tolist() for each in (votes.item, votes.worker, votes.value)] == [
        [1, 0, 0],
        [0, 1, 0],
        [0, 1, 0],
    ]


def test_spellings_of_a_label_merge_into_the_commonest(file):
    rows = "item,worker,label\na,x,YES\nb,x,Yes\nc,x, Yes\nd,x,1.0\ne,x,1\nf,x,No\ng,x,no"
    assert read_vote_file(file(rows)).question.classes == ("1", "Yes", "no")


def test_a_rare_label_that_looks_like_a_slip_gets_a_note(file):
    rows = "item,worker,label\n" + "a,x,normal\nb,x,abnormal\n" * 20 + "c,x,normal."
    assert_each(read_vote_file(file(rows)).notes, ("'normal.'", "means 'normal'"))


def test_every_bad_row_is_reported_in_one_pass(file):
    rows = "item,worker,label\na,x,maybe\n,x,yes\nb,,yes\nc,x\nd,x,maybe"
    assert_each(
        problems(read_votes, file(rows), labels=["yes", "no"]),
        ("row 2", "'maybe' is not a label"),
        ("row 3", "its item is empty"),
        ("row 4", "its worker is empty"),
        ("row 5", "2 cells"),
        ("row 6", "'maybe'"),
    )


def test_an_empty_answer_is_no_vote(file):
    votes = read_vote_file(file("item,worker,label\na,x,\nb,y,yes"))
    assert (votes.votes.items, votes.votes.workers, votes.question.classes) == (
        ("b",),
        ("y",),
        ("yes",),
    )
    assert_each(votes.notes, ("1 empty answer", "row 2"))


def test_scores_confidences_and_seconds_may_have_decimal_commas(file):
    rows = "item;worker;score;confidence;seconds\na;x;1,250;0,8;2,5\nb;x;0;Very;NA\nc;x;-3;90%;"
    assert read_votes(file(rows), "score") == [
        Vote("a", "x", 1.25, confidence=0.8, seconds=2.5),
        Vote("b", "x", 0, confidence=1),
        Vote("c", "x", -3, confidence=0.9),
    ]


def test_a_slip_in_confidence_is_a_problem_but_another_scale_is_passed_over(file):
    def rows(*levels):
        return file("item,worker,label,confidence\n" + "".join(f"a,x,y,{n}\n" for n in levels))

    assert_each(
        problems(read_votes, rows("very", "verry", "not")), ("row 3", "--column confidence=")
    )
    assert (
        read_votes(rows("very", "verry", "not"), columns={"confidence": ""})[0].confidence is None
    )
    votes = read_vote_file(rows(1, 3, 5))
    assert votes.votes.confidence is None
    assert_each(votes.notes, ("confidence column is not used",))


def test_times_decide_the_order_where_there_are_any(file):
    rows = (
        "item,worker,label,timestamp\na,x,late,2024-01-01 10:00\na,x,early,2024-01-01T11:00+02:00"
    )
    assert [vote.value for vote in read_votes(file(rows))] == ["early", "late"]


@pytest.mark.parametrize(
    "rows",
    [
        "left,right,worker,label\na,b,x,b\nc,a,x,c",
        "left,right,worker,label\na,b,x,Right\nc,a,x,left",
        "winner,loser,worker\nb,a,x\nc,a,x",
    ],
)
def test_a_comparison_gives_its_winner_and_loser(file, rows):
    assert read_votes(file(rows), "rank") == [Vote("b", "x", loser="a"), Vote("c", "x", loser="a")]


def test_a_comparison_needs_two_items_and_one_of_them_as_winner(file):
    path = file("left,right,worker,label\na,b,x,c\nc,c,x,c")
    assert_each(problems(read_votes, path, "rank"), ("row 2", "neither"), ("row 3", "with itself"))
    assert_each(problems(read_votes, path), ("--task rank",))


def test_columns_can_be_named_and_a_missing_one_says_how(file):
    path = file("Bild,Person,Urteil\na,x,ja")
    assert "--column item=HEADER" in problems(read_votes, path)[0]
    columns = {"item": "bild", "worker": "person", "label": "urteil"}
    assert read_votes(path, columns=columns) == [Vote("a", "x", "ja")]
    with pytest.raises(PipelineError, match="No column has the role 'iten'"):
        read_votes(path, columns={"iten": "Bild"})


def test_a_table_with_a_column_for_each_worker_is_told_the_shape_that_is_read(file):
    assert "a row of its own" in problems(read_votes, file("id,Ann,Bo\n1,yes,no"))[-1]
    assert read_votes(file("item,Coder,label\n1,Ann,yes")) == [Vote("1", "Ann", "yes")]


def test_a_file_without_votes_says_so(file):
    assert_each(problems(read_votes, file("item,worker,label\n")), ("no votes",))


@pytest.mark.parametrize(
    ("name", "task", "sizes"),
    [
        ("zencrowd", "classify", (2040, 78, 21_855)),
        ("science-facts", "classify", (500, 459, 44_329)),
        ("headline-valence", "score", (100, 38, 1000)),
        ("reading-level", "rank", (490, 624, 12_726)),
    ],
)
def test_public_sets_load_as_they_are(data_folder, name, task, sizes):
    votes = read_vote_file(data_folder / name / "votes.csv", question_type(task)).votes
    assert (len(votes.items), len(votes.workers), len(votes.item)) == sizes


def test_a_score_that_a_statistics_package_marks_as_missing_is_no_vote(file):
    votes = read_vote_file(
        file("item,worker,label\na,x,NA\nb,x,2\nc,x,NaN"), question_type("score")
    )
    assert votes.votes.records() == [Vote("b", "x", 2)]
    assert_each(votes.notes, ("2 empty answers",))


def test_a_class_that_may_mark_a_missing_answer_is_kept_and_named(file):
    votes = read_vote_file(file("item,worker,label\na,x,NA\nb,x,EU\nc,x,None"))
    assert votes.question.classes == ("EU", "NA", "None")
    assert_each(votes.notes, ("'NA' counts as a label",))


def test_guessed_columns_are_told(file):
    notes = read_vote_file(file("task,Worker,response\na,x,yes\na,y,no")).notes
    assert_each(notes, ("--column item=task --column label=response",))


@pytest.mark.parametrize(("header", "cell"), [("task", lambda n: n % 2), ("id", lambda n: n)])
def test_a_category_or_a_row_number_is_not_taken_for_the_item(file, header, cell):
    rows = "".join(f"w{n // 6},s{n % 6},{cell(n)},yes\n" for n in range(18))
    path = file(f"worker,orig_id,{header},response\n{rows}")
    assert_each(problems(read_votes, path), ("--column item=orig_id", f"item={header}"))
    assert len(read_votes(path, columns={"item": header})) == 18


def test_workers_whose_names_differ_in_case_or_spaces_are_one(file):
    found = read_vote_file(file("item,worker,label\na,Ann Lee,x\nb,ann  lee,x\nc,Ann Lee,x"))
    assert found.votes.workers == ("Ann Lee",)
    assert_each(found.notes, ("'ann  lee' with 'Ann Lee'",))


@pytest.mark.parametrize("between", ["#", "|", ";", ", ", "\n"])
def test_sets_of_labels_are_not_taken_for_classes(file, between):
    cells = [f"red{between}blue", f"blue{between}red", "green"]
    path = file(as_csv([("item", "worker", "label"), *zip("aaa", "xyz", cells, strict=True)]))
    assert_each(problems(read_votes, path), ("--task multilabel",))
    sets = [vote.value for vote in read_votes(path, "multilabel")]
    assert sets == [("blue", "red"), ("blue", "red"), ("green",)]


@pytest.mark.parametrize("task", ["classify", "multilabel"])
def test_a_label_may_hold_what_others_use_to_separate(file, task):
    labels = ("C", "C#", "Yes", "Yes, surely", "[0,10]x")
    path = file(as_csv([("item", "worker", "label"), *((n, "x", n) for n in labels)]))
    assert read_vote_file(path, question_type(task)).question.labels == labels


@pytest.mark.parametrize(
    ("late", "early"),
    [
        ("1/2/2024 9:00", "13/1/2024 9:00"),
        ("2/1/24 9:00", "1/13/24 9:00"),
        ("1 Feb 2024 1:00 PM", "2024/02/01 12:00"),
    ],
)
def test_a_columns_dates_show_whether_the_day_comes_first(file, late, early):
    path = file(f"item,worker,label,time\na,x,late,{late}\na,x,early,{early}")
    assert [vote.value for vote in read_votes(path)] == ["early", "late"]


@pytest.mark.parametrize("cell", ["3/4/2024", "12", "3.1415", "10:30", "1 Feb 2024 1:00 XYZ"])
def test_what_is_not_surely_a_time_is_not_used(file, cell):
    notes = read_vote_file(file(f"item,worker,label,time\na,x,yes,{cell}")).notes
    assert_each(notes, ("time column is not used",))


def test_the_rows_of_several_questions_are_not_mixed(file):
    path = file("item,worker,label,question\na,x,glad,tone\na,x,sky,topic")
    assert_each(problems(read_votes, path), ("'tone', 'topic'", "--column label="))
    assert read_votes(path, columns={"label": "topic"}) == [Vote("a", "x", "sky")]
    assert len(read_votes(file("item,worker,label,question\na,x,no,Up?\nb,x,no,Down?"))) == 2


def test_the_spans_of_several_questions_are_not_mixed(file):
    path = file("item,worker,question,start,end,label\na,w,who,0,3,name\na,w,where,5,9,place")
    for name, span in (("who", (0, 3, "name")), ("where", (5, 9, "place"))):
        assert read_votes(path, "spans", columns={"label": name}) == [Vote("a", "w", (span,))]


def test_a_majoritys_set_stands_in_a_file_of_two_items(file):
    rows = "a,x,red#blue\na,y,blue#red\na,z,green\nb,x,green\nb,y,green\nb,z,green"
    result = aggregate(file(f"item,worker,label\n{rows}"), task="multilabel")
    assert result.labels == [("blue", "red"), ("green",)]
