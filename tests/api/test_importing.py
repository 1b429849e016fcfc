import pytest
import yaml

from mturk_pipeline.api import aggregate, init
from mturk_pipeline.api.exporting import export_votes
from mturk_pipeline.api.importing import import_votes
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.records import Vote
from tests.api.archive import VOTES, archive_in
from tests.campaign.samples import TASK, assert_each, campaign_in, problems, write
from tests.importers.batches import write_batch
from tests.stored import load_results

SCORED = "id,text,label\nc,Clear.,2"


def stored(campaign):
    return [(vote.item, vote.value) for vote in load_results(campaign)[0].votes]


def test_importing_twice_adds_nothing(tmp_path, database_url):
    campaign = archive_in(tmp_path, database=database_url)
    again = import_votes(campaign, write(tmp_path / "more.csv", VOTES + "a,cy,Normal"))
    assert (again.read, again.added, len(stored(campaign))) == (11, 1, 11)


def test_a_campaigns_own_export_does_not_come_back_as_new_workers(tmp_path):
    campaign = archive_in(tmp_path)
    export_votes(campaign, tmp_path / "out.csv")
    assert import_votes(campaign, tmp_path / "out.csv").added == 0


def test_a_batch_is_matched_by_whichever_input_the_campaign_knows(tmp_path):
    campaign = campaign_in(
        tmp_path, "id,text,image\na,AT&T is  clear.,\nb,,https://example.org/b.png"
    )
    row = {"Input.id1": "17", "Input.id2": "18", "Answer.q1": "Normal", "Answer.q2": "abnormal"}
    row |= {"Input.s1": "AT&amp;T is clear.", "Input.s2": "https://old.example.org/x/b.png?v=1"}
    import_votes(campaign, write_batch(tmp_path, row))
    assert stored(campaign) == [("a", "normal"), ("b", "abnormal")]


def test_of_a_workers_two_answers_the_earlier_counts(tmp_path):
    campaign = campaign_in(tmp_path)
    later = {"Input.id": "a", "Answer.label": "normal"}
    earlier = later | {"Answer.label": "abnormal", "SubmitTime": "Sun Nov 26 20:00:00 PST 2023"}
    import_votes(campaign, write_batch(tmp_path, later, earlier))
    assert stored(campaign) == [("a", "abnormal")]


def test_unknown_items_stop_the_whole_import_unless_they_are_skipped(tmp_path):
    campaign = campaign_in(tmp_path)
    path = write(tmp_path / "votes.csv", "item,worker,label\na,x,normal\nz,x,normal\nz,y,normal")
    assert_each(problems(import_votes, campaign, path), ("row 3", "'z'", "--skip-unknown"))
    assert stored(campaign) == []
    assert_each(import_votes(campaign, path, skip_unknown=True).notes, ("2 votes on unknown",))
    assert stored(campaign) == [("a", "normal")]


def test_a_text_that_two_items_share_is_not_guessed_at(tmp_path):
    campaign = campaign_in(tmp_path, "id,text\na,Same.\nb,Same.")
    path = write(tmp_path / "votes.csv", "item,worker,label\nSame.,x,normal")
    assert_each(problems(import_votes, campaign, path, skip_unknown=True), ("fits 2 items",))


def test_a_score_must_be_on_the_campaigns_scale(tmp_path):
    campaign = campaign_in(tmp_path, control_rows=SCORED, task={**TASK, "type": "score"})
    path = write(tmp_path / "votes.csv", "item,worker,label\na,x,70")
    assert_each(problems(import_votes, campaign, path), ("row 2", "off the scale"))


def test_votes_for_a_comparison_must_name_their_type(tmp_path):
    campaign = campaign_in(tmp_path, control_rows=SCORED, task={**TASK, "type": "compare"})
    path = write(tmp_path / "votes.csv", "left,right,worker,label\na,b,x,b")
    with pytest.raises(PipelineError, match="--task"):
        import_votes(campaign, path)
    import_votes(campaign, path, task="rank")
    assert [each.votes for each in load_results(campaign)] == [[], [], [Vote("b", "x", loser="a")]]


def test_a_vote_finds_its_item_after_pandas_or_a_wrong_encoding_has_been_at_it(tmp_path):
    campaign = campaign_in(tmp_path, "id,text\n1,Clear.\n2,It\x92s thin.")
    import_votes(campaign, write(tmp_path / "votes.csv", "item,worker,label\n1.0,x,normal"))
    import_votes(
        campaign, write_batch(tmp_path, {"Input.s": "It\x92s thin.", "Answer.q": "normal"})
    )
    assert stored(campaign) == [("1", "normal"), ("2", "normal")]


def test_a_workers_repeated_answers_are_counted_in_a_note(tmp_path):
    path = write(tmp_path / "votes.csv", "item,worker,label\na,x,normal\na,y,normal\na,x,abnormal")
    assert_each(import_votes(campaign_in(tmp_path), path).notes, ("1 repeat,",))


def test_items_that_share_a_text_are_told_apart_by_their_hits_ids(tmp_path):
    campaign = campaign_in(tmp_path, "id,text\nH1,Same.\nH2,Same.")
    rows = [{"HITId": hit, "Input.s": "Same.", "Answer.q": "normal"} for hit in ("H1", "H2")]
    import_votes(campaign, write_batch(tmp_path, *rows))
    assert stored(campaign) == [("H1", "normal"), ("H2", "normal")]


def test_a_stored_worker_is_known_under_another_spelling(tmp_path):
    campaign = campaign_in(tmp_path)
    for name in ("w-one", "W-One"):
        import_votes(campaign, [{"item": "a", "worker": name, "label": "normal"}])
    assert len(stored(campaign)) == 1


def test_several_questions_come_from_a_column_each_or_from_our_own_export(tmp_path):
    questions = [
        {"name": "tone", "labels": ["glad", "glum"]},
        {"name": "topics", "type": "multilabel", "labels": ["sky", "sea"]},
    ]
    first, second = (
        init(tmp_path / name, items=[{"id": "a", "text": "It is."}], labels=["x", "y"]).file
        for name in "12"
    )
    for file in (first, second):
        settings = yaml.safe_load(file.read_text())
        write(file, yaml.safe_dump(settings | {"task": {"title": "So", "questions": questions}}))
    wide = [{"item": "a", "worker": "x", "tone": "glad", "topics": ["sky", "sea"]}]
    assert_each(problems(import_votes, first, [wide[0] | {"topics": "land"}]), ("'land'",))
    assert import_votes(first, wide).added == 2
    export_votes(first, tmp_path / "out.csv")
    assert import_votes(second, tmp_path / "out.csv").added == 2
    assert [each.votes[0].value for each in load_results(second)] == ["glad", ("sea", "sky")]


def test_crowd_kits_frames_are_taken_as_they_are(tmp_path):
    pandas = pytest.importorskip("pandas")
    votes = pandas.DataFrame({"task": [1, 1, 2], "worker": ["x", "y", "x"], "label": [0, 0, 1]})
    known = pandas.Series([0], pandas.Index([2], name="task"), name="true_label")
    assert aggregate(votes, controls=known).labels == ["0", "0"]
    items = pandas.DataFrame({"id": [1, 2], "text": ["It is.", "So is."], "share": [0.5, 1.5]})
    controls = pandas.DataFrame({"text": ["It was.", "So was."], "label": [0, 1]})
    campaign = init(tmp_path / "study", items=items, controls=controls).file
    assert import_votes(campaign, votes).added == 3
    assert load_campaign(campaign).column_types["share"] == "float"
