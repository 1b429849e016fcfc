"""What one console has open: its campaigns, their daemons, and work in the background."""

import hashlib
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from mturk_pipeline import api
from mturk_pipeline.clock import utc_now
from mturk_pipeline.errors import PipelineError

FAULT = "The console met a fault of its own. Its log has the details."
# Any free port, so that several campaigns can run at once. Each keeps the one that it got.
ON_THE_NETWORK = "0.0.0.0:0"


@dataclass
class OpenCampaign:
    file: Path
    # While this process polls it. `run` is there if the console itself started that.
    running: api.RunningCampaign | None = None
    run: api.Run | None = None
    # Why the console's last daemon for it ended.
    failure: str | None = None
    # When the console opened it, or its last daemon ended.
    idle_since: datetime = field(default_factory=utc_now)
    starting: threading.Lock = field(default_factory=threading.Lock)
    # By reviewer: the item on their screen, and since when.
    looking_at: dict[str, tuple[str, float]] = field(default_factory=dict)
    # Each queue with each item that it has shown. An expert may open no other.
    queued: set[tuple[str, str]] = field(default_factory=set)
    # The items that a ranked one was shown among. An expert may see their images too.
    pictured: set[str] = field(default_factory=set)

    @property
    def key(self) -> str:
        return hashlib.sha256(bytes(self.file)).hexdigest()[:10]

    @property
    def url(self) -> str:
        return f"/campaigns/{self.key}"

    @property
    def source(self) -> "api.Campaign | Path":
        """For reading. A refused edit would otherwise be tried again at every page."""
        running = self.daemon()
        return running.campaign if running and running.refusal else self.file

    def daemon(self) -> api.RunningCampaign | None:
        try:
            has_ended = self.run and self.run.wait(0) is not None
        except PipelineError as error:
            has_ended, self.failure = True, str(error)
        if has_ended:
            self.run, self.running, self.idle_since = None, None, utc_now()
        elif self.run and self.run.running:
            self.running = self.run.running[0]
        return self.running

    def is_running(self, found: api.Overview) -> bool:
        """Here or in another process. A poll from before `idle_since` may have been the last."""
        if self.daemon():
            return True
        polled_at = found.status.polled_at
        if not (polled_at and found.is_polled) or found.status.outcome == "stopped":
            return False
        is_recent = (utc_now() - polled_at).total_seconds() < 2 * found.campaign.poll_seconds
        return is_recent or polled_at > self.idle_since

    def end(self) -> None:
        """As with Ctrl-C in `run`, the HITs stay open."""
        if run := self.run:
            with suppress(PipelineError):  # its page shows that
                run.end()

    def start(self, confirm: Callable[[str], bool]) -> None:
        with self.starting:
            if not (self.daemon() or self.run):
                self.run, self.failure = api.start(self.file, confirm=confirm), None


@dataclass
class Job:
    title: str
    campaign: OpenCampaign
    # For the files that it makes.
    folder: Path
    began: float = field(default_factory=time.monotonic)
    is_done: bool = False
    result: Any = None
    failure: str | None = None

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self.began)

    def files(self) -> dict[str, Path]:
        return {path.name: path for path in sorted(self.folder.iterdir())}


class Workspace:
    def __init__(
        self,
        home: Path,
        scratch: Path,
        files: Iterable[Path] = (),
        running: Iterable[api.RunningCampaign] = (),
    ) -> None:
        """New campaigns get a folder in `home`."""
        self.home, self.scratch = home, scratch
        self.campaigns: dict[str, OpenCampaign] = {}
        self.jobs: dict[str, Job] = {}
        # Set when the console ends.
        self.ending = threading.Event()
        for file in files:
            self.add(file)
        for each in running:
            self.add(each.campaign.file).running = each

    def add(self, file: Path) -> OpenCampaign:
        campaign = OpenCampaign(file.absolute())
        return self.campaigns.setdefault(campaign.key, campaign)

    def running(self) -> list[api.RunningCampaign]:
        return [daemon for each in [*self.campaigns.values()] if (daemon := each.daemon())]

    def begin(self, title: str, campaign: OpenCampaign, work: Callable[[Path], Any]) -> str:
        """Do long work in the background. Returns the address of the page that follows it."""
        key = secrets.token_hex(8)
        (self.scratch / key).mkdir()
        self.jobs[key] = job = Job(title, campaign, self.scratch / key)
        threading.Thread(target=_do, args=(job, work), daemon=True).start()
        return f"{campaign.url}/jobs/{key}"

    def close(self) -> None:
        self.ending.set()
        for campaign in [*self.campaigns.values()]:
            campaign.end()


def _do(job: Job, work: Callable[[Path], Any]) -> None:
    try:
        job.result = work(job.folder)
    except PipelineError as error:
        job.failure = str(error)
    except Exception:
        logging.getLogger("mturk_pipeline").exception("%s failed.", job.title)
        job.failure = FAULT
    job.is_done = True
