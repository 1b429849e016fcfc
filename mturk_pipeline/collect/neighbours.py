"""The other campaigns in a database. One of them may be this one, under an earlier name."""

from collections.abc import Collection, Iterator

from mturk_pipeline.campaign.spelling import count_of, listing
from mturk_pipeline.store import hits
from mturk_pipeline.store.books import Books
from mturk_pipeline.store.tables import HitState


def is_new(books: Books) -> bool:
    return not (books.campaign.polled_at or hits.count(books, *HitState))


def renaming_notes(books: Books, known: Collection[str] = ()) -> Iterator[str]:
    """Said until a campaign's first poll, unless its neighbours are all `known` to be others."""
    if not is_new(books):
        return
    if others := [name for name in hits.live_in_other_campaigns(books) if name not in known]:
        yield (
            f"'{books.campaign.name}' has not been run, but its database also holds "
            f"{listing(others)}. If you changed 'name', change it back: a new name is a new "
            "campaign, which buys every vote again."
        )


def open_elsewhere(books: Books, known: Collection[str] = ()) -> str | None:
    """The HITs that other campaigns, besides the `known` ones, still have on offer."""
    live = hits.live_in_other_campaigns(books)
    names = [name for name, count in live.items() if count and name not in known]
    total = sum(live[name] for name in names)
    return f"{count_of(total, 'open HIT')} of {listing(names)}" if names else None
