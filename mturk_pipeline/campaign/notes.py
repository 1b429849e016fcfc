"""Warnings about a campaign's files, none of which stops it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from statistics import fmean, median

import numpy as np

from mturk_pipeline.campaign.controls import ControlFile
from mturk_pipeline.campaign.items import ItemFile
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.documents.items import TERM
from mturk_pipeline.messages import count_of, listing
from mturk_pipeline.questions.base import column
from mturk_pipeline.records import Item

# Workers can spot controls if a trait is this much commoner or rarer in them than in the items.
REVEALING_GAP = 0.5
REVEALING_LENGTH_RATIO = 3
ITEMS_COMPARED = 10_000
TRAITS: dict[str, Callable[[Item], object]] = {
    "a context": lambda item: item.context,
    "a component": lambda item: item.component,
    "a marked term": lambda item: item.columns.get(TERM),
    "a sentence": lambda item: item.text,
    "an image": lambda item: item.images,
    "several frames": lambda item: len(item.images) > 1,
}


def notes_on(
    campaign: Campaign, columns: Sequence[str], items: ItemFile, controls: ControlFile
) -> Iterator[str]:
    """`columns` are the further ones that workers see."""
    yield from _repeats(items, controls, columns)
    for number, example in enumerate(campaign.task.examples, 1):
        if example.identifiers:
            yield (
                f"Example {number} is not shown, as it seems to hold "
                f"{' and '.join(example.identifiers)}. Remove that or, if it identifies nobody, "
                "give the example `identifiers_ok: true`."
            )
    if lacking := campaign.language.untranslated():
        yield (
            f"Workers will see {count_of(len(lacking), 'text')} in English. "
            f"Fill in the empty msgstr lines of {campaign.task.language}.po."
        )
    if campaign.task.twins and not any(item.images for item in items.items):
        yield "task.twins has no effect, because no item has an image."
    if not any(question.has_consensus for question in campaign.questions):
        return
    if not controls.items:
        yield (
            "There are no controls, so no worker's accuracy can be measured. "
            "`controls` writes a sample of the items for you to label."
        )
        return
    step = len(items.items) // ITEMS_COMPARED + 1
    sample = list(islice(items.items, 0, None, step))
    yield from _recognisable_controls(sample, controls.items, columns)
    for question in () if campaign.task.is_comparison else campaign.questions:
        truths = set(controls.truths.get(question.name, {}).values())
        if absent := [label for label in question.classes if truths and label not in truths]:
            yield (
                f"No control has the label {listing(absent)}, so mistakes on it go unseen. "
                "Add some."
            )


def _repeats(items: ItemFile, controls: ItemFile, columns: Sequence[str]) -> Iterator[str]:
    def content(item: Item) -> int:
        cells = (column(item, name) for name in columns)
        return hash((item.text, item.context, item.component, item.images, *cells))

    def place(number: int) -> str:
        if number < len(items.items):
            return items.place(items.items[number])
        return controls.place(controls.items[number - len(items.items)])

    contents = np.fromiter(map(content, chain(items.items, controls.items)), np.int64)
    _, firsts, group = np.unique(contents, return_index=True, return_inverse=True)
    if len(repeats := np.flatnonzero(firsts[group] != np.arange(len(contents)))):
        first, original = int(repeats[0]), int(firsts[group[repeats[0]]])
        yield (
            f"The same content comes again under another id in {count_of(len(repeats), 'row')}, "
            f"first in {place(first)} (like {place(original)}). "
            "Each is labelled and paid for separately. To pay once, remove the repeats."
        )


def _recognisable_controls(
    items: Sequence[Item], controls: Sequence[Item], columns: Sequence[str]
) -> Iterator[str]:
    cells = {f"something under {name!r}": partial(column, name=name) for name in columns}
    for trait, has in (TRAITS | cells).items():
        of_items, of_controls = (fmean(map(bool, map(has, each))) for each in (items, controls))
        if abs(of_items - of_controls) >= REVEALING_GAP:
            yield (
                f"{of_items:.0%} of items have {trait}, and {of_controls:.0%} of controls, "
                "so workers can tell which is the control. Make them alike."
            )
    in_items, in_controls = (median(len(one.text) for one in each) for each in (items, controls))
    if 0 < min(in_items, in_controls) * REVEALING_LENGTH_RATIO <= max(in_items, in_controls):
        yield (
            f"A typical item has {in_items:,.0f} characters and a control {in_controls:,.0f}, "
            "so workers can tell which is the control. Make them alike."
        )
