"""Calls to an OpenAI-compatible chat API, and what each costs.

No message quotes the server's own words, which may repeat the key or an item's text.
"""

import json
import math
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from pydantic import BaseModel, Field, ValidationError

from mturk_pipeline.campaign.models import ModelSettings
from mturk_pipeline.campaign.settings import TaskSettings
from mturk_pipeline.clock import utc_now
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.network import is_loopback
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Item, Value
from mturk_pipeline.voters import prompts

TIMEOUT = httpx.Timeout(120, connect=10)
MAX_REPLY_BYTES = 10_000_000
MAX_WAIT_SECONDS = 3600
# A token is a byte or more. A server's chat template may add this many.
TEMPLATE_TOKENS = 200
# Parameters that some servers refuse, each with the name to try in its place.
OPTIONAL = {
    "max_tokens": "max_completion_tokens",
    "logprobs": None,
    "temperature": None,
    "response_format": None,
}
BAD_REQUEST = {400, 413, 422}
CURES = {
    400: "Check `model`. If other items got answers, these are too long or were filtered out.",
    401: "Check the key in `api_key`.",
    403: "Check what the key in `api_key` may use.",
    404: "Check `model`, and that `endpoint` ends as its maker says, often in /v1.",
    429: "Check the account's quota, or lower `parallel`.",
}


@dataclass(frozen=True, slots=True)
class Reply:
    # None for a refusal or an unreadable reply.
    value: Value | None
    confidence: float | None
    cost_micros: int


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str
    # Whether the server may have done the work and charged for it.
    may_have_cost: bool = False
    # Whether the fault may lie with this item, as when it is too long.
    may_be_the_item: bool = False
    wait_seconds: float | None = None


class _Token(BaseModel):
    token: str
    logprob: float


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Part(BaseModel):
    # Reasoning has none.
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        content = self.content or ""
        return content if isinstance(content, str) else "".join(each.text for each in content)


class _Choice(BaseModel):
    message: _Message
    # Read apart, so that an odd form of it loses no answer.
    logprobs: Any = None


class _Usage(BaseModel):
    prompt_tokens: int = Field(ge=1, le=10**8)
    completion_tokens: int = Field(ge=0, le=10**8)
    total_tokens: int | None = Field(None, le=10**9)

    @property
    def received(self) -> int:
        """Some servers charge for reasoning, and count it only in the total."""
        return max(self.completion_tokens, (self.total_tokens or 0) - self.prompt_tokens)


def key_of(model: ModelSettings) -> str | None:
    if not model.api_key:
        return None
    key = os.environ.get(name := model.api_key[2:-1], "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise PipelineError(
            f"The model {model.name!r} needs its key in the environment variable {name}. "
            f"Run: export {name}=..."
        )
    return key


def require_keys(models: Iterable[ModelSettings]) -> None:
    for model in models:
        key_of(model)


def request_for(
    model: ModelSettings, task: TaskSettings, question: Question, item: Item
) -> dict[str, Any]:
    schema = {"name": "answer", "strict": True, "schema": prompts.reply_schema(question)}
    return {
        "model": model.model,
        "messages": prompts.messages(task, question, item),
        "response_format": {"type": "json_schema", "json_schema": schema},
        "max_tokens": model.max_tokens,
        "temperature": 0,
        "logprobs": True,
    }


def max_cost_micros(model: ModelSettings, request: dict[str, Any]) -> int:
    sent = len(json.dumps(request, ensure_ascii=False).encode()) + TEMPLATE_TOKENS
    return _cost_micros(model, sent, model.max_tokens)


class Endpoint:
    """Several threads may ask at once."""

    def __init__(self, model: ModelSettings) -> None:
        self._model = model
        self._refused: frozenset[str] = frozenset()

    def connect(self) -> httpx.Client:
        key, address = key_of(self._model), self._model.endpoint or ""
        return httpx.Client(
            base_url=address.rstrip("/").removesuffix("/chat/completions"),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=TIMEOUT,
            verify=address.lower().startswith("https:"),  # plain HTTP need load no certificates
            trust_env=not is_loopback(self._model.host),
        )

    def ask(
        self, http: httpx.Client, question: Question, request: dict[str, Any]
    ) -> Reply | Failure:
        return self._ask_without(self._refused, http, question, request)

    def _ask_without(
        self,
        refused: frozenset[str],
        http: httpx.Client,
        question: Question,
        request: dict[str, Any],
    ) -> Reply | Failure:
        sent = {OPTIONAL[k] if k in refused else k: value for k, value in request.items()}
        sent.pop(None, None)
        try:
            with http.stream("POST", "/chat/completions", json=sent) as response:
                body = _read_json(response)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            return Failure("It cannot be reached. Check `endpoint`, and that its server is up.")
        except httpx.HTTPError as error:
            reason = f"It gave no reply ({type(error).__name__})."
            return Failure(reason, may_have_cost=True, may_be_the_item=True)
        if response.is_success:
            # Only now, because an error may name a parameter that is not at fault.
            self._refused |= refused
            return self._reply(question, request, body)
        status = response.status_code
        error_text = str(body.get("error") or body.get("detail") or body.get("message"))
        if status in BAD_REQUEST and (named := {n for n in OPTIONAL if n in error_text} - refused):
            return self._ask_without(refused | named, http, question, request)
        return Failure(
            f"It answered {status}. {CURES.get(status, 'See its own log or status page.')}",
            # A gateway may have lost a reply that was made.
            may_have_cost=status in {502, 504},
            may_be_the_item=status in {*BAD_REQUEST, 500, 502, 504},
            wait_seconds=_wait_seconds(response.headers.get("Retry-After", "")),
        )

    def _reply(
        self, question: Question, request: dict[str, Any], body: dict[str, Any]
    ) -> Reply | Failure:
        cost, value, confidence = max_cost_micros(self._model, request), None, None
        with suppress(ValidationError):
            used = _Usage.model_validate(body.get("usage"))
            cost = _cost_micros(self._model, used.prompt_tokens, used.received)
        if "choices" not in body:
            reason = f"Its reply is no chat completion. {CURES[404]}"
            return Failure(reason, may_have_cost=True, may_be_the_item=True)
        with suppress(ValidationError, LookupError, TypeError):
            choice = _Choice.model_validate(body["choices"][0])
            if not choice.message.refusal:
                value = prompts.read_answer(question, choice.message.text)
            tokens = _Logprobs.model_validate(choice.logprobs).content or []
            confidence = prompts.confidence([(each.token, each.logprob) for each in tokens])
        return Reply(value, None if value is None else confidence, cost)


def _cost_micros(model: ModelSettings, sent: int, received: int) -> int:
    """Dollars for a million tokens are millionths of a dollar for one."""
    return math.ceil(sent * (model.input_price or 0) + received * (model.output_price or 0))


def _read_json(response: httpx.Response) -> dict[str, Any]:
    """Empty for a body that is too long or is no JSON object."""
    data = bytearray()
    for part in response.iter_bytes():
        data += part
        if len(data) > MAX_REPLY_BYTES:
            return {}
    try:
        # A server may split a character between two tokens.
        body = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    if isinstance(body, list) and body:  # some servers put an error in a list
        body = body[0]
    return body if isinstance(body, dict) else {}


def _wait_seconds(retry_after: str) -> float | None:
    """The header has a number of seconds, or a date."""
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(retry_after) - utc_now()).total_seconds()
        except (ValueError, TypeError):
            return None
    return min(seconds, MAX_WAIT_SECONDS) if seconds >= 0 else None
