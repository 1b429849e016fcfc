"""The settings last taken in, and those of them that an edit may not change."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from mturk_pipeline.campaign.keys import explain
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.documents.components import read_components
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.images import relative
from mturk_pipeline.questions.base import Question
from mturk_pipeline.store import hits, votes
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import CampaignRow, HitState

START_AFRESH = "Undo the change or, to start afresh, 'stop' the campaign and then change 'name'."


def as_stored(campaign: Campaign) -> dict[str, object]:
    """Moving the folder changes none of it. The database's address may hold a password."""
    settings = campaign.model_dump(mode="json", exclude={"file", "database"}, exclude_unset=True)
    for key, value in settings.items():
        if value and isinstance(path := getattr(campaign, key), Path):
            settings[key] = relative(path, campaign.file.parent)
    return settings


def stored_campaign(row: CampaignRow, file: Path, database: str) -> Campaign:
    """Release 1.0.0 stored no paths. Nothing that works from stored settings opens them."""
    settings = {"items": "items.csv", "controls": "controls.csv", **row.settings}
    try:
        campaign = Campaign.model_validate(settings | {"file": file, "database": database})
    except ValidationError as error:  # a question type's package may have gone or changed
        cause = explain(error.errors()[0]).message
        raise PipelineError(
            f"{file}: the stored settings of '{row.name}' cannot be read, so install the packages "
            f"that it was run with. The fault is: {cause}"
        ) from error
    paths = {key: file.parent / path for key, path in campaign if isinstance(path, Path)}
    return campaign.model_copy(update=paths)


def check_locked(session: CampaignSession, campaign: Campaign) -> None:
    """Refuse settings under which stored votes or published HITs would mean something else."""
    if not session.campaign.settings:
        return
    before = stored_campaign(session.campaign, campaign.file, campaign.database)
    changes = [*_changes_to_questions(before, campaign), *_changes_to_splitting(before, campaign)]
    changes += _renamed_components(session.campaign, campaign)
    # An endpoint may move. Whether it is still the same marketplace is checked by asking it.
    old, new = (
        "an endpoint URL" if "://" in c.marketplace else c.marketplace for c in (before, campaign)
    )
    if old == new and not changes:
        return
    has_hits = hits.count(session, *(each for each in HitState if each != HitState.REFUSED))
    if old != new and has_hits:
        changes.append(f"'marketplace' was {old} and is now {new}")
    if changes and (has_hits or votes.any_stored(session)):
        cause = "so the votes and HITs already stored would mean something else"
        raise InputError([f"{campaign.file}: {each}, {cause}. {START_AFRESH}" for each in changes])


def _changes_to_splitting(before: Campaign, now: Campaign) -> Iterator[str]:
    """An item of a document is known by all that workers see, so these would make each one new."""
    old, new = (
        {
            **{f"splitting.{k}": value for k, value in each.splitting if k != "skip_sections"},
            "identifiers_ok": each.identifiers_ok,
            "task.show": sorted(each.task.shown_columns),
        }
        for each in (before, now)
    )
    for key in old if before.documents and now.documents else ():
        if old[key] != new[key]:
            yield f"'{key}' was {old[key]} and is now {new[key]}"


def _renamed_components(row: CampaignRow, now: Campaign) -> Iterator[str]:
    """Workers see the name, so under another one each of its items would be bought again."""
    if not (row.documents and now.components):
        return
    old, new = row.documents["components"], read_components(now.components)
    gone = {frozenset(map(str.casefold, old[name])): name for name in old if name not in new}
    for name in (name for name in new if name not in old):
        if was := gone.get(frozenset(map(str.casefold, new[name]))):
            yield f"the component '{was}' is now named '{name}'"


def _changes_to_questions(before: Campaign, now: Campaign) -> Iterator[str]:
    """Questions may be added, and so may labels."""
    current = {question.name: question for question in now.questions}
    for old in before.questions:
        new = current.get(old.name)
        if now.task.questions and new is None:
            yield f"the question '{old.name}' is gone (an added question needs a name of its own)"
        elif (
            new is None
            or new.type != old.type
            or before.task.is_comparison != now.task.is_comparison
        ):
            key = f"the type of '{old.name}'" if now.task.questions else "'task.type'"
            was, became = (_types(each, old.name) for each in (before, now))
            yield f"{key} was {was} and is now {became}"
        else:
            yield from _changes_to_keys(old, new, f"{old.name}." if now.task.questions else "task.")


def _types(campaign: Campaign, name: str) -> str:
    is_meant = (
        each for each in campaign.questions if each.name == name or not campaign.task.questions
    )
    return ", ".join(sorted(each.type for each in is_meant))


def _changes_to_keys(old: Question, new: Question, prefix: str) -> Iterator[str]:
    if old.cant_tell and not new.cant_tell:
        yield f"'{prefix}cant_tell' was true and is now false"
    for key, was in old.locked().items():
        became = new.locked()[key]
        if isinstance(was, set) and isinstance(became, set):
            if not was <= became:
                yield f"'{prefix}{key}' was {sorted(was)} and is now {sorted(became)}"
        elif was != became:
            yield f"'{prefix}{key}' was {was} and is now {became}"
