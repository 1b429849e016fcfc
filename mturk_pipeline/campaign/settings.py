"""The campaign file's keys. Each description is also that key's line in the reference."""

import os
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mturk_pipeline.campaign.models import MAX_MODELS, ModelSettings
from mturk_pipeline.campaign.prolific import ProlificSettings
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.methods import find_method
from mturk_pipeline.documents.identifiers import find_identifiers
from mturk_pipeline.documents.settings import Splitting
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cell_types import known_type
from mturk_pipeline.languages import Language, find_language, phrase
from mturk_pipeline.money import round_cents
from mturk_pipeline.network import Certificate
from mturk_pipeline.questions.base import Question, StoppingRule
from mturk_pipeline.questions.batch import Batch
from mturk_pipeline.questions.compare import COMPARE, ComparedType, compared_questions
from mturk_pipeline.questions.registry import DEFAULT_TYPE, question_type
from mturk_pipeline.questions.score import Scale
from mturk_pipeline.sections import YEAR_SECONDS, Dollars, Section, Share

MARKETPLACES = ("local", "sandbox", "live")
MAX_QUESTIONS = 30
SECONDS_PER_QUESTION = 12
MOST_PERSONAL_LINKS = 1000
# In a task without `questions`, these keys describe its only question.
QUESTION_KEYS = ("type", "labels", "scale", "cant_tell")
# Amazon charged more from this many assignments, and no smaller HIT can be extended to it.
LARGE_HIT = 10


