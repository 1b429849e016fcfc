"""Run campaigns in a thread, as a notebook and the console do."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

from mturk_pipeline.api.opening import CampaignSource
from mturk_pipeline.api.running import Link, Outcome, require_confirmation, run, stop
from mturk_pipeline.api.watching import RunningCampaign
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.settings import Campaign

# The longest that `start` waits for the first poll, and how often it looks.
START_SECONDS, LOOK_SECONDS = 60, 0.05


class Run:
    """A daemon in the background. `start` makes one."""

    def __init__(self, campaigns: Sequence[Campaign], interrupt: threading.Event) -> None:
        # Where workers find the HITs, and the link for `serve`.
        self.links: list[Link] = []
        self.progress_link: str | None = None
        self.running: list[RunningCampaign] = []
        self._campaigns, self._interrupt = campaigns, interrupt
        self._outcomes: Future[dict[str, Outcome]] = Future()

    def wait(self, seconds: float | None = None) -> dict[str, Outcome] | None:
        """What `run` returns or raises, or None if it has not ended in this time."""
        return self._outcomes.result() if wait([self._outcomes], seconds).done else None

    def end(self) -> dict[str, Outcome]:
        """As Ctrl-C does: the HITs stay open, and the next run goes on from there."""
        self._interrupt.set()
        return self._outcomes.result()

    def stop(self) -> dict[str, Outcome]:
        """End it, withdraw the open HITs, and collect and pay for the work already accepted."""
        self._interrupt.set()
        wait([self._outcomes])
        return {campaign.name: stop(campaign) for campaign in self._campaigns}

    def __repr__(self) -> str:
        if not self._outcomes.done():
            return "\n".join(["Running.", *(f"{e.campaign}: {e.url}" for e in self.links)])
        if failure := self._outcomes.exception():
            return f"Failed. {failure}"
        ends = (f"{name}: {outcome}" for name, outcome in self._outcomes.result().items())
        return "\n".join(["Ended.", *ends])


def start(
    *campaigns: CampaignSource,
    until_done: bool = False,
    confirm: Callable[[str], bool] | None = None,
    on_link: Callable[[Link], None] | None = None,
    interrupt: threading.Event | None = None,
    serve: str | None = None,
) -> Run:
    """`run` in the background, as a notebook needs it. It ends at the latest when Python does.

    Returns after the first poll, with workers' links. Raises whatever keeps it from starting.
    """
    loaded = [load_campaign(campaign) for campaign in campaigns]
    for campaign in loaded:
        require_confirmation(campaign, confirm)
    started = Run(loaded, interrupt or threading.Event())

    def announce(link: Link) -> None:
        started.links.append(link)
        if on_link:
            on_link(link)

    def work() -> None:
        try:
            outcomes = run(
                *loaded,
                until_done=until_done,
                confirm=lambda _: True,
                on_link=announce,
                interrupt=started._interrupt,
                serve=serve,
                on_serving=lambda link: setattr(started, "progress_link", link),
                on_start=started.running.extend,
            )
        except Exception as error:
            started._outcomes.set_exception(error)
        else:
            started._outcomes.set_result(outcomes)

    threading.Thread(target=work, daemon=True).start()
    deadline = time.monotonic() + START_SECONDS
    try:
        while started.wait(LOOK_SECONDS) is None and time.monotonic() < deadline:
            if started.running and all(each.has_started for each in started.running):
                break
    except KeyboardInterrupt:
        # The caller gets no handle, so nothing else could end it.
        started.end()
        raise
    return started
