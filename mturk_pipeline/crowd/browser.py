"""One worker's visits to the worker site, with the requests that a person's browser would make."""

from collections.abc import Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import httpx

from mturk_pipeline.crowd.markup import choices, hidden_fields, parse, text_of, with_class, with_id
from mturk_pipeline.errors import PipelineError

TIMEOUT_SECONDS = 30


class SiteUnavailable(Exception):
    """The site gave no usable reply. It may be restarting, so try again later."""


@dataclass(frozen=True, slots=True)
class Assignment:
    address: httpx.URL
    # The address and the content of the frame that holds the HIT.
    frame: httpx.URL
    html: str


class Browser:
    def __init__(self, link: httpx.URL, name: str, transport: httpx.BaseTransport) -> None:
        self._link, self._name = link, name
        # Each worker has their own cookies, and all share the connections.
        self._client = httpx.Client(transport=transport, timeout=TIMEOUT_SECONDS)
        self._csrf = ""
        # What the worker has done towards getting a HIT: joining, consents and qualifications.
        self.steps: set[str] = set()

    def take_hit(self) -> Assignment | None:
        """Accept a HIT or, failing that, take the step that the site asks for first."""
        if not self._csrf:
            self._join()
        reply = self._visit("/accept", {"csrf": self._csrf})
        if reply.is_error:
            reply = self._visit("/")
        page = parse(reply.text)
        if held := with_class(page, "resume"):
            # Accepted earlier, but the reply was lost.
            reply = self._visit(held[0].attrib["href"])
            page = parse(reply.text)
        elif (consent := with_id(page, "consent")) is not None:
            self._visit(reply.url, _ticked(consent), follow=False)
            self.steps.add(text_of(consent))
        else:
            for address in {link.attrib["href"] for link in with_class(page, "qualify")}:
                self._qualify(address)
                self.steps.add(address)
        if (iframe := with_id(page, "hit")) is None:
            return None
        frame = reply.url.join(iframe.attrib["src"])
        if frame.path.startswith("/frame/"):
            return Assignment(reply.url, frame, self.load(frame).decode())
        # An external question is no campaign's, and its page is not the site's: leave it unopened.
        return Assignment(reply.url, frame, "")

    def submit(self, assignment: Assignment, fields: Mapping[str, str]) -> bool:
        """False when the site refuses the answer, as it does a late one."""
        form = {"assignmentId": assignment.frame.params["assignmentId"], **fields}
        return not self._visit("/mturk/externalSubmit", form, follow=False).is_error

    def return_hit(self, assignment: Assignment) -> None:
        self._visit(f"{assignment.address.path}/return", {"csrf": self._csrf}, follow=False)

    def load(self, address: httpx.URL | str) -> bytes:
        reply = self._visit(address)
        if reply.is_error:
            raise SiteUnavailable(f"{reply.url.path} gave status {reply.status_code}")
        return reply.content

    def _join(self) -> None:
        if (form := with_id(parse(self._visit(self._link).text), "join")) is not None:
            self._visit(self._link, _ticked(form) | {"name": self._name}, follow=False)
        # Only a worker has this page, and it has a form even while no HIT is open.
        self._csrf = hidden_fields(parse(self._visit("/account").text)).get("csrf", "")
        if not self._csrf:
            raise PipelineError(
                f"Nobody can join at {self._link}. Use the link that `run` or `market invite` "
                "printed, and one that admits more than one worker."
            )
        self.steps.add("join")

    def _qualify(self, address: str) -> None:
        """Request a qualification. A tutorial's questions each have one answer to tick."""
        reply = self._visit(address)
        for step in ("request", "test"):
            if (form := with_id(parse(reply.text), step)) is not None:
                reply = self._visit(reply.url.join(form.get("action", "")), _ticked(form))

    def _visit(
        self, address: httpx.URL | str, form: Mapping[str, str] | None = None, follow: bool = True
    ) -> httpx.Response:
        try:
            reply = self._client.request(
                "GET" if form is None else "POST",
                self._link.join(address),
                data=form,
                follow_redirects=follow,
            )
        except httpx.RequestError as error:
            raise SiteUnavailable(str(error) or type(error).__name__) from error
        if reply.is_server_error or reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
            raise SiteUnavailable(f"status {reply.status_code}")
        return reply


def _ticked(form: Element) -> dict[str, str]:
    return hidden_fields(form) | {name: values[0] for name, values in choices(form).items()}
