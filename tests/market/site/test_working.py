import json
import re
from urllib.parse import parse_qs, urlsplit

from mturk_pipeline.market.requirements import ADULT, LOCALE, MASTERS, NUMBER_APPROVED
from tests.market.parties import FORM, external_question, found, frame_of, html_question, need


def parameters(page):
    return {name: value for name, (value,) in parse_qs(urlsplit(frame_of(page)).query).items()}


def test_the_frame_gets_amazons_parameters(world):
    hit_id, ada = (
        world.publish(Question=external_question("https://x.example/?a=1")),
        world.worker(),
    )
    preview = ada.get(world.group_link(world.hit(hit_id)["HITGroupId"]))
    assert parameters(preview) == {
        "a": "1",
        "assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE",
        "hitId": hit_id,
    }
    assert ada.get(f"/projects/{world.hit(hit_id)['HITGroupId']}/tasks").text == preview.text
    assert ada.submit("ASSIGNMENT_ID_NOT_AVAILABLE").status_code == 400
    held = ada.accept(hit=hit_id)
    assert parameters(ada.get(f"/assignments/{held}")) == {
        "a": "1",
        "assignmentId": held,
        "hitId": hit_id,
        "workerId": ada.id,
        "turkSubmitTo": world.server.url,
    }


def test_only_the_holder_submits_and_only_once(world):
    hit_id, ada, bo = world.publish(), world.worker(), world.worker()
    held = ada.accept()
    form = {"assignmentId": held, "label": "forged"}
    assert world.visitor().post("/mturk/externalSubmit", data=form).status_code == 403
    ada.client.post("/mturk/externalSubmit", data=form, headers={"Origin": "https://x.example"})
    assert bo.submit(held).status_code == bo.return_hit(held).status_code == 404
    assert bo.post(f"/assignments/{held}/submit", answer="[]").status_code == 404
    assert world.hit(hit_id)["NumberOfAssignmentsPending"] == 1
    assert ada.submit(held, label="first").is_success
    assert ada.submit(held, label="second").status_code == ada.return_hit(held).status_code == 409
    assert "first" in world.assignment(held)["Answer"]


def test_a_link_on_another_site_submits_nothing_even_over_plain_http(world):
    hit_id, ada = world.publish(), world.worker()
    link = f"/mturk/externalSubmit?assignmentId={ada.accept()}&label=forged"
    for over_tls in ({"Sec-Fetch-Site": "cross-site"}, {}):
        page = ada.get(link, headers={"Accept": "text/html,*/*;q=0.8", **over_tls})
        assert "has not been submitted" in page.text
    assert world.hit(hit_id)["NumberOfAssignmentsPending"] == 1


def test_answers_come_by_query_by_multipart_and_by_relay(any_world):
    world = any_world
    for _ in range(3):
        world.publish()
    ada = world.worker()
    by_query, by_multipart, by_relay = ada.accept(), ada.accept(), ada.accept()
    ada.get("/mturk/externalSubmit", params={"assignmentId": by_query, "label": "é"})
    path = f"/mturk/externalSubmit?assignmentId={by_multipart}"
    assert ada.client.post(path, files={"scan": ("a.txt", b"x")}).status_code == 400
    ada.client.post(path, files={"label": (None, "é")})
    for unreadable in ("", "{", "[1]", '[["a", 1]]'):
        assert ada.post(f"/assignments/{by_relay}/submit", answer=unreadable).status_code == 400
    ada.post(f"/assignments/{by_relay}/submit", answer=r'[["label","é"],["x","\u0000\ud83d"]]')
    for each in (by_query, by_multipart, by_relay):
        assert "<FreeText>&#233;</FreeText>" in world.assignment(each)["Answer"]


def test_a_question_form_is_checked_before_it_is_submitted(world):
    world.publish(Question=FORM)
    ada = world.worker()
    held = ada.accept()
    again = ada.post(f"/assignments/{held}/submit")
    assert again.status_code == 400
    world.publish(Question=FORM)
    following = ada.answer_form(again, "Blue", next="yes")
    assert 'type="radio"' in following.text
    assert following.text.count(" checked") == 1  # Only "Go straight to the next HIT".
    assert "<SelectionIdentifier>blue<" in world.assignment(held)["Answer"]


def test_a_worker_holds_only_a_few_hits(world):
    for _ in range(6):
        world.publish()
    ada = world.worker()
    held = [ada.accept() for _ in range(5)]
    assert ada.post("/accept").status_code == 409
    assert ada.get("/").text.count('class="resume') == 5
    ada.return_hit(held[0])
    assert ada.accept()


def test_a_worker_sees_no_hidden_field_and_no_other_workers_answer(world):
    world.publish(MaxAssignments=2, RequesterAnnotation="secret note")
    ada, bo = world.worker(name="secret name"), world.worker()
    theirs = ada.accept()
    ada.submit(theirs, label="secret answer")
    world.mturk.approve_assignment(AssignmentId=theirs, RequesterFeedback="secret feedback")
    preview = bo.get(found(r'class="preview[^>]*href="(.*?)"', bo.get("/")))
    own = bo.get(f"/assignments/{bo.accept()}")
    paths = ("/", "/earnings", "/messages", "/account", frame_of(own), f"/assignments/{theirs}")
    for page in (preview, own, *map(bo.get, paths)):
        assert "secret" not in page.text
        assert ada.id not in page.text
    assert bo.get(f"/assignments/{theirs}").status_code == 404


