"""One screen for deciding disputed items, for the audit, and for labelling controls."""

import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, cast, get_args

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from mturk_pipeline import api
from mturk_pipeline.console.expert_links import end_links, links_of
from mturk_pipeline.console.visits import CAMPAIGN, Page, Visit, address, go
from mturk_pipeline.errors import PipelineError

# Reviewers are given different items, unless one has had theirs for this long.
LOOKING_SECONDS = 300
MOST_SKIPPED = 100
# Each action, and what the page says after it.
DONE = {
    "decide": "Decided.",
    "audit": "Answered.",
    "drop": "Dropped.",
    "more": "Asked for more votes.",
    "control": "Added to the controls.",
    "example": "Added to the examples. It still needs your decision.",
    "undo": "Undone.",
    "remove-control": "It is an item again.",
}
_USUAL_ACTION = {"disputed": "decide", "audit": "audit", "unposted": "control"}
_UNDONE_BY = {
    **dict.fromkeys(("decide", "audit", "drop", "more"), "undo"),
    "control": "remove-control",
}
_OF_EXPERTS = {"disputed": {"decide", "drop", "more", "undo"}, "audit": {"audit", "undo"}}


def review(visit: Visit) -> Response:
    source, queue = visit.campaign.source, _queue(visit)
    detail: api.ItemDetail | None
    if visit.text("item"):
        detail = api.item_detail(source, visit.item_id("item"), task=visit.text("task") or None)
    else:
        detail = _next(visit, queue)
    for other in detail.others if detail else ():
        visit.campaign.pictured.add(other.item.id)
    return visit.page(
        "review.html",
        detail=detail,
        queue=queue,
        action=_action(visit),
        is_blind=queue != "disputed" or visit.text("votes") == "hidden",
        kept=_kept(visit),
        links=links_of(visit.campaign),
        status=api.overview(source).status,
    )


def act(visit: Visit) -> Response:
    item, question, action = visit.item_id("item"), visit.text("question"), _action(visit)
    seen = visit.whole_number("seen")
    if action == "more":
        _confirm_if_all_have_voted(visit, item, question)
    _call(visit, action)(visit.campaign.file, item, task=question, by=visit.visitor.name, seen=seen)
    if visit.text("stay"):
        return go(say=DONE[action])
    following = address(f"{visit.campaign.url}/review", **_after(visit, action, item, question))
    return go(following, DONE[action])


def invite_expert(visit: Visit) -> Response:
    if not (name := visit.text("name").strip()) or _queue(visit) not in _OF_EXPERTS:
        raise PipelineError("Give the expert's name, which is recorded with each of their answers.")
    token = visit.access.admit_expert(name[:100], visit.campaign, _queue(visit))
    page = f"{str(visit.request.base_url).rstrip('/')}{visit.campaign.url}/review"
    return JSONResponse({"link": address(page, queue=_queue(visit), token=token)})


def end_experts_links(visit: Visit) -> Response:
    visit.confirm("End every expert's link to this campaign? Their answers stay.")
    end_links(visit.campaign)
    return go(say="The links have ended.")


def _queue(visit: Visit) -> api.Queue:
    # A second link replaces the cookie of the first, whose page may still be open.
    if visit.visitor.queue and visit.text("queue") not in {"", visit.visitor.queue}:
        raise HTTPException(403, "Open your link for this queue again.")
    queue = visit.visitor.queue or visit.text("queue") or "disputed"
    if queue not in get_args(api.Queue):
        raise HTTPException(404, "There is no such queue.")
    return cast(api.Queue, queue)


def _action(visit: Visit) -> str:
    queue = _queue(visit)
    action = visit.text("action") or _USUAL_ACTION[queue]
    if action not in (DONE if visit.visitor.is_owner else _OF_EXPERTS[queue]):
        raise HTTPException(403, "Your link does not allow that.")
    return action


def _call(visit: Visit, action: str) -> Callable[..., None]:
    # A button's own answer comes after the field's.
    answer = (visit.texts("answer") or [""])[-1]
    if action in {"decide", "audit", "control", "example"} and not answer.strip():
        raise PipelineError("Give an answer first.")
    calls: dict[str, Callable[..., None]] = {
        "decide": partial(api.decide_item, answer=answer),
        "audit": partial(api.audit_item, answer=answer),
        "drop": api.drop_item,
        "more": api.ask_for_votes,
        "control": partial(api.make_control, answer=answer),
        "example": partial(api.make_example, answer=answer, why=visit.text("why")),
        "undo": partial(api.undo, audit=_queue(visit) == "audit"),
        "remove-control": api.remove_control,
    }
    return calls[action]


def _confirm_if_all_have_voted(visit: Visit, item: str, question: str) -> None:
    """The item leaves the queue until the votes come. Only comparisons can be bought again."""
    source = visit.campaign.source
    detail = api.item_detail(source, item, task=question or None)
    voters = {each.worker for each in detail.votes if not each.is_model}
    if not detail.summary.question.compares and len(voters) >= api.overview(source).status.workers:
        visit.confirm("Every worker so far has voted on this item. Let it wait for new ones?")


def _kept(visit: Visit) -> dict[str, Any]:
    """The choices that go with a reviewer from one item to the next."""
    chosen = {name: visit.text(name) for name in ("votes", "only")}
    return {"queue": _queue(visit), **chosen, "skip": visit.texts("skip")[-MOST_SKIPPED:]}


def _after(visit: Visit, action: str, item: str, question: str) -> dict[str, Any]:
    """The query of the page that follows an action."""
    query = _kept(visit)
    if action == "remove-control":
        question = next(iter(_control_questions(visit)), question)
    if action not in _UNDONE_BY:
        return query | {"item": item, "task": question}
    history = api.item_detail(visit.campaign.file, item, task=question).history
    # The event that followed what they saw is their own, whatever has happened since.
    seen = visit.whole_number("seen")
    own = min((each.version for each in history if each.version > seen), default=0)
    query |= {"undo": _UNDONE_BY[action], "last": item, "last_question": question, "last_seen": own}
    following = dict(pairwise(_control_questions(visit))).get(question)
    if action == "control" and following:
        query |= {"item": item, "task": following, "action": action}
    return query


def _next(visit: Visit, queue: api.Queue) -> api.ItemDetail | None:
    looking_at, now, name = visit.campaign.looking_at, time.monotonic(), visit.visitor.name
    taken = [
        item
        for reviewer, (item, since) in [*looking_at.items()]
        if reviewer != name and now - since < LOOKING_SECONDS
    ]
    task, skipped = visit.text("only") or None, _kept(visit)["skip"]
    first = partial(api.next_to_review, visit.campaign.source, queue, task=task)
    found = first(skip=[*skipped, *taken])
    if taken and not found:
        found = first(skip=skipped)
    if found:
        looking_at[name] = (found.summary.item.id, now)
        visit.campaign.queued.add((queue, found.summary.item.id))
    return found


def _control_questions(visit: Visit) -> list[str]:
    """A new control is asked each of these in turn, since no queue will show it again."""
    questions = api.settings_of(visit.campaign.file).task.questions
    return [each.name for each in questions if each.has_consensus]


ROUTES = [
    Page("GET", f"{CAMPAIGN}/review", review, for_experts=True),
    Page("POST", f"{CAMPAIGN}/review", act, for_experts=True),
    Page("POST", f"{CAMPAIGN}/experts", invite_expert),
    Page("POST", f"{CAMPAIGN}/experts/end", end_experts_links),
]
