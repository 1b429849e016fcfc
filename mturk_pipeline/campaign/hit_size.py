"""Whether items fit in a HIT, whose page may have 65,535 bytes."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mturk_pipeline.campaign.items import ItemFile
from mturk_pipeline.campaign.pages import QUESTION_BYTES, Page, to_ascii
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.documents.items import split_at_terms
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import column
from mturk_pipeline.records import Item

# The XML around the page, and the digits of the later places.
SPARE_BYTES = 1000
SLIDER_BYTES = 150
TERM_BYTES = len('<b class="term"></b>')
# The length of the address at which our marketplace serves a local file.
ADDRESS_BYTES = 40
FRAME_BYTES = ADDRESS_BYTES + 60
# Has every part that an item can have, with next to nothing in each.
_EMPTY = Item("", text=".", context="...", component=".")


def too_long(campaign: Campaign, *files: ItemFile) -> Iterator[str]:
    """Any items may meet in one HIT, so each has an equal share of the room."""
    places, columns = campaign.hit.items, campaign.task.shown_columns
    copies = max(sum(each.copies_of_text for each in form) for form in campaign.forms.values())
    has_images, total = False, 0
    # Only the longest can be too long, which spares a second look at a million short ones.
    long: list[tuple[str, int]] = []
    fixed, markup = _page_bytes(campaign, with_images=True)
    for file in files:
        for item in file.items:
            has_images, total = has_images or bool(item.images), total + 1
            size = _item_bytes(item, columns) + (copies and copies * _bytes(item.text))
            if size > (QUESTION_BYTES - fixed) // places - markup:
                long.append((file.place(item), size))
    if not has_images:
        fixed, markup = _page_bytes(campaign, with_images=False)
    spare = QUESTION_BYTES - fixed
    limit = spare // places - markup
    over = [(place, size) for place, size in long if size > limit]
    if limit > 0 and len(over) <= max(total // 2, 3):
        for place, size in over:
            yield (
                f"{place}: it is too long for a HIT, at {size:,} bytes where "
                f"there is room for {limit:,}. Shorten it, or lower hit.items."
            )
    elif spare <= markup:
        yield (
            f"{campaign.file}: the instructions and examples, with the page around them, fill "
            f"the {QUESTION_BYTES:,} bytes of a HIT and leave none for items. Shorten them."
        )
    elif over:
        fitting = spare // (markup + max(size for _, size in over))
        cure = f"Lower hit.items to {fitting}, or use" if fitting else "Use"
        yield (
            f"{campaign.file}: with {count_of(places, 'place')}, a HIT has room for "
            f"{max(limit, 0):,} bytes in each, too little for {count_of(len(over), 'item')}. "
            f"{cure} fewer or shorter labels, examples or texts."
        )


def _page_bytes(campaign: Campaign, *, with_images: bool) -> tuple[int, int]:
    """The size of the largest page without its items, and that of one empty item."""
    item, sizes = replace(_EMPTY, images=(".",) * with_images, twin_of="."), []
    for questions in campaign.forms.values():
        page = Page(campaign, questions)
        one, two = (len(page.render([item] * n, str)) for n in (1, 2))
        sizes.append((2 * one - two, two - one + 10))
    frames = [each.image.split("|") for each in campaign.task.examples if each.image]
    fixed, markup = map(max, zip(*sizes, strict=True))
    return fixed + SPARE_BYTES + sum(ADDRESS_BYTES * len(each) for each in frames), markup


def _item_bytes(item: Item, columns: Sequence[str]) -> int:
    # The sentence is shown inside its context, where that holds it.
    sentence = "" if item.text in item.context else item.text
    cells = [column(item, name) for name in columns]
    markup = TERM_BYTES * (len(split_at_terms(item)) // 2) + _frame_bytes(item.images)
    return _bytes(sentence, item.context, item.component, *cells) + markup


def _frame_bytes(frames: Sequence[str]) -> int:
    if not frames:
        return 0
    return SLIDER_BYTES * (len(frames) > 1) + FRAME_BYTES * len(frames) + _bytes(*frames)


def _bytes(*texts: str) -> int:
    return len(to_ascii(html.escape("".join(texts))))