class Columns(Section):
    id: str = "id"
    """Header of the column that identifies an item."""
    text: str = "text"
    """Header of the sentence to judge."""
    context: str = "context"
    """Header of the passage around the sentence."""
    component: str = "component"
    """Header of the thing the sentence is judged for."""
    document: str = "document"
    """Header of the document that the sentence comes from."""
    image: str = "image"
    """Header of an image's path or URL. A folder, or several joined by `|`, is a frame stack."""
    label: str | tuple[str, ...] = "label"
    """Header of a control's label, or a list with one header for each expert."""
    expert: str = "expert"
    """Header of the expert's name, where a control has one row for each expert."""

    @property
    def label_headers(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else self.label


class Example(Section):
    text: str = ""
    """The example's sentence."""
    component: str = ""
    """What it is judged for."""
    image: str = ""
    """Its image or frame stack."""
    label: str = ""
    """Its right answer: a label, or a number on the scale."""
    answers: dict[str, str] = Field(default_factory=dict)
    """With several questions, its right answer to each, by the question's name."""
    why: str = ""
    """The reason, shown to workers."""
    identifiers_ok: bool = False
    """It only looks as if it identifies a patient. Without this, such an example is not shown."""

    @property
    def identifiers(self) -> list[str]:
        """The kinds of identifier for which it is held back."""
        shown = f"{self.text} {self.component} {self.why}"
        return [] if self.identifiers_ok else find_identifiers(shown)


def _as_its_type(typed: object) -> object:
    if not isinstance(typed, dict):
        return typed
    name = _known_type(typed.get("type", DEFAULT_TYPE))
    return question_type(name).model_validate(typed | {"type": name})


def _known_type(name: object) -> str:
    try:
        question_type(str(name))
    except PipelineError as error:
        raise ValueError(str(error)) from None
    return str(name)


def _type_or_compare(name: str) -> str:
    return name if name == COMPARE else _known_type(name)


class TaskSettings(Section):
    type: Annotated[str, AfterValidator(_type_or_compare)] = DEFAULT_TYPE
    """The question's type, or `compare`, which asks it as each of the types in `paradigms`."""
    title: str = Field(min_length=1, max_length=128)
    """The question, which is also the HIT's title."""
    instructions: str = ""
    """Plain text shown above the items."""
    language: str = "en"
    """Of the pages that workers see: `en`, `de`, `es`, `fr`, `pt`, `zh`, `ja`, `ar`, or any with a
    catalogue such as `it.po` beside this file."""
    labels: tuple[str, ...] = ()
    """The classes, two or more. In a comparison, the low class and then the high one."""
    scale: Scale = Scale()
    """The range of scores, and of the controls' values in a rank task."""
    cant_tell: bool = False
    """Offer "can't tell", which is no class and no miss."""
    questions: tuple[Annotated[SerializeAsAny[Question], BeforeValidator(_as_its_type)], ...] = (
        Field((), max_length=MAX_QUESTIONS)
    )
    """Several questions about each item, in place of `type`, `labels`, `scale` and `cant_tell`."""
    show: tuple[str, ...] = Field((), max_length=20)
    """Further columns of an item to show to workers."""
    examples: tuple[Example, ...] = ()
    """Items of known value, shown with the instructions."""
    tutorial: bool = False
    """Make each worker go through the examples before their first HIT."""
    twins: Share = 0
    """Share of images that are shown again turned by 180 degrees, to measure reliability."""
    paradigms: tuple[ComparedType, ...] = ("classify", "score", "rank")
    """The question types that `compare` uses."""
    template: Path | None = None
    """A Jinja2 page to use instead of the built-in one."""
    batch: Batch | None = None
    """An old MTurk template, in place of any question. The `batch` command writes this."""

    @property
    def is_comparison(self) -> bool:
        return self.type == COMPARE

    @property
    def asked(self) -> tuple[Question, ...]:
        """Its questions, however they were written."""
        if self.batch:
            return (self.batch,)
        if self.questions:
            return self.questions
        if self.is_comparison:
            return compared_questions(self.paradigms, self.labels, self.scale)
        model = question_type(self.type)
        own = {key: getattr(self, key) for key in QUESTION_KEYS if key in model.model_fields}
        return (model.model_validate(own),)

    @property
    def shown_examples(self) -> tuple[Example, ...]:
        return tuple(each for each in self.examples if not each.identifiers)

    @property
    def asked_columns(self) -> tuple[str, ...]:
        """The columns that the questions need in every item."""
        return tuple(dict.fromkeys(name for question in self.asked for name in question.columns))

    @property
    def shown_columns(self) -> tuple[str, ...]:
        optional = (name for question in self.asked for name in question.optional_columns)
        return (*self.show, *self.asked_columns, *optional)

    def field_of(self, question: Question) -> str:
        """The name of its fields on a page, before `_1`, `_2`, ..."""
        return question.name if self.questions else question.lone_field

    def key_of(self, question: Question) -> str:
        """What users call it, in `--task` and in a report."""
        return question.name if self.questions else question.type

    def answer_of(self, example: Example, question: Question) -> str:
        """An example's right answer as it was typed, or ""."""
        is_meant = len(self.questions) < 2 or question == self.questions[0]
        return example.answers.get(question.name, example.label if is_meant else "")


class HitSettings(Section):
    items: int = Field(3, ge=1, le=50)
    """Places per HIT, controls included."""
    controls: float = Field(1, ge=0)
    """Controls per HIT on average. Rank tasks give the same share of places to whole HITs."""
    reward: Dollars = Decimal("0.10")
    """Dollars per assignment. 0 is for volunteers."""
    seconds_per_item: float | None = Field(None, gt=0)
    """Your guess at a worker's pace, from which `check` estimates hourly pay. By default 12 for
    each question."""
    duration_seconds: int = Field(1800, ge=30, le=YEAR_SECONDS)
    """Time a worker has after accepting."""
    lifetime_seconds: int = Field(259_200, ge=30, le=YEAR_SECONDS)
    """Time a HIT is on offer before it is re-posted."""
    max_open: int = Field(200, ge=1, le=100_000)
    """The most HITs open at once."""


class PolicySettings(StoppingRule):
    name: Literal["agreement", "adaptive"] = "agreement"
    """The rule that decides which votes to buy."""
    target_accuracy: float | None = Field(None, gt=0.5, lt=1)
    """For `adaptive`: the label accuracy to aim at."""
    target_cost: Dollars | None = Field(None, gt=0)
    """For `adaptive`: dollars to spend on the most accurate labels that they can buy."""


class Qualification(Section):
    id: str = Field(pattern=r"^[A-Z0-9]{1,64}$")
    """The id of a qualification type."""
    comparator: Literal[
        "Exists",
        "DoesNotExist",
        "EqualTo",
        "NotEqualTo",
        "LessThan",
        "LessThanOrEqualTo",
        "GreaterThan",
        "GreaterThanOrEqualTo",
        "In",
        "NotIn",
    ] = "Exists"
    """How a worker's value is compared."""
    values: tuple[int, ...] = Field((), max_length=15)
    """What it is compared with."""


class BonusSettings(Section):
    amount: Dollars = Field(gt=0)
    """Dollars for each run of controls answered well."""
    controls: int = Field(10, ge=1)
    """The number of controls in a run."""
    accuracy: Share = 0.9
    """The share of the run that must be right."""


class WorkerSettings(Section):
    approval_rate: int | None = Field(None, ge=0, le=100)
    """The lowest percentage of approved work that a worker must have."""
    locales: tuple[Annotated[str, Field(pattern=r"^[A-Z]{2}(-[A-Z]{2})?$")], ...] = Field(
        (), max_length=30
    )
    """Where workers must live, such as `GB` or `US-CA`."""
    qualifications: tuple[Qualification, ...] = Field((), max_length=3)
    """Requirements on qualifications of your own."""
    accuracy_floor: Share | None = None
    """Workers significantly below this on controls get no more HITs. 0 turns it off. The default
    is a quarter of the way from guessing to perfect: 0.625 with two classes."""
    bonus: BonusSettings | None = None
    """A bonus for accuracy."""
    reject: bool = False
    """Reject empty answers, and missed controls by workers below the floor."""
    reject_feedback: str = Field(
        phrase("Too many of your answers were missing or differed from those of our experts."),
        min_length=1,
        max_length=1024,
    )
    """What a rejected worker is told."""


class Fees(Section):
    """A marketplace's charges. The defaults are Amazon's."""

    rate: Decimal = Field(Decimal("0.2"), ge=0)
    """Share of each reward and bonus."""
    minimum: Dollars = Decimal("0.01")
    """The least fee on one assignment or bonus."""
    large_hit_rate: Decimal = Field(Decimal("0.2"), ge=0)
    """A further share of the reward on HITs with ten or more assignments."""

    def with_fee(self, cents: int, *, assignments: int = 1) -> int:
        """What one reward or bonus costs the requester."""
        rate = self.rate + (self.large_hit_rate if assignments >= LARGE_HIT else 0)
        return cents + max(round_cents(cents * rate), round_cents(self.minimum * 100))


NO_FEES = Fees(rate=Decimal(0), minimum=Decimal(0), large_hit_rate=Decimal(0))


class InvitationSettings(Section):
    personal: int = Field(0, ge=0, le=MOST_PERSONAL_LINKS)
    """Personal links that `run` prints, each good for one account."""
    shared: int | None = Field(None, ge=0, le=1_000_000)
    """Accounts that the shared link admits. By default any number, or none with personal links."""

    @property
    def shared_limit(self) -> int | None:
        return 0 if self.shared is None and self.personal else self.shared


class TlsSettings(Section):
    certificate: Path
    """The site's certificate chain, as a PEM file."""
    key: Path
    """Its private key, as a PEM file with no password."""

    def files(self, folder: Path) -> Certificate:
        """Relative paths start at `folder`."""
        paths = (os.path.expanduser(each) for each in (self.certificate, self.key))  # noqa: PTH111
        return Certificate(*(folder / path for path in paths))


class Campaign(Section):
    """A campaign as loaded, with its paths and a SQLite address made absolute."""

    file: Path
    """Set by the loader, not by the user."""
    name: str = Field(min_length=1, max_length=80)
    """Identifies the campaign in its database."""
    items: Path
    """The table of items, or a folder of images."""
    documents: Path | None = None
    """In place of `items`: a folder of .txt, .docx and .pdf files, or a table of `id,text`."""
    components: Path | None = None
    """With `documents`: a table of `component,terms`, with the terms joined by `|`."""
    splitting: Splitting = Splitting()
    """How `documents` become items."""
    controls: Path | None
    """The table of controls: the same columns, and `label`. Left empty, there are none."""
    added_controls: Path | None = None
    """Further controls, made of items in the console or by `item control`, which set this key."""
    crowd_controls: Path | None = None
    """Further controls, from `controls --from-crowd`. No figure of accuracy rests on them."""
    columns: Columns = Columns()
    """Your own headers, where they differ from ours. `image: ''` leaves that column unused."""
    column_types: dict[str, Annotated[str, AfterValidator(known_type)]] = Field(
        default_factory=dict
    )
    """How exports type the items' own columns, as `stars: integer`. Parquet brings its own."""
    class_types: dict[str, Annotated[str, AfterValidator(known_type)]] = Field(default_factory=dict)
    """How exports and models type a question's classes, as `label: integer`. Else they are text."""
    task: TaskSettings
    """What workers are asked."""
    hit: HitSettings = HitSettings()
    """How items are packed and paid."""
    models: tuple[ModelSettings, ...] = Field((), max_length=MAX_MODELS)
    """Models that vote beside people. With them, the default policy is `adaptive`."""
    policy: PolicySettings = Field(PolicySettings(), validate_default=True)
    """When an item has enough votes."""
    method: str | None = None
    """How votes become labels: one of the task's methods of `aggregate`."""
    workers: WorkerSettings = WorkerSettings()
    """Who may work, and what follows from their accuracy."""
    budget: Dollars
    """Dollars, fees and bonuses included."""
    fees: Fees | None = None
    """The marketplace's charges. The default is Amazon's schedule, and no fee on `local`."""
    marketplace: str = "local"
    """`local` (embedded), `sandbox`, `live` or an endpoint URL."""
    listen: str | None = None
    """`HOST:PORT` for the embedded marketplace. The default is loopback."""
    public_url: str | None = None
    """The address at which workers reach the embedded marketplace."""
    tls: TlsSettings | None = None
    """A certificate with which the embedded marketplace serves HTTPS itself."""
    invitations: InvitationSettings = InvitationSettings()
    """Who can join the embedded marketplace."""
    consent: str | None = None
    """What workers agree to when they join the embedded marketplace."""
    prolific: ProlificSettings | None = None
    """Recruit workers to the embedded marketplace from Prolific, and pay them there."""
    database: str = Field("sqlite:///campaign.db", repr=False)
    """A SQLite or Postgres address. `${NAME}` is filled in from the environment."""
    poll_seconds: float = Field(30, gt=0)
    """Time between polls."""
    identifiers_ok: bool | tuple[str, ...] = False
    """Ids of rows that only look as if they identify a patient, or `true` for all. With
    `documents`, `true` turns masking off."""
    seed: int = Field(0, ge=0)
    """Fixes every random choice."""

    @model_validator(mode="before")
    @classmethod
    def _items_are_the_documents(cls, typed: object) -> object:
        """`items` names where the items come from, in either kind of campaign."""
        if isinstance(typed, dict) and isinstance(typed.get("documents"), str | Path):
            return {"items": typed["documents"], "controls": None, **typed}
        return typed

    @field_validator("identifiers_ok", mode="before")
    @classmethod
    def _a_number_is_an_id(cls, typed: object) -> object:
        """Read as true, the id 1 would clear every row."""
        return (typed,) if isinstance(typed, str) and typed.isdigit() else typed

    @field_validator("policy")
    @classmethod
    def _adaptive_with_models(cls, policy: PolicySettings, info: ValidationInfo) -> PolicySettings:
        task = info.data.get("task")
        if not (task and info.data.get("models")) or "name" in policy.model_fields_set:
            return policy
        suits = any(q.classes for q in task.asked) and not any(q.is_numeric for q in task.asked)
        return policy.model_copy(update={"name": "adaptive"}) if suits else policy

    def predictions_of(self, model: ModelSettings) -> Path:
        """The settings keep the path as typed, so that the folder can be moved."""
        return self.file.parent / os.path.expanduser(model.predictions or "")  # noqa: PTH111

    @property
    def questions(self) -> tuple[Question, ...]:
        return self.task.asked

    @property
    def seconds_per_hit(self) -> float:
        usual = SECONDS_PER_QUESTION * max(len(self.task.questions), 1)
        return self.hit.items * (self.hit.seconds_per_item or usual)

    @property
    def has_controls(self) -> bool:
        return bool(self.controls or self.added_controls)

    @property
    def forms(self) -> dict[str, tuple[Question, ...]]:
        """The questions that share a HIT: in a comparison by their type, and else under ""."""
        if self.task.is_comparison:
            return {question.name: (question,) for question in self.questions}
        return {"": self.questions}

    def question_named(self, name: str | None) -> Question:
        """By its name or else its type. None gives the first."""
        questions = self.questions
        named = [each for each in questions if name in {None, each.name}]
        if found := named or [each for each in questions if each.type == name]:
            return found[0]
        known = " or ".join(map(self.task.key_of, questions))
        raise PipelineError(f"{self.file} has no {name} task. Use {known}.")

    def method_for(self, question: Question, asked: str | None = None) -> str:
        """A method that only some of the questions have leaves the others at their default."""
        name = asked or self.method
        is_anothers = any(name in each.methods for each in self.questions)
        if name is None or (is_anothers and name not in question.methods):
            return question.default_method(best=self.policy.name == "adaptive")
        find_method(question.methods, name)
        return name

    def rule_for(self, question: Question) -> StoppingRule:
        """No vote is bought for an optional question, so one answer is enough for it."""
        return self.policy if question.required else self.policy.model_copy(update={"min_votes": 1})

    @property
    def adaptive_terms(self) -> Terms:
        return Terms(
            places=self.hit.items,
            controls=self.hit.controls if self.has_controls else 0,
            max_open=self.hit.max_open,
            min_votes=self.policy.min_votes,
            agreement=self.policy.agreement,
            max_votes=self.policy.max_votes,
            target_accuracy=self.policy.target_accuracy,
            spend_all=self.policy.target_cost is not None,
            seed=self.seed,
        )

    @cached_property
    def language(self) -> Language:
        """Read once. An edit to the catalogue makes the daemon load the campaign again."""
        try:
            return find_language(self.task.language, self.file.parent)
        except PipelineError:  # The loader refuses it, but `stop` must pay with broken files too.
            return Language(self.task.language)

    @property
    def input_files(self) -> tuple[Path, ...]:
        """The user's own files, which no output may replace."""
        catalogue = self.file.parent / f"{self.task.language}.po"
        return tuple(
            filter(
                None,
                (
                    self.file,
                    self.items,
                    self.controls,
                    self.task.template,
                    catalogue if catalogue.exists() else None,
                    self.components,
                    self.added_controls,
                    self.crowd_controls,
                    *(self.predictions_of(each) for each in self.models if each.predictions),
                ),
            )
        )

    @property
    def currency(self) -> str:
        return self.prolific.currency if self.prolific else "USD"

    @property
    def fee_schedule(self) -> Fees:
        return self.fees or (NO_FEES if self.marketplace == "local" else Fees())
