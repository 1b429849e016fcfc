"""The controls that were made of items, in a file of ours, so that the user's is never rewritten.

It has a line of JSON for each control.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from mturk_pipeline.campaign.controls import ControlFile
from mturk_pipeline.campaign.documents import DocumentFile
from mturk_pipeline.campaign.items import ItemFile
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.files.sources import MEGABYTE, open_source
from mturk_pipeline.messages import count_of, listing
from mturk_pipeline.records import Item, Value
from mturk_pipeline.sections import Section

MAX_BYTES = 100 * MEGABYTE


class AddedControl(Section):
    id: str
    # By question, as in a cell.
    answers: dict[str, str]
    # A document's item gets another id when the sentences around it change, so these are kept.
    text: str = ""
    context: str = ""
    component: str = ""
    columns: dict[str, str] = {}  # noqa: RUF012 - pydantic copies it

    @classmethod
    def of(cls, item: Item, answers: dict[str, str], campaign: Campaign) -> "AddedControl":
        shown = {"context": item.context, "component": item.component, "columns": item.columns}
        further = shown if campaign.documents else {}
        return cls.model_validate({"id": item.id, "answers": answers, "text": item.text, **further})


def read_added(path: Path) -> dict[str, AddedControl]:
    """By id."""
    source, found = open_source(path, MAX_BYTES), {}
    with source.open_text() as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    control = AddedControl.model_validate_json(line)
                    found[control.id] = control
            except ValidationError:
                raise source.refusal(
                    f"line {number} is not a control with an id and answers. Correct or delete it."
                ) from None
    return found


def as_lines(controls: Iterable[AddedControl]) -> str:
    return "".join(f"{each.model_dump_json(exclude_defaults=True)}\n" for each in controls)


def add_to(controls: ControlFile, campaign: Campaign, items: ItemFile) -> None:
    """Where the user's own file answers the same question about a control, that answer stands."""
    assert campaign.added_controls
    added, unused = read_added(campaign.added_controls), []
    own = {each.id for each in controls.items}
    current = {each.id: each for each in items.items if each.id in added}
    for name, line in added.items():
        item = current.get(name)
        if item is None and isinstance(items, DocumentFile):
            kept = Item(name, line.text, line.context, line.component, columns=line.columns)
            item = replace(items.maker.shown(kept), id=name)
        if item is None or not (truths := _truths(line, item, campaign)):
            unused.append(name)
            continue
        for question, truth in truths.items():
            controls.truths.setdefault(question, {}).setdefault(name, truth)
        if name not in own:
            controls.items.append(replace(item, truth=next(iter(truths.values()))))
            controls.other_places[name] = items.place(item)
    if unused:
        controls.notes.append(
            f"{campaign.added_controls}: left out {count_of(len(unused), 'control')} whose item "
            f"is gone, or whose answer no longer fits the questions: {listing(unused)}."
        )


def _truths(line: AddedControl, item: Item, campaign: Campaign) -> dict[str, Value]:
    truths = {}
    for question in (each for each in campaign.questions if each.name in line.answers):
        try:
            truth = question.for_truths.read_cell(line.answers[question.name])
            question.for_truths.check_fit(truth, item)
        except ValueError:
            continue
        truths[question.name] = truth
    return truths
