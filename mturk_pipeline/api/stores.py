"""Open a campaign's database for the length of one call."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.intake import take_in
from mturk_pipeline.collect.meaning import in_force
from mturk_pipeline.database import first_line, open_database, parse_url
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.store.books import Store


def sqlite_file(campaign: Campaign) -> Path | None:
    """None for Postgres."""
    url = parse_url(campaign.database)
    return Path(url.database or "").resolve() if url.get_backend_name() == "sqlite" else None


def database_of(campaign: Campaign) -> str:
    """The same for campaigns that share a database, by whatever path they reach it."""
    return str(sqlite_file(campaign) or campaign.database)


@contextmanager
def opened(campaign: Campaign) -> Iterator[Store]:
    engine = open_database(campaign.database, "pipeline")
    try:
        yield Store(engine, campaign.name)
    except DBAPIError as error:
        raise PipelineError(
            f"The database {engine.url} failed: {first_line(error)}. Nothing stored is lost. "
            "Check its disk space or its server, and try again."
        ) from error
    finally:
        engine.dispose()


@contextmanager
def up_to_date(campaign: Campaign) -> Iterator[Store]:
    """With any edits to the campaign's files taken in."""
    with opened(campaign) as store:
        take_in(store, campaign)
        yield store


def take_in_or_refuse(store: Store, campaign: Campaign) -> tuple[Campaign, PipelineError | None]:
    """The settings by which to read what is stored, and any refusal of the edited files."""
    try:
        take_in(store, campaign)
    except PipelineError as error:
        with store.reading() as books:
            if not books.campaign.digest:
                raise
            return in_force(books, campaign), error
    return campaign, None
