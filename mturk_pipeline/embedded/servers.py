"""Start the embedded marketplace's server, and share it between campaigns."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.poll_context import log_for
from mturk_pipeline.database import database_key
from mturk_pipeline.embedded.backend import EmbeddedBackend
from mturk_pipeline.embedded.recruiting import prolific_backend
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market.server import MarketServer
from mturk_pipeline.serving import split_address
from mturk_pipeline.store.sessions import Store


class EmbeddedMarkets:
    """Campaigns with the same database and address share one server while any of them needs it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[tuple[str, str | None], tuple[MarketServer, ExitStack, set[str]]] = {}

    @contextmanager
    def backend(self, campaign: Campaign, store: Store) -> Iterator[EmbeddedBackend]:
        key = (database_key(campaign.database), campaign.listen)
        with self._lock:
            if key not in self._running:
                stack = ExitStack()
                self._running[key] = (_start(stack, campaign, store), stack, set())
            server, stack, users = self._running[key]
            users.add(campaign.name)
        try:
            with store.writing() as session:
                session.campaign.port = urlsplit(server.url).port
            if campaign.prolific:
                with prolific_backend(server, campaign, store) as backend:
                    yield backend
            else:
                yield EmbeddedBackend(server, campaign)
        finally:
            with self._lock:
                users.remove(campaign.name)
                if not users:
                    del self._running[key]
                    stack.close()


def _start(stack: ExitStack, campaign: Campaign, store: Store) -> MarketServer:
    certificate = campaign.tls.files(campaign.file.parent) if campaign.tls else None

    def serve(host: str, port: int) -> MarketServer:
        return stack.enter_context(
            MarketServer(
                campaign.database, host, port, campaign.public_url, certificate=certificate
            )
        )

    if certificate:
        certificate.check()  # here, so that its fault is not put down to `listen`
    host, port = split_address(campaign.listen or "0")
    with store.reading() as session:
        last_port = None if port else session.campaign.port
    if last_port:  # so that the workers' links still open
        with suppress(PipelineError):
            return serve(host, last_port)
    try:
        server = serve(host, port)
    except PipelineError as error:
        if not (campaign.listen and isinstance(error.__cause__, OSError)):
            raise
        raise PipelineError(f"{campaign.file}, key 'listen': {error}") from error
    if last_port:
        log_for(campaign).warning("Port %d is taken, so workers need a new link.", last_port)
    return server
