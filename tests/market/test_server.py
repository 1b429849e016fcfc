import socket
from urllib.parse import urlsplit

import pytest

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market.prolific.offer import ENTRY_PATH
from mturk_pipeline.market.server import MarketServer
from mturk_pipeline.serving import LARGEST_HEAD_BYTES
from tests.market.parties import World, external_question, frame_of, html_question, refused


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(world):
    address = urlsplit(world.server.url)
    assert address.hostname == "127.0.0.1"
    with (
        pytest.raises(PipelineError, match=f"cannot listen on 127.0.0.1:{address.port}: Address"),
        MarketServer(world.database_url, port=address.port),
    ):
        pass


def test_keys_invitation_work_and_sign_in_outlast_a_restart(database_url):
    with World(database_url) as world:
        before = world.server.requester("lab"), world.invitation_link()
        world.publish()
        ada = world.worker()
        held, port = ada.accept(), urlsplit(world.server.url).port
    with World(database_url, port=port) as world:
        assert (world.server.requester("lab"), world.invitation_link()) == before
        ada.client = world.visitor(ada.client.cookies)
        assert ada.submit(held).is_success
        assert world.assignment(held)["WorkerId"] == ada.id


def test_an_outage_of_the_database_is_explained_to_everyone_and_logged_once(world, caplog):
    world.publish()
    ada = world.worker()
    held = ada.accept()
    with world.outage():
        pages = [ada.submit(held), *map(ada.get, ("/", "/health", f"{ENTRY_PATH}?STUDY_ID=1"))]
        with refused("ServiceUnavailable", "Try again"):
            world.balance()
    assert {(page.status_code, "reload it" in page.text) for page in pages} == {(503, True)}
    (entry,) = caplog.records
    assert "unable to open database file" in entry.message
    assert not entry.exc_info
    assert ada.submit(held).is_success


@pytest.mark.parametrize(
    "options",
    [
        {"public_url": "https://example.org/hits"},
        {"public_url": "example.org"},
        {"public_url": "https://example.org:port"},
        {"frame_url": "https://frames.example.org"},
        {"public_url": "https://example.org", "frame_url": "https://example.org:8443"},
    ],
)
def test_an_address_that_cannot_work_is_refused(options):
    with pytest.raises(PipelineError, match="address"):
        MarketServer("sqlite:///unused.db", **options)


def test_the_server_fetches_no_address_that_it_is_given(world):
    with socket.create_server(("127.0.0.1", 0)) as bait:
        url = f"http://127.0.0.1:{bait.getsockname()[1]}/task"
        world.publish(Question=external_question(url))
        world.publish(Question=html_question(f'<img src="{url}">'))
        with pytest.raises(PipelineError):
            world.publish(Question=f'<!DOCTYPE x SYSTEM "{url}">{html_question()}')
        ada = world.worker(contact=url)
        external, inline = ada.accept(), ada.accept()
        assert frame_of(ada.get(f"/assignments/{external}")).startswith(url)
        assert url in ada.get(frame_of(ada.get(f"/assignments/{inline}"))).text
        ada.submit(external, link=url).raise_for_status()
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()


def test_headers_that_never_end_are_cut_off(world):
    visitor = world.visitor()
    for _ in range(3):
        assert visitor.get("/health", headers={"X-Long": "x" * 60_000}).is_success
    with socket.create_connection(("127.0.0.1", urlsplit(world.server.url).port), 30) as client:
        client.sendall(b"GET /health HTTP/1.1\r\nX-Long: ".ljust(LARGEST_HEAD_BYTES + 1, b"x"))
        assert client.recv(100).startswith(b"HTTP/1.1 400")
