from types import SimpleNamespace

import pytest

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.serving import split_address, url_for_others


@pytest.mark.parametrize(
    ("bound_to", "own_number", "link"),
    [
        ("127.0.0.1", "192.0.2.7", "http://127.0.0.1:8000"),
        ("0.0.0.0", "192.0.2.7", "http://192.0.2.7:8000"),
        ("::", "127.0.1.1", "http://lab-pc:8000"),
    ],
)
def test_a_shared_site_is_linked_by_an_address_that_others_can_reach(
    monkeypatch, bound_to, own_number, link
):
    monkeypatch.setattr("socket.gethostname", lambda: "Lab-PC")
    monkeypatch.setattr("socket.gethostbyname", lambda _: own_number)
    assert url_for_others(SimpleNamespace(getsockname=lambda: (bound_to, 8000))) == link


def test_a_port_alone_means_loopback():
    assert split_address("9100") == ("127.0.0.1", 9100)
    assert split_address("[::1]:9100") == ("::1", 9100)
    with pytest.raises(PipelineError, match="Write PORT or HOST:PORT"):
        split_address("localhost")