def test_guards_decide_what_an_unqualified_worker_sees(world):
    type_id, ada = world.qualification(), world.worker()
    seen = {}
    for guard in ("Accept", "PreviewAndAccept", "DiscoverPreviewAndAccept"):
        hit_id = world.publish(
            Title=f"<{guard}>",
            Question=html_question("<p>Hidden</p>"),
            QualificationRequirements=[need(type_id, guard=guard)],
        )
        preview = ada.get(world.group_link(world.hit(hit_id)["HITTypeId"]))
        seen[guard] = (f"&lt;{guard}&gt;" in ada.get("/").text, "<iframe" in preview.text)
        assert ada.accept(hit=hit_id) is None
        assert ada.get(f"/frame/{hit_id}/guess").status_code == 404
    assert list(seen.values()) == [(True, True), (True, False), (False, False)]


def test_browsing_shows_a_batch_once_and_pages_through_many(world):
    type_id, ada = world.qualification(AutoGranted=True), world.worker()
    for n in range(30):
        world.publish(QualificationRequirements=[need(type_id, "NotIn", n)])
    page = ada.get("/").text
    assert (page.count('class="batch"'), "29 HITs" in page) == (1, True)
    for n in range(25):
        world.publish(Title=f"Survey {n}")
    first = ada.get("/")
    second = ada.get("/" + found(r'class="more" href="(.*?)"', first))
    assert [each.text.count('class="batch"') for each in (first, second)] == [20, 6]


def test_the_page_that_relays_an_answer_loads_nothing_more(world):
    form = {"assignmentId": "3A", "label": "</script>'"}
    page = world.visitor().post("/mturk/externalSubmit", data=form, headers={"Origin": "null"})
    assert json.loads(found("data-answer='(.*?)'", page))["fields"] == [*map(list, form.items())]
    assert ("src=" in page.text, "href=" in page.text) == (False, False)


def test_accepting_twice_from_one_form_takes_one_hit(any_world):
    world = any_world
    hit_id, _ = world.publish(), world.publish()
    ada = world.worker()
    batch = found(r'name="batch" value="(\w+)"', ada.get("/"))
    held = ada.accept(batch=batch, hit=hit_id)
    assert ada.accept(batch=batch) == ada.accept(hit=hit_id) == held


def test_an_answer_may_be_sent_again_but_not_changed(world):
    world.publish()
    ada = world.worker()
    path = f"/assignments/{ada.accept()}/submit"
    sent = [ada.post(path, answer=json.dumps([["label", label]])) for label in "aab"]
    assert [reply.status_code for reply in sent] == [200, 200, 409]


def test_a_qualification_that_only_keeps_records_is_neither_shown_nor_requestable(world):
    finished, regular, group = map(world.qualification, ("Finished", "Regular", "Group"))
    number = world.qualification("Participant", AutoGranted=True, AutoGrantedValue=0)
    world.publish(
        QualificationRequirements=[
            need(finished, "DoesNotExist"),
            need(number, "NotIn", 4),
            need(group, "EqualTo", 1),
        ]
    )
    world.publish(QualificationRequirements=[need(regular, guard="DiscoverPreviewAndAccept")])
    ada = world.worker()
    world.mturk.associate_qualification_with_worker(
        QualificationTypeId=finished, WorkerId=ada.id, SendNotification=False
    )
    assert re.findall(r'href="/qualifications/(\w+)', ada.get("/qualifications").text) == [group]
    assert "kept these HITs for other workers" in ada.get("/").text
    assert "Finished" not in ada.get("/").text
    for path in (f"/qualifications/{each}" for each in (finished, regular, number)):
        assert (ada.get(path).status_code, ada.post(path).status_code) == (404, 409)


def test_each_unmet_requirement_says_what_it_asks_and_how_to_meet_it(world):
    world.publish(
        QualificationRequirements=[
            need(LOCALE, "In", {"Country": "US", "Subdivision": "CA"}, {"Country": "IN"}),
            need(ADULT, "EqualTo", 1),
            need(NUMBER_APPROVED, "GreaterThan", 50),
            need(MASTERS[0]),
        ]
    )
    reasons = found(r'class="barred">(.*?)</ul>', world.worker().get("/"))
    assert " ".join(re.sub("<.*?>", "", reasons.replace("<li>", " ")).split()) == (
        "Location must be one of US-CA, IN. Give yours on your account page. "
        "These HITs may show adult content. You can agree to see it on your account page. "
        "Number of HITs approved must be more than 50. Yours is 0. "
        "It rises as your work on other HITs is approved. "
        "Only for Masters, whom the site's operator names."
    )
