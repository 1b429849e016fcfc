"""Put a crowd to work on a worker site, one worker at a time, until there is no more."""

import logging
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from threading import Event

import httpx

from mturk_pipeline.crowd.browser import Browser, SiteUnavailable
from mturk_pipeline.crowd.recognition import KnownItems, read_hit
from mturk_pipeline.crowd.worker import Worker
from mturk_pipeline.errors import PipelineError

log = logging.getLogger(__name__)

# The pause grows with each visit that finds no work, so that a waiting crowd takes little CPU.
PAUSE_STEP_SECONDS, LONGEST_PAUSE_SECONDS = 0.002, 0.1
# Workers who found nothing come back after this long, if others are finding work.
REST_SECONDS = 2


@dataclass(frozen=True, slots=True)
class CrowdSummary:
    """How many of a crowd's workers submitted something, and how much."""

    workers: int
    assignments: int


class Turns:
    """Chooses who looks for work next, by workload. Those who found none rest for a while."""

    def __init__(self, workloads: Sequence[float], seed: int, now: float) -> None:
        self._workloads, self._chance = workloads, Random(seed)
        self._last_work = self._last_waking = now
        self._awake: list[int] = []
        # Those who have found nothing since anyone last had work, and how often in all.
        self._turned_away: set[int] = set()
        self._misses = 0

    def next(self) -> int:
        self._awake = self._awake or list(range(len(self._workloads)))
        return self._chance.choices(self._awake, [self._workloads[n] for n in self._awake])[0]

    def found_work(self, now: float) -> None:
        self._last_work, self._misses = now, 0
        self._turned_away.clear()
        if now - self._last_waking >= REST_SECONDS:
            self._awake, self._last_waking = [], now

    def found_none(self, worker: int) -> None:
        self._awake.remove(worker)
        self._turned_away.add(worker)
        self._misses += 1

    @property
    def pause_seconds(self) -> float:
        return min(self._misses * PAUSE_STEP_SECONDS, LONGEST_PAUSE_SECONDS)

    def idle_seconds(self, now: float) -> float:
        """Time since the last work. It counts once all have looked, as a HIT may be for one."""
        return now - self._last_work if len(self._turned_away) == len(self._workloads) else 0


def work(
    link: str,
    crowd: Sequence[Worker],
    known_items: KnownItems,
    *,
    idle_seconds: float,
    stop: Event,
    seed: int = 0,
) -> CrowdSummary:
    """Work until `stop` is set, or nobody has had anything to do for `idle_seconds`."""
    address = _parse_link(link)
    turns = Turns([worker.workload for worker in crowd], seed, time.monotonic())
    done, site = [0] * len(crowd), _Site(address)
    # A name that is taken, as by an earlier crowd, would wait for the operator.
    run = secrets.token_hex(3)
    with httpx.HTTPTransport() as transport:
        browsers = [Browser(address, f"{worker.name} ({run})", transport) for worker in crowd]
        while not stop.wait(turns.pause_seconds):
            number = turns.next()
            steps = len(browsers[number].steps)
            submitted = site.attempt(crowd[number], browsers[number], known_items)
            done[number] += submitted
            if submitted or len(browsers[number].steps) > steps:
                turns.found_work(time.monotonic())
            else:
                turns.found_none(number)
            if turns.idle_seconds(time.monotonic()) > idle_seconds:
                site.check_it_answered()
                break
    return CrowdSummary(workers=sum(map(bool, done)), assignments=sum(done))


def do_one_hit(worker: Worker, browser: Browser, known_items: KnownItems) -> bool:
    """Whether an answer was submitted. A HIT that the worker cannot do is given back."""
    assignment = browser.take_hit()
    if assignment is None:
        return False
    try:
        hit = read_hit(assignment.html)
        items = [known_items.identify(shown, browser.load) for shown in hit.places]
        fields = worker.answer(hit.names, items)
        for name, allowed in hit.choices.items():
            if name in fields and not (
                fields[name] in allowed or set(fields[name].split("|")) <= set(allowed)
            ):
                raise PipelineError(
                    f"The crowd's answer {fields[name]!r} is not among the HIT's choices "
                    f"({', '.join(allowed)}). Give the campaign the labels of the crowd's data."
                )
    except PipelineError:
        browser.return_hit(assignment)
        raise
    return browser.submit(assignment, fields)


class _Site:
    """Carries on while the site is down, and logs once when it goes down."""

    def __init__(self, address: httpx.URL) -> None:
        self._site = address.netloc.decode()
        self._has_answered = self._is_down = False

    def attempt(self, worker: Worker, browser: Browser, known_items: KnownItems) -> bool:
        try:
            submitted = do_one_hit(worker, browser, known_items)
        except SiteUnavailable as error:
            if not self._is_down:
                log.info("The site at %s does not answer (%s). Trying again.", self._site, error)
            self._is_down = True
            return False
        self._has_answered, self._is_down = True, False
        return submitted

    def check_it_answered(self) -> None:
        if not self._has_answered:
            raise PipelineError(
                f"The site at {self._site} never answered. Start `run` or `market serve`, "
                "and use the link that it prints."
            )


def _parse_link(link: str) -> httpx.URL:
    try:
        address = httpx.URL(link.strip())
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in {"http", "https"} or not address.host:
        raise PipelineError(
            f"{link[:200]!r} is not a link. Give the one that `run` or `market invite` printed, "
            "such as http://127.0.0.1:8000/join/..."
        )
    return address
