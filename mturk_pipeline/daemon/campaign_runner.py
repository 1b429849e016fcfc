"""One campaign in the daemon: hold it, take in its edits, poll it, and say how it goes."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace

from sqlalchemy.exc import DBAPIError

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.claims import Claims
from mturk_pipeline.collect.collector import Collector
from mturk_pipeline.collect.intake import take_in
from mturk_pipeline.collect.marketplace_backend import Link, MarketplaceBackend
from mturk_pipeline.collect.planning import HITS_PER_POLL
from mturk_pipeline.collect.poll_context import log_for
from mturk_pipeline.collect.progress import Outcome, outcome_of
from mturk_pipeline.collect.publishing import EveryHitRefused
from mturk_pipeline.daemon.file_watcher import FileWatcher
from mturk_pipeline.daemon.progress_log import ProgressLog
from mturk_pipeline.database import first_line
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.mturk.client import MarketplaceClient
from mturk_pipeline.store import hits
from mturk_pipeline.store.locks import DatabaseMoved
from mturk_pipeline.store.sessions import Store, Superseded

OpenBackend = Callable[[Campaign, Store], AbstractContextManager[MarketplaceBackend]]

STOPPING_POLL_SECONDS = 2


class CampaignRunner:
    def __init__(
        self,
        campaign: Campaign,
        store: Store,
        claims: Claims,
        open_backend: OpenBackend,
        on_link: Callable[[Link], None],
    ) -> None:
        self.campaign, self.store = campaign, store
        self.outcome = Outcome.UNFINISHED
        # What keeps the campaign from being polled, and what has ended it for this run.
        self.trouble: str | None = None
        self.failure: PipelineError | None = None
        # Why the last edit was not taken in.
        self.refusal: str | None = None
        self.collector: Collector | None = None
        self.polled_at = time.monotonic()
        self.has_tried_to_poll = False
        self._claims, self._open_backend, self._on_link = claims, open_backend, on_link
        self._backend: MarketplaceBackend | None = None
        self._resources = ExitStack()
        self._watcher, self._progress_log = FileWatcher(campaign), ProgressLog()
        self._log = log_for(campaign)
        self._linked = False
        self._announced: set[str] = set()
        claims.declare(store.campaign_id)

    def claim(self) -> bool:
        """Hold the campaign and reach its marketplace, unless another daemon has it."""
        if not self._claims.holds(self.store.campaign_id):
            self.leave()
            return False
        if not self.collector:
            with ExitStack() as resources:
                self.store.take_over()
                backend = resources.enter_context(self._open_backend(self.campaign, self.store))
                backend.use_settings(self.campaign)
                marketplace = MarketplaceClient(backend.endpoint)
                collector = Collector(self.campaign, self.store, marketplace, backend.image_url)
                collector.connect()
                collector.retry_refused()
                self.collector, self._backend = collector, backend
                self._resources = resources.pop_all()
        return True

    def leave(self) -> None:
        self.collector = self._backend = None
        self._resources.close()
        with suppress(DBAPIError):  # a lost connection has released it already
            self._claims.release(self.store.campaign_id)

    def tick(self) -> float | None:
        """Poll once. Returns the pause before the next poll, if it should not wait its turn.

        Nothing is raised: what went wrong is logged once, and the next poll starts afresh.
        """
        try:
            pause = self._poll() if self.claim() else self._stand_by()
        except (EveryHitRefused, DatabaseMoved) as error:
            self.failure = error
            self.leave()
        except Superseded as error:
            self.leave()
            self._report(str(error))
        except DBAPIError as error:
            self._report(f"The database failed: {first_line(error)}")
        except (PipelineError, OSError) as error:
            self._report(f"The poll failed: {error}")
        except Exception as error:
            self._report(f"The poll met a fault in this program: {type(error).__name__}", error)
        else:
            if self.trouble:
                self._log.info("Polling works again.")
            self.trouble, self.polled_at = None, time.monotonic()
            return pause
        finally:
            self.has_tried_to_poll = True
        return None

    def _poll(self) -> float | None:
        assert self.collector and self._backend
        self._take_in_edits(self.collector, self._backend)
        self.collector.merge_workers(self._backend.merged_workers(self.campaign))
        poll = self.collector.poll(self._backend.recruiting_cents())
        poll = replace(poll, outcome=self._backend.after_poll(poll))
        self._announce(self._backend)
        self._progress_log.log_poll(self.store, self.campaign, poll)
        self.outcome = poll.outcome
        if poll.stopping and poll.outcome == Outcome.UNFINISHED:
            return min(STOPPING_POLL_SECONDS, self.campaign.poll_seconds)
        return 0 if poll.new_hits == HITS_PER_POLL or poll.is_asking_models else None

    def _stand_by(self) -> float | None:
        self._watcher.look()
        with self.store.reading() as session:
            self.outcome = outcome_of(session)
            self._progress_log.stand_by(self.campaign, stopping=session.campaign.stopping)
        return None

    def _take_in_edits(self, collector: Collector, backend: MarketplaceBackend) -> None:
        try:
            campaign = self._watcher.edited()
            if not campaign:
                return
            take_in(self.store, campaign)
            backend.use_settings(campaign)
            collector.use_settings(campaign)
            self._linked = False
        except (DBAPIError, Superseded):
            self._watcher.offer_again()
            raise
        except PipelineError as error:
            # Problems in the files may quote their text, so those stay out of the log.
            why = "'status' says why." if isinstance(error, InputError) else error
            self.refusal = str(error)
            self._log.error("An edit was refused, and the campaign goes on as before. %s", why)
            return
        self.campaign, self.refusal = campaign, None
        self._log.info("Took in the edited files.")

    def _announce(self, backend: MarketplaceBackend) -> None:
        if self._linked:
            return
        with self.store.reading() as session:
            groups = [backend.endpoint.group_link(group) for group in hits.group_ids(session)]
        name = self.campaign.name
        for link in backend.join_links(self.campaign) or [Link(name, url) for url in groups]:
            if link.url not in self._announced:
                self._on_link(link)
            self._announced.add(link.url)
            self._linked = True

    def _report(self, trouble: str, error: Exception | None = None) -> None:
        if trouble != self.trouble:
            self._log.error(
                "%s Trying again at each poll.", trouble.rstrip(".") + ".", exc_info=error
            )
        self.trouble = trouble
