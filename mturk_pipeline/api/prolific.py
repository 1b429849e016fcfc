"""Recruit from Prolific, for a campaign or for any requester of the marketplace.

Each `source` is a campaign, or the path of a campaign's or a recruiter's file.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.recruiter_file import RecruiterFile, load_recruiter_file
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.database import first_line
from mturk_pipeline.embedded.prolific_offers import account_for
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market import requesters
from mturk_pipeline.market.fees import NO_FEES
from mturk_pipeline.market.marketplace import Marketplace, read_only
from mturk_pipeline.market.prolific import paying, studies, study_updates, summary
from mturk_pipeline.market.prolific.client import connect
from mturk_pipeline.market.prolific.costs import read_costs
from mturk_pipeline.market.prolific.offer import Terms
from mturk_pipeline.market.prolific.recruiter import Recruiter
from mturk_pipeline.market.prolific.replies import StudyStatus
from mturk_pipeline.market.prolific.summary import Recruiting
from mturk_pipeline.market.server import MarketServer
from mturk_pipeline.market.tables import STUDIES
from mturk_pipeline.market.transaction import Transaction
from mturk_pipeline.money import to_cents
from mturk_pipeline.serving import split_address

Source = Campaign | RecruiterFile | str | Path
Confirm = Callable[[str], bool]

log = logging.getLogger(__name__)


def draft_study(source: Source) -> str:
    """Make or update the unpublished study, which costs nothing. Returns Prolific's id of it."""
    source = _load(source)
    terms = account_for(source).terms
    with _opened(source) as (market, requester):
        return _write_draft(market, requester, terms)


def study_status(source: Source) -> Recruiting | None:
    """The study, its true cost and its unresolved payments, as of the last poll."""
    source = _load(source)
    name = source.requester if isinstance(source, RecruiterFile) else source.name
    return read_only(source.database, summary.summarise, name)


def resolve_payment(source: Source, submission: str, *, paid: bool) -> None:
    """Say whether a bonus among the unresolved payments has been paid."""
    with _opened(_load(source)) as (market, _):
        market.write(paying.settle_by_hand, submission, paid=paid)


def serve_recruiter(
    source: Source, *, confirm: Confirm | None = None, interrupt: threading.Event | None = None
) -> Recruiting | None:
    """Run the marketplace and recruit for one requester, until interrupted, or stopped and paid."""
    file = _standalone(source, instead="run")
    terms = confirmed_terms(file, confirm)
    host, port = split_address(file.listen)
    tls = file.tls.files(Path()) if file.tls else None
    with MarketServer(file.database, host, port, file.public_url, certificate=tls) as server:
        log.info("The marketplace listens at %s", server.url)
        server.market.write(studies.begin, file.requester, terms)
        return _poll_until_settled(server.market, file, interrupt)


def stop_study(source: Source, *, interrupt: threading.Event | None = None) -> Recruiting | None:
    """Let nobody else in, and wait until those at work have finished and been paid."""
    file = _standalone(source, instead="stop")
    with _opened(file) as (market, requester):
        market.write(studies.stop, requester)
        return _poll_until_settled(market, file, interrupt)


def confirmed_terms(source: Campaign | RecruiterFile, confirm: Confirm | None) -> Terms:
    """Ask before real money can be spent. Without a yes, leave a draft to look at."""
    terms = account_for(source).terms
    offer = terms.offer
    with _opened(source) as (market, requester):
        study = market.read(studies.latest, requester)
        if not (study and study.stop_reason):  # else a new study waits until there is work
            market.write(studies.begin, requester, terms)
        if isinstance(source, Campaign):
            limit = to_cents(source.budget)
        else:
            limit = market.read(read_costs, requester).funded_cents
        stake = (
            f"'{requester}' may spend up to {offer.money(limit)} of real money on Prolific, at "
            f"{offer.money(terms.place_cents)} for each participant's {offer.hits} HITs."
        )
        if confirm and confirm(f"{stake} Publish the study?"):
            return terms
        left = ""
        if not study or study.status == StudyStatus.UNPUBLISHED:
            left = f" The draft {_write_draft(market, requester, terms)} is there to look at."
    raise PipelineError(f"{stake} That needs a confirmation or --yes.{left}")


def is_still_paying(campaign: Campaign) -> bool:
    study = study_status(campaign) if campaign.prolific else None
    return study is not None and not study.settled


def has_unresolved_payments(campaign: Campaign) -> bool:
    study = study_status(campaign) if campaign.prolific else None
    return bool(study and study.unresolved)


def _write_draft(market: Marketplace, requester: str, terms: Terms) -> str:
    last = market.read(summary.summarise, requester)
    if last and last.stop_reason and not last.settled:  # its recruiter would publish the draft
        raise PipelineError(
            f"The study {last.study} is still winding down. Wait for `stop` to end, and try again."
        )
    study = market.write(studies.begin, requester, terms)
    with connect() as prolific:
        reply = study_updates.read_study(market, prolific, study)
        if reply and reply.status != StudyStatus.UNPUBLISHED:
            raise PipelineError(
                f"The study {study.prolific_id} is no longer a draft. Stop it to draft another."
            )
        study = market.read(Transaction.get, STUDIES, study.id)
        return str(study_updates.write_draft(market, prolific, study).prolific_id)


def _poll_until_settled(
    market: Marketplace, file: RecruiterFile, interrupt: threading.Event | None
) -> Recruiting | None:
    interrupt, pause = interrupt or threading.Event(), 0.0
    with connect() as prolific:
        recruiter = Recruiter(market, prolific, file.requester)
        try:
            while not interrupt.wait(pause):
                pause = file.poll_seconds
                try:
                    state = recruiter.poll()
                except DBAPIError as error:
                    log.error("The database failed: %s. Trying again.", first_line(error))
                    continue
                if state is None or state.settled:
                    break
        finally:
            recruiter.pause()
    return market.read(summary.summarise, file.requester)


def _load(source: Source) -> Campaign | RecruiterFile:
    if isinstance(source, Campaign | RecruiterFile):
        return source
    return load_recruiter_file(Path(source)) or load_campaign(source)


def _standalone(source: Source, *, instead: str) -> RecruiterFile:
    loaded = _load(source)
    if isinstance(loaded, Campaign):
        raise PipelineError(f"{loaded.file} is a campaign. Use `mturk-pipeline {instead}` for it.")
    return loaded


@contextmanager
def _opened(source: Campaign | RecruiterFile) -> Iterator[tuple[Marketplace, str]]:
    with Marketplace(source.database) as market:
        if isinstance(source, RecruiterFile):
            market.read(requesters.named, source.requester)
            yield market, source.requester
        else:
            if not market.read(studies.latest, source.name):
                market.write(requesters.ensure, source.name, NO_FEES)
            yield market, source.name
