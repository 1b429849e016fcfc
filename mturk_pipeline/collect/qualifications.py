"""Steer who gets a HIT. Qualifications are the only means that the protocol has."""

from collections import Counter
from collections.abc import Collection, Iterable
from enum import StrEnum
from itertools import islice

import numpy as np

from mturk_pipeline.campaign.pages import TUTORIAL_PASSED, Page
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.poll_context import PollContext
from mturk_pipeline.languages import phrase
from mturk_pipeline.mturk.failures import Unanswered
from mturk_pipeline.mturk.records import NewQualification
from mturk_pipeline.mturk.requirements import (
    APPROVAL_RATE,
    LOCALE,
    MAX_REQUIREMENTS,
    Requirement,
    none_of,
)
from mturk_pipeline.questions.compare import QUALIFICATION_VALUES
from mturk_pipeline.records import UNFINISHED
from mturk_pipeline.store import items, workers
from mturk_pipeline.store.tables import WorkerRow

TUTORIAL = "tutorial-"


class Purpose(StrEnum):
    """Stands for a qualification in stored requirements, until it is needed and made."""

    EXCLUDED = "excluded"
    NUMBER = "number"
    PROVEN = "proven"
    COMPARED_TYPE = "paradigm"


# Workers can see these, so none says anything about the quality of their work.
_WORDING = {
    Purpose.EXCLUDED: (
        phrase("Finished"),
        phrase("Given, unasked, when your part in this study is complete."),
    ),
    Purpose.NUMBER: (
        phrase("Participant"),
        phrase("Keeps you from being shown the same item twice."),
    ),
    Purpose.PROVEN: (
        phrase("Regular"),
        phrase("Given, unasked, to open further HITs to experienced workers."),
    ),
    Purpose.COMPARED_TYPE: (
        phrase("Group"),
        phrase("Request this to be given one version of the task at random."),
    ),
}


def requirements(
    campaign: Campaign, compared_type: str, *, proven_only: bool, kept_out: Collection[int]
) -> list[Requirement]:
    """A HIT's requirements. Workers to keep out beyond the protocol's limit are let in."""
    settings = campaign.workers
    found = [Requirement(Purpose.EXCLUDED, "DoesNotExist")]
    found += [Requirement(own.id, own.comparator, own.values) for own in settings.qualifications]
    if settings.approval_rate is not None:
        found.append(Requirement(APPROVAL_RATE, "GreaterThanOrEqualTo", [settings.approval_rate]))
    if settings.locales:
        found.append(Requirement(LOCALE, "In", locales=settings.locales))
    if compared_type:
        found.append(
            Requirement(Purpose.COMPARED_TYPE, "EqualTo", [QUALIFICATION_VALUES[compared_type]])
        )
    if campaign.task.tutorial:
        found.append(
            Requirement(
                TUTORIAL + (compared_type or campaign.task.type), "EqualTo", [TUTORIAL_PASSED]
            )
        )
    if proven_only:
        found.append(Requirement(Purpose.PROVEN, "Exists", hides_hit=True))
    return found + list(
        islice(none_of(Purpose.NUMBER, sorted(kept_out)), MAX_REQUIREMENTS - len(found))
    )


def ensure(context: PollContext, names: Iterable[str]) -> dict[str, str]:
    """Make our qualifications among these that do not exist yet. Returns all ids by purpose."""
    with context.store.reading() as session:
        ids, tag = session.campaign.qualifications, session.campaign.tag
    # The marketplace's own ids have no lower-case letters.
    for purpose in sorted({name for name in names if name.islower()} - ids.keys()):
        made = context.marketplace.create_qualification(_describe(context, purpose, tag))
        with context.store.writing() as session:
            ids = session.campaign.qualifications = {
                **session.campaign.qualifications,
                purpose: made,
            }
            for worker in workers.on_the_marketplace(session):
                worker.outdate()
    return ids


