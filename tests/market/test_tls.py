"""The marketplace over HTTPS: behind nginx, and with a certificate of its own."""

import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
import yaml
from botocore.config import Config
from playwright.sync_api import expect

from mturk_pipeline import api
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market.server import MarketServer
from mturk_pipeline.network import Certificate
from tests.conftest import absent
from tests.databases import migrated
from tests.market.parties import World, aws_session, hit_request, html_question
from tests.market.submitting_page import SUBMITTING_PAGE

# The `server` block is the one in docs/production.md.
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {certificate.chain};
        ssl_certificate_key {certificate.key};
        location / {{
            proxy_pass {site};
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-For $remote_addr;
            proxy_set_header X-Forwarded-Proto $scheme;
        }}
    }}
}}
"""


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
        "-subj /CN=localhost -addext subjectAltName=DNS:localhost -out chain.pem -keyout key.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return Certificate(folder / "chain.pem", folder / "key.pem")


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_for_health(url, certificate, has_ended):
    trust = ssl.create_default_context(cafile=certificate.chain)
    while not has_ended():
        try:
            return httpx.get(f"{url}/health", verify=trust, trust_env=False).raise_for_status()
        except httpx.ConnectError:
            time.sleep(0.02)
    return None


@contextmanager
def nginx(folder, port, certificate, site):
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or absent("install nginx")
    (folder / "nginx.conf").write_text(NGINX.format(port=port, certificate=certificate, site=site))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            assert wait_for_health(f"https://localhost:{port}", certificate, proxy.poll)
            yield
        finally:
            proxy.terminate()


def test_a_requester_and_a_worker_meet_behind_nginx(browser, certificate, port, tmp_path):
    public = f"https://localhost:{port}"
    with (
        World(migrated(tmp_path / "market.db", "market"), public_url=public) as world,
        nginx(tmp_path, port, certificate, world.server.url),
        browser.new_context(ignore_https_errors=True) as context,
    ):
        keys = world.server.requester("lab")
        mturk = aws_session().client(
            "mturk",
            endpoint_url=public,
            aws_access_key_id=keys.access_key_id,
            aws_secret_access_key=keys.secret_access_key,
            verify=str(certificate.chain),
            config=Config(proxies={}),
        )
        hit = mturk.create_hit(**hit_request(Question=html_question(SUBMITTING_PAGE)))["HIT"]

        page, fetched = context.new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(world.invitation_link())
        page.get_by_label("Your name").fill("Ada")
        page.get_by_label("I have read this").check()
        page.get_by_role("button", name="Join").click()
        page.wait_for_url(lambda url: "/join/" not in url)
        page.goto(world.group_link(hit["HITGroupId"]))
        page.get_by_role("button", name="Accept").click()
        expect(page).to_have_url(re.compile("/assignments/"))
        page.frames[1].wait_for_load_state()
        page.frame_locator("#hit").get_by_role("button", name="Submit").click()
        expect(page).not_to_have_url(re.compile("/assignments/"))

        [assignment] = mturk.list_assignments_for_hit(HITId=hit["HITId"])["Assignments"]
        assert "<FreeText>normal</FreeText>" in assignment["Answer"]
        assert {(each["secure"], each["httpOnly"]) for each in context.cookies()} == {(True, True)}
        assert not [url for url in fetched if url.startswith("http:")]


@pytest.fixture
def write(tmp_path):
    (tmp_path / "items.csv").write_text("id,text\na,One.\nb,Two.\n")
    (tmp_path / "controls.csv").write_text("id,text,label\nc,Three.,yes\nd,Four.,no\n")

    def write(**keys):
        task = {"title": "Is it?", "labels": ["yes", "no"]}
        campaign = {"name": "a", "items": "items.csv", "controls": "controls.csv", "task": task}
        (tmp_path / "campaign.yaml").write_text(yaml.safe_dump(campaign | {"budget": 5} | keys))
        return tmp_path / "campaign.yaml"

    return write


def test_a_campaign_serves_https_with_its_own_certificate(write, certificate, port, tmp_path):
    shutil.copytree(certificate.chain.parent, tmp_path / "tls")
    public, interrupt = f"https://localhost:{port}", threading.Event()
    tls = {"certificate": "tls/chain.pem", "key": "tls/key.pem"}
    file = write(listen=f"127.0.0.1:{port}", public_url=public, tls=tls, poll_seconds=0.1)
    with ThreadPoolExecutor(1) as thread:
        daemon = thread.submit(api.run, file, interrupt=interrupt)
        try:
            assert wait_for_health(public, certificate, daemon.done), daemon.result()
            with pytest.raises(httpx.TransportError):
                httpx.get(f"http://127.0.0.1:{port}/health", verify=False, trust_env=False)
            while not api.status(file).reserved:
                assert not daemon.done(), daemon.result()
                time.sleep(0.1)
        finally:
            interrupt.set()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"listen": "8.8.8.8:8000"}, "8.8.8.8 is a public address"),
        ({"listen": "0.0.0.0:8000", "public_url": "http://[2600::1]"}, "is a public address"),
        ({"listen": "0.0.0.0:8443", "tls": {"certificate": "a", "key": "b"}}, "the public URL"),
        ({"public_url": "https://a.example", "tls": {"certificate": "a", "key": "b"}}, "`listen`"),
        ({"marketplace": "live", "tls": {"certificate": "a", "key": "b"}}, "only for the embedded"),
    ],
)
def test_a_campaign_that_could_not_be_served_safely_is_refused(write, keys, message):
    with pytest.raises(PipelineError, match=message):
        load_campaign(write(**keys))


def test_a_certificate_that_cannot_be_used_is_named(certificate):
    for files, message in [
        ((certificate.key, certificate.chain), "not a certificate and its key"),
        ((certificate.chain, certificate.key.with_name("gone.pem")), "gone.pem: cannot be read"),
    ]:
        with pytest.raises(PipelineError, match=message):
            MarketServer("", public_url="https://localhost", certificate=Certificate(*files))
