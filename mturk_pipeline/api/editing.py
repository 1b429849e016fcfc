"""Edit a campaign's own files. An edit that the campaign would refuse leaves them as they were."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from mturk_pipeline.api.browsing import read_answer
from mturk_pipeline.api.deciding import author, changing
from mturk_pipeline.api.opening import CampaignSource, find, opened, writing
from mturk_pipeline.campaign.added_controls import AddedControl, as_lines, read_added
from mturk_pipeline.campaign.examples import as_shown
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.items import read_item_file
from mturk_pipeline.campaign.loading import campaign_file, load_campaign
from mturk_pipeline.campaign.rewriting import with_settings
from mturk_pipeline.campaign.settings import Campaign as Campaign, Example
from mturk_pipeline.collect.intake import take_in
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.images import is_url
from mturk_pipeline.files.writing import write_text
from mturk_pipeline.records import Item, Value
from mturk_pipeline.store import events

# After the name of the campaign's file, since a folder may hold several campaigns.
ADDED_SUFFIX = "-controls.jsonl"

_EDITING = threading.RLock()


def settings_of(campaign: CampaignSource) -> Campaign:
    """As the file has them or, if that is broken, as they were last taken in."""
    return find(campaign).campaign


def try_settings(file: str | Path, changes: Mapping[str, Any]) -> Campaign:
    """The campaign as `change_settings` would make it, for `check` or `preview`."""
    file = campaign_file(file).absolute()
    return _loaded(file, with_settings(file, changes))


def change_settings(file: str | Path, changes: Mapping[str, Any]) -> None:
    """Set keys such as `hit.reward`, keeping the file's comments. None gives a key its default.

    A key that ends in `+` adds its value to a list.
    """
    file = campaign_file(file).absolute()
    if fixed := sorted({"name", "database"} & changes.keys()):
        raise PipelineError(f"Another '{fixed[0]}' makes another campaign. Edit {file} for that.")
    with _EDITING:
        text = with_settings(file, changes)
        changed = _loaded(file, text)
        moves_columns = any(key.startswith("columns") for key in changes)
        if moves_columns and changed.added_controls and not changed.documents:
            with _added_as(changed, _under_new_ids(settings_of(file), changed)):
                _require_usable(changed)
        else:
            _require_usable(changed)
        write_text(text, file)


def store_items(campaign: CampaignSource) -> None:
    """Take the files into the database now. Until that is done, every call reads them anew."""
    with writing(campaign, or_new=True):
        pass


def make_control(
    file: str | Path,
    item: str,
    answer: str,
    *,
    task: str | None = None,
    by: str = "",
    seen: int | None = None,
) -> None:
    """Make an item a control. It goes into `added_controls`, and no file of yours is rewritten."""
    with _EDITING:
        with changing(load_campaign(file), item, task, seen) as change:
            campaign, question, record = change.campaign, change.question, change.row.record()
            added = _added_controls(campaign)
            answers = dict(added[record.id].answers) if record.id in added else {}
            if not question.has_consensus:
                raise change.refusal("cannot be a control: free text has no right answer.")
            if change.row.item.twin_of:
                raise change.refusal("is a twin. Make a control of its original.")
            if change.row.truth is not None and question.name not in answers:
                raise change.refusal("is a control already. Decide it to correct its answer.")
            if _is_example(record, campaign):
                raise change.refusal("is an example, so every worker knows its answer.")
        value = read_answer(question.for_truths, answer, record)
        # A comparison's questions share their controls.
        for each in campaign.questions if campaign.task.is_comparison else [question]:
            answers[each.name] = question.for_truths.as_field(value)
        _save_controls(campaign, added | {record.id: AddedControl.of(record, answers, campaign)})
        _record(file, "made a control", record.id, by, question.name, value)


def remove_control(
    file: str | Path, item: str, *, task: str | None = None, by: str = "", seen: int | None = None
) -> None:
    """Take back `make_control`, for every question. It is an item again."""
    with _EDITING:
        with changing(load_campaign(file), item, task, seen) as change:
            added, name = _added_controls(change.campaign), change.row.name
            if not added.pop(name, None):
                raise change.refusal("was not made a control here. Look in the controls' file.")
        _save_controls(change.campaign, added)
        _record(file, "control undone", name, by)


def make_example(
    file: str | Path,
    item: str,
    answer: str,
    why: str = "",
    *,
    task: str | None = None,
    by: str = "",
    seen: int | None = None,
) -> None:
    """Show an item and its answer with the instructions. Open HITs are replaced by ones with it."""
    with _EDITING:
        with changing(load_campaign(file), item, task, seen) as change:
            campaign, question, record = change.campaign, change.question, change.row.record()
            if change.row.item.hold or change.row.item.is_control:
                raise change.refusal("is held or is a control, so workers must not be shown it.")
            if question.columns:
                raise change.refusal("cannot be an example, which has one text and no columns.")
            if _is_example(record, campaign):
                raise change.refusal("is an example already. Change it in the campaign's file.")
        value = read_answer(question.for_truths, answer, record)
        typed = question.for_truths.as_field(value)
        example = Example(
            text=record.text,
            component=record.component,
            image="|".join(record.images),
            label="" if campaign.task.questions else typed,
            answers={question.name: typed} if campaign.task.questions else {},
            why=why.strip(),
        )
        if kinds := as_shown(Example(why=why), campaign).identifiers:
            raise PipelineError(
                f"The reason seems to hold {' and '.join(kinds)}, and every worker would see it. "
                "Reword it."
            )
        # The item is not held, so whatever else looks like an identifier has been cleared.
        is_cleared = bool(as_shown(example, campaign).identifiers)
        example = example.model_copy(update={"identifiers_ok": is_cleared})
        change_settings(file, {"task.examples+": example.model_dump(exclude_defaults=True)})
        _record(file, "made an example", record.id, by, question.name, value)


def require_own_images(campaign: CampaignSource) -> None:
    """Refuse a campaign that shows an image from outside its folder."""
    campaign = load_campaign(campaign)
    inputs = read_inputs(campaign)
    frames = {frame for each in campaign.task.examples for frame in each.image.split("|")}
    frames |= {
        frame for file in (inputs.items, inputs.controls) for item in file for frame in item.images
    }
    for frame in frames:
        if not (is_url(frame) or is_inside(campaign.file.parent / frame, campaign)):
            raise PipelineError(
                f"The image {frame!r} is outside the campaign's folder. Put it in there."
            )


def is_inside(path: Path, campaign: Campaign) -> bool:
    return path.resolve().is_relative_to(campaign.file.parent.resolve())


def _loaded(file: Path, text: str) -> Campaign:
    """From a file beside the real one, since paths start at its folder."""
    with NamedTemporaryFile(dir=file.parent, prefix="unfinished-", suffix=".txt") as draft:
        Path(draft.name).write_text(text, encoding="utf-8")
        try:
            return load_campaign(draft.name).model_copy(update={"file": file})
        except PipelineError as error:
            raise PipelineError(str(error).replace(draft.name, file.name)) from None


def _require_usable(campaign: Campaign) -> None:
    if not find(campaign).stored:
        read_inputs(campaign)
        return
    with opened(campaign) as store:
        take_in(store, campaign)


def _is_example(item: Item, campaign: Campaign) -> bool:
    shown = (item.text, item.component, "|".join(item.images))
    return any((each.text, each.component, each.image) == shown for each in campaign.task.examples)


def _added_controls(campaign: Campaign) -> dict[str, AddedControl]:
    """A file that no key names yet is read too, so that it is not overwritten."""
    path = _path_of_added(campaign)
    return read_added(path) if path.exists() else {}


def _path_of_added(campaign: Campaign) -> Path:
    path = campaign.added_controls or campaign.file.with_name(f"{campaign.file.stem}{ADDED_SUFFIX}")
    if not is_inside(path, campaign):
        raise PipelineError(f"{path} is outside the campaign's folder. Move it in there.")
    return path


def _under_new_ids(before: Campaign, after: Campaign) -> dict[str, AddedControl]:
    """Other columns may give a row another id. Its control follows it, if its text is the same."""
    added = _added_controls(after)
    old, new = (
        read_item_file(each.items, each.columns, each.file.parent, each.task.asked_columns)
        for each in (before, after)
    )
    names = {old.rows[name]: name for name in added if name in old.rows}
    moved = {
        item.id: added.pop(name).model_copy(update={"id": item.id})
        for item in new.items
        if (name := names.get(new.rows.get(item.id, -1))) and added[name].text == item.text
    }
    return added | moved


def _save_controls(campaign: Campaign, controls: Mapping[str, AddedControl]) -> None:
    with _added_as(campaign, controls) as path:
        if controls and campaign.added_controls:
            _require_usable(campaign)
        else:
            change_settings(campaign.file, {"added_controls": path.name if controls else None})


@contextmanager
def _added_as(campaign: Campaign, controls: Mapping[str, AddedControl]) -> Iterator[Path]:
    """Write the added controls, and put the old ones back after a refusal."""
    path = _path_of_added(campaign)
    before = as_lines(_added_controls(campaign).values())
    write_text(as_lines(controls.values()), path)
    try:
        yield path
    except PipelineError:
        write_text(before, path)
        raise


def _record(
    file: str | Path,
    action: str,
    item: str,
    by: str,
    question: str = "",
    value: Value | None = None,
) -> None:
    with writing(file) as (store, _), store.writing() as session:
        events.add(session, action, item, author(by), question, value)
