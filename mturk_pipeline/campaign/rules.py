"""Check the rules of a campaign that involve several keys, or more than a key's type."""

import re
from collections.abc import Iterator

from pydantic import ValidationError

from mturk_pipeline.campaign.models import broken_model_rules
from mturk_pipeline.campaign.settings import MARKETPLACES, QUESTION_KEYS, Campaign, TaskSettings
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.languages import find_language
from mturk_pipeline.messages import listing, nearest, quote
from mturk_pipeline.network import is_web_address, plain_http_problem
from mturk_pipeline.sections import Broken

# Workers rank this many items at a time.
TRIPLE = 3
# A question's name is also that of a column in exports and controls, and of a form's field.
TAKEN_NAMES = {"id", "text", "context", "component", "document", "image", "split", "expert"}
TAKEN_NAMES |= {"confidence", "seconds"}


def broken_rules(campaign: Campaign) -> Iterator[Broken]:
    try:
        faults = [*_task(campaign.task), *_questions(campaign.task)]
    except ValidationError as error:  # a type may ask more of `labels` than `task` does
        for fault in error.errors():
            key = f"task.{fault['loc'][0]}" if fault["loc"] else "task"
            yield f"{key} task.type", f"in {key}: {fault['msg']}. Correct it."
        return
    yield from faults
    if not faults:
        yield from _examples(campaign.task)
        yield from broken_model_rules(campaign.models, campaign.questions)
    yield from _documents(campaign)
    yield from _language(campaign)
    yield from _hit(campaign)
    yield from _policy(campaign)
    yield from _method(campaign)
    yield from _workers(campaign)
    yield from _addresses(campaign)
    yield from _prolific(campaign)


def _language(campaign: Campaign) -> Iterator[Broken]:
    try:
        find_language(campaign.task.language, campaign.file.parent)
    except PipelineError as error:
        yield "task.language", str(error)


def _task(task: TaskSettings) -> Iterator[Broken]:
    if task.is_comparison and not 2 <= len(set(task.paradigms)) == len(task.paradigms):
        yield "task.paradigms", "task.paradigms must name two or three, each once."
    if task.is_comparison and task.cant_tell:
        yield "task.cant_tell task.type", "task.cant_tell does not work in a comparison. Remove it."
    for name, cause in task.scale.faults():
        yield f"task.{name} task.scale", f"task.{name} {cause}"
    if not task.questions:
        return
    for key in (key for key in QUESTION_KEYS if key in task.model_fields_set):
        yield f"task.{key}", f"task.{key} belongs to one of task.questions. Move it there."
    if not any(question.required for question in task.questions):
        yield "task.questions", "every question is optional. Make one required."
    seen = set()
    for index, question in enumerate(task.questions):
        key, name = f"task.questions.{index}", header_key(question.name)
        if name in seen or name in TAKEN_NAMES:
            cause = f"the name {quote(question.name)} is taken. Give the question another."
            yield f"{key}.name {key}", cause
        if question.compares and len(task.questions) > 1:
            yield key, f"a {question.type} question fills a whole HIT. Ask it on its own."
        seen.add(name)


def _questions(task: TaskSettings) -> Iterator[Broken]:
    rests_on = "task.type task.paradigms task.questions"
    for index, question in enumerate(task.asked):
        above = f"task.questions.{index}" if task.questions else "task"
        prefix = f"in the question {quote(question.name)}, " if task.questions else "task."
        for name, cause in question.faults():
            keys = f"{above}.{name} {above}.{name.partition('.')[0]} {rests_on}"
            yield keys, f"{prefix}{name} {cause}"


def _examples(task: TaskSettings) -> Iterator[Broken]:
    if task.tutorial and not task.examples:
        yield "task.tutorial task.examples", "a tutorial needs task.examples. Add some."
    rests_on = "task.examples task.type task.labels task.scale task.questions"
    names = [question.name for question in task.asked]
    for index, example in enumerate(task.examples):
        key, name = f"task.examples.{index}", f"example {index + 1}"
        keys = f"{key}.{'answers' if example.answers else 'label'} {key} {rests_on}"
        if not example.text and not example.image:
            yield f"{key} task.examples", f"{name} shows nothing. Give it a text or an image."
        if not example.label and not example.answers:
            yield keys, f"{name} has no label. Give it its right answer."
        if unknown := sorted(example.answers.keys() - set(names)):
            yield keys, f"in {name}, {listing(unknown)} is no question. Use {listing(names)}."
        for question in task.asked:
            try:
                if typed := task.answer_of(example, question):
                    question.for_truths.read_cell(typed)
            except ValueError as error:
                yield keys, f"in {name}, {error}"


def _method(campaign: Campaign) -> Iterator[Broken]:
    try:
        campaign.method_for(campaign.questions[0])
    except PipelineError as error:
        yield "method task.type task.questions", f"in method: {error}"


def _documents(campaign: Campaign) -> Iterator[Broken]:
    if campaign.crowd_controls and not campaign.has_controls:
        yield "crowd_controls controls", "crowd_controls needs controls too. Name them."
    if not campaign.documents:
        for key in sorted({"components", "splitting"} & campaign.model_fields_set):
            cure = "Write `documents:` in place of `items:`, or remove it."
            yield f"{key} documents", f"{key} is for documents. {cure}"
        return
    if campaign.items != campaign.documents:
        yield "items documents", "there are both items and documents. Keep one."
    if isinstance(campaign.identifiers_ok, tuple):
        yield (
            "identifiers_ok",
            "documents are masked and not held, so identifiers_ok takes no ids. Remove it, or "
            "set it to true to turn masking off.",
        )


