"""HTTP to Prolific's API: the token, retries, paging, and whether a failed call took effect."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.network import is_loopback

TOKEN_VARIABLE = "PROLIFIC_TOKEN"
ADDRESS_VARIABLE = "PROLIFIC_API_URL"
PROLIFIC_API = "https://api.prolific.com/api/v1"
PROLIFIC_APP = "https://app.prolific.com"
RETRY_SECONDS = (0.5, 1, 2)
LONGEST_WAIT_SECONDS = 10
MAX_PAGES = 2_000
PAGE_ROWS = 100


class ProlificError(PipelineError):
    """A call failed, and may or may not have taken effect."""

    def __init__(self, message: str, status: int | None = None, retry_after: str = "") -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    @property
    def is_temporary(self) -> bool:
        return self.status is None or self.status in {408, 429} or self.status >= 500


class Refused(ProlificError):
    """A call certainly had no effect. `status` is None if it never reached Prolific."""


def retrying(is_worth_it: Callable[[ProlificError], bool]) -> Retrying:
    """Tries again after each of `RETRY_SECONDS`, or after as long as Prolific asks."""

    def seconds(state: RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "retry_after", "")
        if asked.isdecimal():
            return min(int(asked), LONGEST_WAIT_SECONDS)
        return RETRY_SECONDS[min(state.attempt_number, len(RETRY_SECONDS)) - 1]

    return Retrying(
        retry=retry_if_exception(
            lambda error: isinstance(error, ProlificError) and is_worth_it(error)
        ),
        stop=stop_after_attempt(len(RETRY_SECONDS) + 1),
        wait=seconds,
        reraise=True,
    )


def api_address() -> str:
    return (os.environ.get(ADDRESS_VARIABLE) or PROLIFIC_API).rstrip("/")


def web_address() -> str:
    """Where participants come from and go back to. It follows the API's address."""
    address = api_address()
    return PROLIFIC_APP if address == PROLIFIC_API else address.removesuffix("/api/v1")


@dataclass(frozen=True, slots=True)
class Access:
    token: str = field(repr=False)
    address: str

    @classmethod
    def from_environment(cls) -> "Access":
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not token or not (token.isascii() and token.isprintable()):
            raise PipelineError(
                f"{TOKEN_VARIABLE} does not hold a token. Make an API token in your Prolific "
                f"account's settings, and run: export {TOKEN_VARIABLE}=..."
            )
        access = cls(token, api_address())
        if not (access.address.startswith("https://") or access.is_local):
            raise PipelineError(
                f"{ADDRESS_VARIABLE} must start with https://, or the token could be read on its "
                "way. Unset it to use Prolific's own address."
            )
        return access

    @property
    def is_local(self) -> bool:
        return is_loopback(urlsplit(self.address).hostname or "")


class Transport:
    def __init__(self, access: Access) -> None:
        self._token = access.token
        self._http = httpx.Client(
            base_url=access.address,
            headers={"Authorization": f"Token {access.token}", "User-Agent": "mturk-pipeline"},
            timeout=httpx.Timeout(30, connect=10),
            verify=access.address.startswith("https:"),  # plain HTTP need load no certificates
            trust_env=not access.is_local,
        )

    def close(self) -> None:
        self._http.close()

    def once(self, method: str, path: str, body: object = None) -> Any:
        """Make a call that must not be repeated."""
        return self._read(self._send(method, path, body))

    def repeatable(self, method: str, path: str, body: object = None) -> Any:
        """Make a call that does no harm twice, again after throttling or a fault."""
        return retrying(lambda error: error.is_temporary)(self.once, method, path, body)

    def rows(self, path: str, **query: str | int) -> Iterator[Any]:
        """Every row of a list.

        Where it has links, only they say where it ends: a page too far is a 404. Workspaces and
        projects come with a count alone, and are paged by offset.
        """
        following: str | None = str(httpx.QueryParams(query))
        offset = 0
        for _ in range(MAX_PAGES):
            page = self.repeatable("GET", f"{path}?{following}")
            try:
                rows = list(page["results"])
                offset += len(rows)
                if links := page.get("_links"):
                    # Only the link's query is used, so that the token goes to no other host.
                    following = urlsplit((links.get("next") or {}).get("href") or "").query
                elif rows and offset < (page.get("meta") or {}).get("count", 0):
                    following = str(httpx.QueryParams(**query, limit=PAGE_ROWS, offset=offset))
                else:
                    following = None
            except (KeyError, TypeError, AttributeError):
                raise ProlificError(f"Prolific's reply to GET {path} is not a list.") from None
            yield from rows
            if not following:
                return
        raise ProlificError(f"Prolific's list {path} has over {MAX_PAGES:,} pages.")

    def _send(self, method: str, path: str, body: object) -> httpx.Response:
        try:
            return self._http.request(method, path, json=body)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Refused(f"Cannot reach Prolific at {self._http.base_url} ({error}).") from None
        except httpx.HTTPError as error:
            error_type = type(error).__name__
            raise ProlificError(
                f"Prolific gave no reply to {method} {path} ({error_type})."
            ) from None

    def _read(self, response: httpx.Response) -> Any:
        try:
            body = response.json()
        except ValueError:
            body = None
        if response.is_success:
            return body
        status, request = response.status_code, response.request
        reason = " ".join(_reason(body).replace(self._token, "[token]").split())[:300]
        message = f"Prolific answered {status} to {request.method} {request.url.path}: {reason}"
        if status == 401:
            message += f" Check the token in {TOKEN_VARIABLE}."
        failure = Refused if response.is_client_error and status != 408 else ProlificError
        raise failure(message, status, response.headers.get("Retry-After", ""))


def _reason(body: Any) -> str:
    """Errors come nested or flat, and their detail is a string, a list or a mapping."""
    error = body.get("error", body) if isinstance(body, dict) else None
    if not isinstance(error, dict):
        return "no reason was given."
    parts = (error.get(key) for key in ("title", "message", "detail"))
    return " ".join(str(part) for part in parts if part)
