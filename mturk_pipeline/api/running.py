"""Run campaigns, and stop them."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import datetime

from mturk_pipeline.api.opening import CampaignSource, find, opened
from mturk_pipeline.api.prolific import confirmed_terms, has_unresolved_payments, is_still_paying
from mturk_pipeline.api.watching import RunningCampaign
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.clock import utc_now
from mturk_pipeline.collect.claims import Claims
from mturk_pipeline.collect.intake import rebuild_if_migrated, take_in
from mturk_pipeline.collect.marketplace_backend import Link, MarketplaceBackend
from mturk_pipeline.collect.poll_context import log_for
from mturk_pipeline.collect.progress import Outcome, is_overdue, outcome_of
from mturk_pipeline.collect.rename_check import is_new, open_elsewhere, renaming_notes
from mturk_pipeline.daemon.campaign_runner import STOPPING_POLL_SECONDS, CampaignRunner
from mturk_pipeline.daemon.scheduler import run_daemon
from mturk_pipeline.database import database_key, sqlite_file
from mturk_pipeline.embedded.servers import EmbeddedMarkets
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import to_cents, usd
from mturk_pipeline.mturk.endpoints import Endpoint
from mturk_pipeline.records import State
from mturk_pipeline.store import hits, items, payments
from mturk_pipeline.store.locks import locks_for
from mturk_pipeline.store.sessions import Store
from mturk_pipeline.store.tables import LIVE
from mturk_pipeline.voters.endpoint import require_keys

__all__ = ["Link", "Outcome", "run", "stop"]


def run(
    *campaigns: CampaignSource,
    until_done: bool = False,
    confirm: Callable[[str], bool] | None = None,
    on_link: Callable[[Link], None] | None = None,
    interrupt: threading.Event | None = None,
    serve: str | None = None,
    on_serving: Callable[[str], None] | None = None,
    on_start: Callable[[Sequence[RunningCampaign]], None] = lambda _: None,
) -> dict[str, Outcome]:
    """Run the daemon, and return each campaign's outcome by name.

    It ends when `interrupt` is set, when every campaign is stopped or, with `until_done`, when
    none can go further. `confirm` is asked before real money is spent, and `on_link` is told where
    workers find the HITs. `serve` is the `PORT` or `HOST:PORT` for the console, health and metrics,
    whose link goes to `on_serving`. `on_start` is given the campaigns to watch. Progress goes to
    the logger `mturk_pipeline`.
    """
    loaded = [load_campaign(campaign) for campaign in campaigns]
    interrupt = interrupt or threading.Event()
    _require_distinct(loaded)
    _require_one_site(loaded)
    for campaign in loaded:
        require_keys(campaign.models)
        require_confirmation(campaign, confirm)
    with _runners_for(loaded, on_link or (lambda _: None)) as runners, ExitStack() as stack:
        for runner in runners:
            take_in(runner.store, runner.campaign)
        running = [RunningCampaign(runner) for runner in runners]
        on_start(running)
        if serve:
            # Here, because the console is built on this API.
            from mturk_pipeline.console.server import open_console

            console = stack.enter_context(open_console(address=serve, running=running))
            if on_serving:
                on_serving(console.link)
        for runner in runners:
            if not runner.claim() and (file := sqlite_file(runner.campaign.database)):
                raise PipelineError(
                    f"Another daemon is using {file}, and a SQLite file takes only one. "
                    "Stop it, or name all the campaigns in one 'run' command."
                )
            _check_other_campaigns(runner, [campaign.name for campaign in loaded])
        # Starting takes a while, and whoever has thought better of it wants nothing published.
        if not interrupt.is_set():
            for runner in runners:
                _resume(runner)
            run_daemon(runners, interrupt, until_done=until_done)
    if failures := [str(runner.failure) for runner in runners if runner.failure]:
        raise PipelineError("\n".join(failures))
    return {runner.campaign.name: runner.outcome for runner in runners}


def send_reviews(campaign: Campaign) -> None:
    """Carry out the stored verdicts and post nothing, or wait for the daemon that is running."""
    asked_at = utc_now()
    with _runners_for([campaign], lambda _: None) as (runner,):
        while not runner.claim():
            with runner.store.reading() as session:
                if not payments.unreviewed(session) or is_overdue(campaign, asked_at):
                    return
            time.sleep(min(campaign.poll_seconds, STOPPING_POLL_SECONDS))
        assert runner.collector
        runner.collector.review()


def stop(campaign: CampaignSource, *, interrupt: threading.Event | None = None) -> Outcome:
    """Expire the open HITs, then collect and pay for the work already accepted.

    A daemon that holds the campaign does this itself, and this call waits for it.
    """
    interrupt, asked_at = interrupt or threading.Event(), utc_now()
    found = find(campaign)
    stored = found.require_stored()
    # By the stored settings, since an edit may take long or be refused. An endpoint may have moved.
    moved = found.edited and "://" in found.edited.marketplace and "://" in stored.marketplace
    campaign = (
        stored.model_copy(update={"marketplace": found.campaign.marketplace}) if moved else stored
    )
    with _runners_for([campaign], lambda _: None) as (runner,):
        rebuild_if_migrated(runner.store, campaign)
        with runner.store.writing() as session:
            if is_new(session) and (others := open_elsewhere(session)):
                raise PipelineError(
                    f"{campaign.file}: '{campaign.name}' has not been run, so there is nothing to "
                    f"stop. Its database holds {others}. If you changed 'name', change it back."
                )
            session.campaign.stopping, session.campaign.out_of_funds = True, False
            runner.outcome, live = outcome_of(session), hits.count(session, *LIVE)
            was_polled = session.campaign.polled_at is not None
        if live:
            log_for(campaign).info(
                "Withdrawing %s. Anyone at work has up to %d minutes to finish.",
                *(count_of(live, "HIT"), campaign.hit.duration_seconds / 60),
            )
        # Worth one more poll: the cause may be gone, or the database may be an old backup.
        if has_unresolved_payments(campaign) or was_polled:
            runner.outcome = Outcome.UNFINISHED
        pause = 0.0
        while runner.outcome == Outcome.UNFINISHED or is_still_paying(campaign):
            if interrupt.wait(pause):
                return Outcome.UNFINISHED
            if not runner.claim():
                _require_a_polling_daemon(runner, asked_at)
            runner.tick()
            pause = min(campaign.poll_seconds, STOPPING_POLL_SECONDS)
        if runner.collector and campaign.marketplace != "local":
            runner.collector.look_for_bonuses()
        return runner.outcome


@contextmanager
def _runners_for(
    campaigns: Sequence[Campaign], on_link: Callable[[Link], None]
) -> Iterator[list[CampaignRunner]]:
    markets = EmbeddedMarkets()

    def open_backend(
        campaign: Campaign, store: Store
    ) -> AbstractContextManager[MarketplaceBackend]:
        if campaign.marketplace == "local":
            return markets.backend(campaign, store)
        return nullcontext(MarketplaceBackend(Endpoint.named(campaign.marketplace)))

    with ExitStack() as stack:
        claims: dict[str, Claims] = {}
        runners = []
        for campaign in campaigns:
            store = stack.enter_context(opened(campaign))
            if (database := database_key(campaign.database)) not in claims:
                claims[database] = Claims(locks_for(store.engine))
                stack.callback(claims[database].close)
            runners.append(CampaignRunner(campaign, store, claims[database], open_backend, on_link))
            stack.callback(runners[-1].leave)
        yield runners


def _require_distinct(campaigns: Sequence[Campaign]) -> None:
    if not campaigns:
        raise PipelineError("Name at least one campaign file to run.")
    seen: dict[str, Campaign] = {}
    for campaign in campaigns:
        if (first := seen.get(campaign.name)) is not None:
            raise PipelineError(
                f"{first.file} and {campaign.file} have the same name, '{campaign.name}'. "
                "Give each campaign its own."
            )
        seen[campaign.name] = campaign


def _require_one_site(campaigns: Sequence[Campaign]) -> None:
    """Campaigns on one database share one worker site, with its consent text and links."""
    first_on: dict[str, Campaign] = {}
    for campaign in (each for each in campaigns if each.marketplace == "local"):
        first = first_on.setdefault(database_key(campaign.database), campaign)
        if any(
            getattr(first, key) != getattr(campaign, key)
            for key in ("consent", "invitations", "language")
        ):
            raise PipelineError(
                f"{first.file} and {campaign.file} share a database, and so a worker site, but "
                "differ in 'consent', 'invitations' or their language. Make those the same, "
                "or give them a database each."
            )


def require_confirmation(campaign: Campaign, confirm: Callable[[str], bool] | None) -> None:
    if campaign.prolific:
        confirmed_terms(campaign, confirm)
    if campaign.marketplace != "live":
        return
    budget = usd(to_cents(campaign.budget))
    if not (confirm and confirm(f"'{campaign.name}' may spend {budget} of real money. Go on?")):
        raise Endpoint.named("live").problem(
            f"'{campaign.name}' would spend up to {budget} of real money there, so it needs a "
            "confirmation or --yes.",
            cure="",
        )


def _check_other_campaigns(runner: CampaignRunner, running: Sequence[str]) -> None:
    """Only Postgres lets other daemons look after the campaigns that this one leaves out."""
    campaign, log = runner.campaign, log_for(runner.campaign)
    with runner.store.reading() as session:
        unattended = sqlite_file(campaign.database) and open_elsewhere(session, running)
        renaming = list(renaming_notes(session, running))
    notes = [*renaming]
    if unattended:
        notes.append(
            f"Workers could do the {unattended}, which this daemon would not collect. "
            "Use 'stop' on that campaign first, or name its file in the same 'run'."
        )
    if unattended and renaming:
        raise PipelineError(f"{campaign.file}: {' '.join(notes)}")
    for note in notes:
        log.warning("%s", note)


def _resume(runner: CampaignRunner) -> None:
    with runner.store.writing() as session:
        row = session.campaign
        # A daemon that only stands by must not undo a `stop` that another is carrying out.
        if runner.collector or outcome_of(session) != Outcome.UNFINISHED:
            row.stopping = row.out_of_budget = row.out_of_funds = False
        held = items.count_by_state(session)[State.HELD]
    log = log_for(runner.campaign)
    if row.paused:
        log.warning("It is paused, so no HIT is posted until 'resume'.")
    if held:
        log.warning("%s held back from workers. 'status' says why.", count_of(held, "item"))
    if row.notes:
        log.info("'check' has %s on this campaign's files.", count_of(len(row.notes), "note"))


def _require_a_polling_daemon(runner: CampaignRunner, asked_at: datetime) -> None:
    """A daemon locks a whole SQLite file, even for the campaigns that it does not run."""
    with runner.store.reading() as session:
        heard_at = max(asked_at, session.campaign.polled_at or asked_at)
    if is_overdue(runner.campaign, heard_at):
        raise PipelineError(
            f"A daemon holds {runner.store.engine.url} but is not polling "
            f"'{runner.campaign.name}'. Look at its log, or end it and run 'stop' again."
        )
