"""Who may come in. The token or a signed pass admits the owner, and a link admits its expert."""

import hmac
import os
import secrets
import socket
import time
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.requests import Request

from mturk_pipeline.console.expert_links import ExpertLink, add_link, links_of
from mturk_pipeline.console.workspace import OpenCampaign
from mturk_pipeline.errors import PipelineError

TOKEN_VARIABLE, HOSTS_VARIABLE = "MTURK_PIPELINE_TOKEN", "MTURK_PIPELINE_HOSTS"
SHORTEST_TOKEN = 16
PASS_SECONDS = 14 * 86_400


@dataclass(frozen=True, slots=True)
class Visitor:
    # Empty for the owner, who goes by their login's name.
    name: str = ""
    # An expert may open only this queue of this campaign.
    campaign: str = ""
    queue: str = ""

    @property
    def is_owner(self) -> bool:
        return not self.campaign


class Access:
    def __init__(self, host: str, port: int, campaigns: Mapping[str, OpenCampaign]) -> None:
        self.port, self._campaigns = port, campaigns
        given = os.environ.get(TOKEN_VARIABLE)
        if given and len(given) < SHORTEST_TOKEN:
            raise PipelineError(
                f"{TOKEN_VARIABLE} is easy to guess. Give it {SHORTEST_TOKEN} characters or more."
            )
        self.token, self.is_made_up = given or secrets.token_urlsafe(24), not given
        # Browsers share a host's cookies between its ports.
        self.cookie = f"mturk_console_{port}"
        self.is_local = host == "localhost" or (_is_address(host) and ip_address(host).is_loopback)
        further = os.environ.get(HOSTS_VARIABLE, "").replace(",", " ").split()
        own = [] if self.is_local else [socket.gethostname()]
        self._hosts = {name.lower() for name in ("localhost", host, *own, *further)}

    def owners_pass(self) -> str:
        """It lasts two weeks, or until the token changes."""
        return self._signed(str(int(time.time()) + PASS_SECONDS))

    def admit_expert(self, name: str, campaign: OpenCampaign, queue: str) -> str:
        """Returns the secret of their link."""
        secret = secrets.token_urlsafe(24)
        link = ExpertLink(
            digest=self._digest(secret),
            name=name,
            campaign=campaign.key,
            queue=queue,
            port=self.port,
            ends=time.time() + PASS_SECONDS,
        )
        add_link(campaign, link)
        return secret

    def holder_of(self, secret: str) -> Visitor | None:
        if hmac.compare_digest(secret.encode(), self.token.encode()):
            return Visitor()
        ends = secret.partition(".")[0]
        if hmac.compare_digest(secret.encode(), self._signed(ends).encode()):
            return Visitor() if time.time() < int(ends) else None
        digest = self._digest(secret).encode()
        for link in (link for each in [*self._campaigns.values()] for link in links_of(each)):
            if hmac.compare_digest(digest, link.digest.encode()):
                return Visitor(link.name, link.campaign, link.queue)
        return None

    def knows_host(self, request: Request) -> bool:
        """Anyone can point a name of their own at this machine, and so reach it from their page."""
        address = request.headers.get("Host", "").lower()
        host = address[1:].partition("]")[0] if address[:1] == "[" else address.partition(":")[0]
        if _is_address(host):
            return ip_address(host).is_loopback or not self.is_local
        return host in self._hosts

    def _digest(self, secret: str) -> str:
        """Changing a token that the user chose ends the links that were made under it."""
        # Not the token itself, or a digest would be the signature of a pass.
        key = "expert " + ("" if self.is_made_up else self.token)
        return hmac.new(key.encode(), secret.encode(), "sha256").hexdigest()

    def _signed(self, claims: str) -> str:
        return f"{claims}.{hmac.new(self.token.encode(), claims.encode(), 'sha256').hexdigest()}"


def presented(request: Request) -> str | None:
    """The token or pass that a request names itself, as no other site can make a browser do."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return request.query_params.get("token", given.strip() if scheme.lower() == "bearer" else None)


def is_from_own_page(request: Request) -> bool:
    """With the port, since the worker site and the HITs are on this host too."""
    return request.headers.get("Origin", "").partition("://")[2] == request.headers.get("Host")


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