def update_tutorials(context: PollContext) -> None:
    """Give those who have yet to pass a tutorial the present instructions and examples."""
    with context.store.reading() as session:
        ids, tag = session.campaign.qualifications, session.campaign.tag
    for purpose in ids if context.campaign.task.tutorial else ():
        if purpose.startswith(TUTORIAL):
            context.marketplace.update_test(ids[purpose], _describe(context, purpose, tag))


def update_workers(context: PollContext) -> bool:
    """Send the qualifications of workers whose standing has changed. Returns whether all went."""
    with context.store.reading() as session:
        ids, stale = session.campaign.qualifications, workers.out_of_date(session)

    def send(worker: WorkerRow) -> None:
        for purpose, value in _values(worker).items():
            # A newcomer has nothing that could be taken away.
            if purpose in ids and (value is not None or worker.revision > 1):
                context.marketplace.set_qualification(ids[purpose], worker.name, value)

    outcomes = context.each("update workers", send, stale)
    sent = {w.id: w.revision for w, each in outcomes.items() if not isinstance(each, Unanswered)}
    if sent:
        with context.store.writing() as session:
            for worker in workers.out_of_date(session):
                worker.sent_revision = sent.get(worker.id, worker.sent_revision)
    return len(sent) == len(stale)


def assign_compared_types(context: PollContext) -> None:
    """Draw a question type for each worker who asks. It is stored first, so it never changes."""
    if not context.campaign.task.is_comparison:
        return
    qualification = ensure(context, [Purpose.COMPARED_TYPE])[Purpose.COMPARED_TYPE]
    requests = context.marketplace.qualification_requests(qualification)
    if not requests:
        return
    with context.store.writing() as session:
        crowd = workers.enrol(session, requests.values())
        sizes = Counter(worker.compared_type for worker in workers.all_workers(session))
        unfinished = [
            name
            for name in context.policies
            if items.any_in_state(session, *UNFINISHED, question=name)
        ] or list(context.policies)
        for worker in crowd.values():
            if not worker.compared_type:
                # At random among the smallest groups, which keeps them level.
                rng = np.random.default_rng([context.campaign.seed, worker.id])
                worker.compared_type = min(unfinished, key=lambda name: (sizes[name], rng.random()))
                worker.revision = worker.revision or 1
                sizes[worker.compared_type] += 1
    values = {
        each: QUALIFICATION_VALUES[crowd[name].compared_type or ""]
        for each, name in requests.items()
    }
    context.each(
        "admit workers", lambda r: context.marketplace.grant_request(r, values[r]), list(values)
    )


def _values(worker: WorkerRow) -> dict[str, int | None]:
    return {
        Purpose.EXCLUDED: 1 if worker.excluded else None,
        Purpose.NUMBER: worker.id,
        Purpose.PROVEN: 1 if worker.proven else None,
    }


def _describe(context: PollContext, purpose: str, tag: str) -> NewQualification:
    # The name never changes, so a repeat after a crash finds the first one.
    language = context.campaign.language
    if purpose.startswith(TUTORIAL):
        campaign, name = context.campaign, purpose.removeprefix(TUTORIAL)
        page = Page(campaign, campaign.forms.get(name, campaign.questions))
        number = f" {QUALIFICATION_VALUES[name]}" if campaign.task.is_comparison else ""
        return NewQualification(
            name=language.gettext("Tutorial") + f"{number} ({tag})",
            description=language.gettext(
                "A few examples to read before you begin: %(title)s", title=campaign.task.title
            ),
            test=page.tutorial(context.image_url),
        )
    name, description = map(language.say, _WORDING[Purpose(purpose)])
    # Two purposes under one name would be taken for one qualification.
    if [language.say(each) for each, _ in _WORDING.values()].count(name) > 1:
        name = f"{name}, {purpose}"
    # A worker without a number would fail "not in", so newcomers get 0 for the asking.
    granted = 0 if purpose == Purpose.NUMBER else None
    return NewQualification(name=f"{name} ({tag})", description=description, granted_value=granted)