def _hit(campaign: Campaign) -> Iterator[Broken]:
    hit = campaign.hit
    shows_controls = campaign.has_controls or "controls" in hit.model_fields_set
    if shows_controls and hit.controls >= hit.items:
        yield (
            "hit.controls hit.items controls",
            f"hit.controls is {hit.controls:g} of {hit.items} places, which leaves none for items. "
            "Lower it, or raise hit.items.",
        )
    if hit.items != TRIPLE and any(question.compares for question in campaign.questions):
        yield (
            "hit.items task.type task.paradigms",
            f"hit.items is {hit.items}, but workers rank three at a time. Set it to 3.",
        )


def _policy(campaign: Campaign) -> Iterator[Broken]:
    policy = campaign.policy
    if policy.min_votes > policy.max_votes:
        yield (
            "policy.min_votes policy.max_votes",
            f"policy.min_votes is {policy.min_votes}, but max_votes is {policy.max_votes}. "
            "Lower the first or raise the second.",
        )
    if policy.name == "adaptive" and (
        campaign.task.is_comparison or any(each.is_numeric for each in campaign.questions)
    ):
        yield (
            "policy.name task.type",
            "the adaptive policy does not work for scores or ranks. Use `name: agreement`.",
        )
    for target in ("target_accuracy", "target_cost"):
        if getattr(policy, target) and policy.name != "adaptive":
            yield (
                f"policy.{target} policy.name",
                f"policy.{target} needs `name: adaptive`. Add that, or remove the target.",
            )
    if policy.target_cost and not all(q.classes for q in campaign.questions if q.required):
        yield (
            "policy.target_cost",
            "policy.target_cost works only for classes and pairs. Remove it, and let `budget` "
            "limit the cost.",
        )
    if policy.target_cost and policy.target_cost > campaign.budget:
        yield (
            "policy.target_cost budget",
            f"policy.target_cost is {policy.target_cost}, but the budget is {campaign.budget}. "
            "Lower the first or raise the second.",
        )


def _workers(campaign: Campaign) -> Iterator[Broken]:
    if campaign.workers.bonus and not (campaign.has_controls and campaign.hit.controls):
        yield (
            "workers.bonus controls hit.controls",
            "workers.bonus is earned on controls, and HITs have none. Add some, or remove it.",
        )
    for index, qualification in enumerate(campaign.workers.qualifications):
        comparator, given = qualification.comparator, len(qualification.values)
        if comparator in {"Exists", "DoesNotExist"}:
            fits, wanted = given == 0, "no values"
        elif comparator in {"In", "NotIn"}:
            fits, wanted = given > 0, "one value or more"
        else:
            fits, wanted = given == 1, "exactly one value"
        if not fits:
            keys = f"workers.qualifications.{index} workers.qualifications"
            yield keys, f"the comparator {comparator} takes {wanted}, not {given}."


def _prolific(campaign: Campaign) -> Iterator[Broken]:
    prolific = campaign.prolific
    if prolific is None:
        return
    if campaign.marketplace != "local":
        yield ("marketplace", "prolific recruits for `marketplace: local` only. Use that.")
    if campaign.fees:
        yield "fees", "with prolific, the fees are what Prolific charges. Remove fees."
    if campaign.workers.reject:
        yield ("workers.reject", "Prolific allows no rejection for missed controls. Remove it.")
    for name in ("approval_rate", "locales"):
        if getattr(campaign.workers, name):
            cure = "Ask for it under prolific.filters instead."
            yield (f"workers.{name}", f"only Prolific knows a participant's {name}. {cure}")
    if prolific.reward and prolific.reward < prolific.hits * campaign.hit.reward:
        yield (
            "prolific.reward prolific.hits hit.reward",
            f"prolific.reward is less than {prolific.hits} HITs at {campaign.hit.reward} each. "
            "Raise it, or leave it out.",
        )


def _addresses(campaign: Campaign) -> Iterator[Broken]:
    marketplace = campaign.marketplace
    if marketplace not in MARKETPLACES and not is_web_address(marketplace):
        yield (
            "marketplace",
            "marketplace must be local, sandbox, live or an http(s) URL with no password in it. "
            f"Did you mean {nearest(marketplace, MARKETPLACES)!r}?",
        )
    elif marketplace != "local":
        for name in ("listen", "public_url", "tls", "consent"):
            if getattr(campaign, name):
                cure = "Remove it, or use `marketplace: local`."
                yield name, f"{name} is only for the embedded marketplace. {cure}"
    if "invitations" in campaign.model_fields_set and (campaign.prolific or marketplace != "local"):
        cause = "invitations work only on `marketplace: local`, without prolific. Remove them."
        yield "invitations marketplace prolific", cause
    if campaign.listen is not None and not is_host_and_port(campaign.listen):
        yield "listen", "listen must be HOST:PORT, such as 0.0.0.0:8000."
    if campaign.public_url is not None and not is_web_address(campaign.public_url):
        yield ("public_url", "public_url must be a URL, such as https://label.example.org.")
    elif marketplace == "local":
        yield from _tls(campaign)
    if not re.match(r"sqlite:///(?!:memory:).|postgres(ql)?(\+\w+)?://", campaign.database):
        forms = "sqlite:///FILE.db or postgresql://USER:PASSWORD@HOST/NAME"
        yield "database", f"database must be {forms}."


def _tls(campaign: Campaign) -> Iterator[Broken]:
    host = (campaign.listen or "").rpartition(":")[0]
    if campaign.tls and not host:
        yield "tls", "tls needs a port. Add `listen`, such as 0.0.0.0:8443."
    if problem := plain_http_problem(host, campaign.public_url, has_certificate=bool(campaign.tls)):
        yield "public_url listen tls", problem


def is_host_and_port(text: str) -> bool:
    found = re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):([0-9]{1,5})", text)
    return bool(found and int(found[2]) < 2**16)
