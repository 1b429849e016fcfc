"""The marketplace over HTTP, served from a thread of this process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from sqlalchemy.exc import OperationalError
from starlette.applications import Starlette
from starlette.routing import Route

from mturk_pipeline.clock import Clock, utc_now
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.languages import Language
from mturk_pipeline.market import ledger, media, requesters
from mturk_pipeline.market.fees import NO_FEES, FeeSchedule
from mturk_pipeline.market.limits import DEFAULT_LIMITS, Limits, RateLimiter
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.requester_api.endpoint import endpoint
from mturk_pipeline.market.requester_api.validation import service_model
from mturk_pipeline.market.site.routes import ROUTES, database_is_down, not_found
from mturk_pipeline.market.tables import SITE
from mturk_pipeline.market.web import Web
from mturk_pipeline.network import Certificate, plain_http_problem
from mturk_pipeline.serving import LOOPBACK, listen, serving, url_for_others, url_of

THREADS = 8


class MarketServer:
    """A context manager. Inside it, `url` answers requesters and workers alike.

    `public_url` is where workers reach it, if that differs. `frame_url` is a second host name for
    the same server: HTML questions are then shown from there, with storage and cookies that last.
    With a `certificate`, `host` and `port` serve HTTPS, and `url` is a plain port on loopback.
    Without a `language`, the site keeps the one that it had.
    """

    market: Marketplace
    url: str
    public_url: str

    def __init__(
        self,
        database_url: str,
        host: str = LOOPBACK,
        port: int = 0,
        public_url: str | None = None,
        clock: Clock = utc_now,
        limits: Limits = DEFAULT_LIMITS,
        frame_url: str | None = None,
        certificate: Certificate | None = None,
        language: Language | None = None,
    ) -> None:
        self._open_market = partial(Marketplace, database_url, clock, limits)
        self._host, self._port = host.strip("[]"), port
        self._public_url = public_url and as_origin(public_url, "public")
        self._frame_url = frame_url and as_origin(frame_url, "frame")
        if self._frame_url:
            _check_frame_host(self._frame_url, self._public_url)
        self._certificate, self._language = certificate, language
        self._check_encryption(self._host, self._public_url)
        self._check_encryption(self._host, self._frame_url or self._public_url)
        if certificate:
            certificate.check()

    def __enter__(self) -> Self:
        service_model()
        with ExitStack() as stack:
            listener = stack.enter_context(listen(self._host, self._port, who="The marketplace"))
            self.public_url = self._public_url or url_for_others(listener)
            self._check_encryption(listener.getsockname()[0], self.public_url)
            self.market = stack.enter_context(self._open_market())
            self.market.write(lambda tx: tx.update(SITE, 1, public_url=self.public_url))
            self.market.set_language(self._language or self.market.language)
            threads = stack.enter_context(ThreadPoolExecutor(THREADS, "market"))
            application = self._application(threads)
            stack.enter_context(serving(application, listener, self._certificate))
            if self._certificate:  # which does not name loopback, where the pipeline calls
                listener = stack.enter_context(listen(LOOPBACK, 0, who="The marketplace"))
                stack.enter_context(serving(application, listener))
            self.url = url_of(listener)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stack.close()

    def requester(self, name: str, fees: FeeSchedule = NO_FEES) -> requesters.Keys:
        """The same keys each time."""
        return self.market.write(requesters.ensure, name, fees)

    def set_funding(self, name: str, cents: int) -> None:
        self.market.write(ledger.set_funding, name, cents)

    def add_media(self, path: Path) -> str:
        return media.add(self.market, path)

    def _check_encryption(self, host: str, url: str | None) -> None:
        if problem := plain_http_problem(host, url, has_certificate=bool(self._certificate)):
            raise PipelineError(problem)

    def _application(self, threads: ThreadPoolExecutor) -> Starlette:
        routes = [Route("/", endpoint, methods=["POST"]), *ROUTES]
        application = Starlette(
            routes=routes, exception_handlers={404: not_found, OperationalError: database_is_down}
        )
        limiter = RateLimiter(self.market.limits.requests_per_second)
        application.state.web = Web(
            self.market, self._public_url, self._frame_url, limiter, threads
        )
        return application


def _check_frame_host(frame_url: str, public_url: str | None) -> None:
    if not public_url:
        raise PipelineError(
            "A frame needs the site's address to hand in its answer. Give --public-url as well."
        )
    if urlsplit(frame_url).hostname == urlsplit(public_url).hostname:
        raise PipelineError(
            "The frame address needs a host name of its own: cookies are shared between ports."
        )


def as_origin(url: str, what: str) -> str:
    """Pages resolve /mturk/externalSubmit against the host, so a path would not survive."""
    try:
        parts = urlsplit(url)
        default_port = parts.port == {"http": 80, "https": 443}[parts.scheme]
        bare = parts.hostname and not (parts.path.strip("/") or parts.query or parts.username)
    except (KeyError, ValueError):
        bare = False
    if not bare:
        raise PipelineError(
            f"The {what} address {url!r} must be a scheme and a host with no path, "
            "such as https://hits.example.org."
        )
    host = parts.netloc.rpartition(":")[0] if default_port else parts.netloc
    return f"{parts.scheme}://{host.lower()}"
