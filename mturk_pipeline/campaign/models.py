"""The keys of an entry of `models:`. Each description is also its line in the reference."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from mturk_pipeline.messages import listing, quote
from mturk_pipeline.network import is_loopback, is_web_address
from mturk_pipeline.questions.base import Question
from mturk_pipeline.sections import Broken, Section

MAX_MODELS = 20
THROUGH_AN_API = "through an API"
# The key that names each source of answers, and the other keys that go with it.
SOURCES = {
    "predictions": {"column", "model"},
    "endpoint": {"model", "api_key", "input_price", "output_price", "parallel", "max_tokens"},
    "train": {"encoder"},
}


def _variable(typed: str) -> str:
    """Settings are stored, so they may only name the key. The message must not repeat it."""
    if not re.fullmatch(r"\$\{\w+\}", typed):
        raise ValueError(
            'the key itself may not be in this file. Write "${KEY}" here, and set the environment '
            "variable KEY."
        )
    return typed


def _address(typed: str) -> str:
    if not is_web_address(typed) or re.search(r"[?#\s]", typed) or not typed.isprintable():
        raise ValueError("give a URL such as https://HOST/v1, with no password or ? in it.")
    return typed


class ModelSettings(Section):
    name: str = Field(min_length=1, max_length=80)
    """What `status`, the report and the data card call it."""
    predictions: Path | None = None
    """A table of its answers: `id,label[,confidence]`, or a column for each question."""
    column: str | None = None
    """The header of the answers in `predictions`, if it is not `label` or the model's name."""
    endpoint: Annotated[str, AfterValidator(_address)] | None = None
    """The base URL of an OpenAI-compatible API. The items' text is sent there."""
    model: str | None = None
    """Its name at the endpoint, or in the `model` column of `predictions`."""
    api_key: Annotated[str, AfterValidator(_variable)] | None = None
    """The environment variable that holds the endpoint's key, written as `"${KEY}"`."""
    input_price: Decimal | None = Field(None, ge=0, le=100_000)
    """Dollars for a million tokens sent. It is needed unless the endpoint is on this machine."""
    output_price: Decimal | None = Field(None, ge=0, le=100_000)
    """Dollars for a million tokens received."""
    parallel: int = Field(4, ge=1, le=64)
    """Calls to the endpoint at one time."""
    max_tokens: int = Field(200, ge=1, le=100_000)
    """The longest reply. A model that reasons before it answers needs some thousands."""
    train: Literal["ngram", "tfidf", "embedding"] | None = None
    """Train a model of this kind on the labels as they settle."""
    encoder: str | None = None
    """With `train: embedding`, a Hugging Face model or a folder in place of the default."""

    @property
    def host(self) -> str:
        return urlsplit(self.endpoint or "").hostname or ""

    @property
    def origin(self) -> str:
        """Where its answers come from, in words that may be published."""
        if self.endpoint:
            return f"{self.model}, {THROUGH_AN_API}"
        return f"a learner ({self.train})" if self.train else "a file of predictions"

    def can_answer(self, question: Question) -> bool:
        if question.compares or not question.has_consensus:
            return False
        if self.endpoint:
            return question.answer_schema is not None
        return bool(self.predictions or (question.classes and question.model_labels))


def broken_model_rules(
    models: Sequence[ModelSettings], questions: Sequence[Question]
) -> Iterator[Broken]:
    for index, model in enumerate(models):
        faults = list(_faults(model, questions))
        if model.name in (each.name for each in models[:index]):
            faults.append(("name", "has the name of another model. Give it its own."))
        for name, cause in faults:
            keys = f"models.{index}.{name} models.{index} task"
            yield keys, f"the model {quote(model.name)} {cause}"


def _faults(model: ModelSettings, questions: Sequence[Question]) -> Iterator[tuple[str, str]]:
    sources = [name for name in SOURCES if getattr(model, name)]
    if len(sources) != 1:
        yield "name", f"needs exactly one of {listing(list(SOURCES))}."
        return
    (source,) = sources
    for name in sorted(model.model_fields_set - {"name", source, *SOURCES[source]}):
        yield name, f"has {name}, which does not go with {source}. Remove it."
    if not any(map(model.can_answer, questions)):
        yield source, f"cannot answer this type of question by {source}. Remove the model."
    if model.column and len(questions) > 1:
        yield "column", "has one column for several questions. Name each after its question."
    if model.encoder and model.train not in {None, "embedding"}:
        yield "encoder", "has an encoder. Use `train: embedding`, or remove it."
    if model.endpoint:
        yield from _faults_of_endpoint(model)


def _faults_of_endpoint(model: ModelSettings) -> Iterator[tuple[str, str]]:
    if not model.model:
        yield "model", "lacks `model`. Add the name that its endpoint knows it by."
    if is_loopback(model.host):
        return
    if model.input_price is None or model.output_price is None:
        cure = "Add input_price and output_price, in dollars for a million tokens, or 0 if free."
        yield "input_price", f"has no prices, so the budget could not hold. {cure}"
    if model.api_key and urlsplit(model.endpoint or "").scheme != "https":
        yield "endpoint", "would send its key unencrypted. Use an https:// address."
