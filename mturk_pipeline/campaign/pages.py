"""Render a HIT's page from the built-in templates or a campaign's own, and its tutorial."""

import random
import re
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, Template, TemplateSyntaxError, nodes
from jinja2.environment import Environment
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from mturk_pipeline.campaign.settings import Campaign, Example
from mturk_pipeline.characters import fit_for_xml
from mturk_pipeline.documents.items import split_at_terms
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.images import names_image
from mturk_pipeline.files.sources import open_source
from mturk_pipeline.languages import Language
from mturk_pipeline.questions.base import Question, column
from mturk_pipeline.questions.score import plain_number
from mturk_pipeline.records import Confidence, Item
from mturk_pipeline.resources import bundled

# Turns an image as the user's file names it into the address that a worker's browser loads.
ImageUrl = Callable[[str], str]

QUESTION_BYTES = 65_535
TEMPLATE_BYTES = 1_000_000
# The tutorial's qualification has this value for a worker who confirmed every example.
TUTORIAL_PASSED = 100
SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"

_NOT_PLAIN = re.compile(r"[^\t\n\x20-\x7e]")


class Cells(dict[str, str]):
    """An item's columns. One that it lacks is empty, so that no control breaks a page."""

    def __missing__(self, name: str) -> str:
        return column(Item("", columns=self), name)


@dataclass(frozen=True, slots=True, kw_only=True)
class Place:
    """All that a template learns of an item. Nothing in it says that it is a control."""

    number: int
    text: str
    # The text again, in pieces of which every second is a term of the component.
    pieces: Sequence[str]
    # The context on either side of the sentence.
    before: str
    after: str
    component: str
    images: tuple[str, ...]
    # Where the columns that a question shows name images.
    column_images: tuple[str, ...]
    turned: bool
    columns: Cells
    # The header and cell of each column of `task.show`.
    shown: Sequence[tuple[str, str]]


@dataclass(frozen=True, slots=True, kw_only=True)
class ShownExample:
    text: str
    component: str
    images: tuple[str, ...]
    answer: str
    why: str


class Page:
    """The page for some questions. A campaign's own template is tested before money is spent."""

    def __init__(self, campaign: Campaign, questions: Sequence[Question]) -> None:
        self._campaign, self._task, self._questions = campaign, campaign.task, questions
        self._language = campaign.language
        self._environment = _environment(self._language)
        self._joins_questions = bool(self._task.questions) and not questions[0].compares
        self._own = self._task.template and campaign.file.parent / self._task.template
        if self._own:
            self._template = _load(self._own, self._language)
            self._check_own_template()

    def render(self, items: Sequence[Item], image_url: ImageUrl) -> str:
        """In ASCII, unless it is a batch's."""
        if self._task.batch:
            return self._task.batch.page(items[0])
        # Controls are turned as often as items are, or a turned image could not be a control.
        draw = random.Random(repr([self._campaign.seed, *(item.id for item in items)])).random
        turned_share = self._task.twins / (1 + self._task.twins)
        places = []
        for number, item in enumerate(items, 1):
            decoy = item.truth is not None and draw() < turned_share
            places.append(self._place(number, item, image_url, bool(item.twin_of) or decoy))
        return to_ascii(self._fill(self._variables(image_url) | {"items": places}))

    def tutorial(self, image_url: ImageUrl) -> tuple[str, str]:
        """The examples as a qualification test that is passed by confirming each, and its key."""
        variables = self._variables(image_url) | {"schemas": SCHEMAS}
        test, key = (
            to_ascii(fit_for_xml(self._environment.get_template(name).render(variables)))
            for name in ("tutorial.xml", "tutorial-key.xml")
        )
        if len(test) > QUESTION_BYTES:
            raise PipelineError(
                f"{self._campaign.file}: the tutorial takes {len(test):,} bytes, and a test "
                f"may have {QUESTION_BYTES:,}. Use fewer or shorter task.examples."
            )
        return test, key

    def _variables(self, image_url: ImageUrl) -> dict[str, Any]:
        task = self._task
        variables = {
            "title": task.title,
            "instructions": task.instructions.strip(),
            "confidences": [level.value for level in reversed(Confidence)],
            "examples": [self._example(each, image_url) for each in task.shown_examples],
            "questions": self._questions,
            "image_url": image_url,
            **self._variables_of(self._questions[0]),
        }
        if task.questions:
            variables |= {"type": "questions", "part": partial(self._part, variables)}
        return variables

    def _variables_of(self, question: Question) -> dict[str, Any]:
        return {
            "type": question.type,
            "question": question,
            "field": self._task.field_of(question),
            "prompt": (question.title or question.name) if self._task.questions else "",
            "is_alone": not self._task.questions,
            "labels": getattr(question, "labels", self._task.labels),
            "scale": getattr(question, "scale", self._task.scale),
        }

    def _part(
        self, page: Mapping[str, Any], question: Question, block: str, **further: object
    ) -> Markup:
        """One block of a question's template, for the page that asks several."""
        template = _template_of(question, self._language)
        if block not in template.blocks:
            return Markup()
        context = template.new_context({**page, **self._variables_of(question), **further})
        return Markup("".join(template.blocks[block](context)))

    def _example(self, example: Example, image_url: ImageUrl) -> ShownExample:
        answers, item = [], Item("", example.text)
        for question in self._questions:
            if typed := self._task.answer_of(example, question):
                value = question.for_truths.read_cell(typed)
                words = self._language.say(question.display(value, item))
                is_plain = len(self._task.questions) < 2
                answers.append(words if is_plain else f"{question.title or question.name}: {words}")
        return ShownExample(
            text=example.text,
            component=example.component,
            images=tuple(image_url(frame) for frame in example.image.split("|") if frame),
            answer="; ".join(answers),
            why=example.why,
        )

    def _place(self, number: int, item: Item, image_url: ImageUrl, turned: bool) -> Place:
        before, found, after = (
            item.context.partition(item.text) if item.text else (item.context, "", "")
        )
        images, asked = tuple(map(image_url, item.images)), self._task.asked_columns
        are_images = len(images) >= len(asked) and all(names_image(column(item, n)) for n in asked)
        own = len(images) - len(asked) * are_images
        return Place(
            number=number,
            text=item.text,
            pieces=split_at_terms(item),
            before=before + "\n" if before and item.text and not found else before,
            after=after,
            component=item.component,
            images=images[:own],
            column_images=images[own:],
            turned=turned,
            columns=Cells(item.columns),
            shown=[(name, column(item, name)) for name in self._task.show],
        )

    def _fill(self, variables: Mapping[str, Any]) -> str:
        if not self._own and self._joins_questions:
            return self._environment.get_template("questions.html").render(variables)
        if not self._own:
            return _template_of(self._questions[0], self._language).render(variables)
        try:
            page = self._template.render(variables)
        except Exception as error:  # a user's template can raise anything
            lines = [
                f", line {frame.lineno}"
                for frame in traceback.extract_tb(error.__traceback__)
                if frame.filename == "<template>"
            ]
            raise PipelineError(
                f"{self._own}{lines[-1] if lines else ''}: {type(error).__name__}: {error}. "
                f"Correct the template. Its variables are {', '.join(variables)}."
            ) from error
        if "]]>" in page:
            raise PipelineError(
                f"{self._own}: the page holds ']]>', which would end the HIT's XML. "
                "Write ']] >' in a script, or ']]&gt;' in text."
            )
        return page

    def _check_own_template(self) -> None:
        item = Item("trial", text="B.", context="A. B. C.", component="D", images=("1", "2"))
        page = self.render([item] * self._campaign.hit.items, str)
        needs = {
            "<!doctype html": "start with <!DOCTYPE html>",
            "<form": "hold a <form>",
            "assignmentid": "submit assignmentId",
        }
        for field in (self._task.field_of(each) for each in self._questions if each.required):
            needs[f"{field}_1".lower()] = f"have the fields {field}_1, {field}_2, ..."
        if missing := [need for mark, need in needs.items() if mark not in page.lower()]:
            base = "questions" if self._joins_questions else self._questions[0].type
            raise PipelineError(
                f"{self._own}: the page must {' and '.join(missing)}. The simplest way is to "
                f'begin with {{% extends "{base}.html" %}} and replace its blocks.'
            )
        if len(page) > QUESTION_BYTES:
            raise PipelineError(
                f"{self._own}: the page takes {len(page):,} bytes before any item's text, and a "
                f"HIT may have {QUESTION_BYTES:,}. Shorten it, or lower hit.items."
            )


def columns_on_page(campaign: Campaign, headers: Iterable[str]) -> list[str]:
    """Those that the task shows, and those that the campaign's own template reads.

    A template that uses `columns` other than to look up a fixed name may read all the `headers`.
    """
    named: list[str] = []
    if path := campaign.task.template:
        source = open_source(campaign.file.parent / path, TEMPLATE_BYTES).read_text()
        tree = _environment(campaign.language).parse(source)
        lookups: list[nodes.Getattr | nodes.Getitem]
        lookups = [*tree.find_all(nodes.Getattr), *tree.find_all(nodes.Getitem)]
        keys = (_key(each) for each in lookups if _key(each.node) == "columns")
        named = [key for key in keys if key and not hasattr(dict, key)]
        if len(named) < sum(_key(each) == "columns" for each in lookups):
            named = list(dict.fromkeys(headers))
    return list(dict.fromkeys([*campaign.task.shown_columns, *named]))


def _key(node: nodes.Node) -> str:
    """The name in `x.name` or `x["name"]`, or else nothing."""
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return str(node.arg.value)
    return node.attr if isinstance(node, nodes.Getattr) else ""


def to_ascii(markup: str) -> str:
    """Write all but printable ASCII as references, which every marketplace's XML can carry."""
    return _NOT_PLAIN.sub(lambda match: f"&#{ord(match[0])};", markup)


class _UnindentingLoader(FileSystemLoader):
    """Indentation and comments would take a tenth of the 64 KB that a HIT may have."""

    def get_source(
        self, environment: Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        source, filename, is_current = super().get_source(environment, template)
        return re.sub(r"(?m)^ *//.*\n|^ +", "", source), filename, is_current


@lru_cache(maxsize=16)
def _environment(language: Language) -> Environment:
    environment = ImmutableSandboxedEnvironment(
        loader=_UnindentingLoader(bundled("hit_templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    language.install(environment)
    environment.filters["plain"] = plain_number
    environment.globals["parts"] = environment.get_template("parts.html").module
    return environment


def _template_of(question: Question, language: Language) -> Template:
    if question.template:
        return _load_once(question.template, language)
    return _environment(language).get_template(f"{question.type}.html")


def _load(path: Path, language: Language) -> Template:
    try:
        return _environment(language).from_string(open_source(path, TEMPLATE_BYTES).read_text())
    except TemplateSyntaxError as error:
        raise PipelineError(
            f"{path}, line {error.lineno}: {error.message} Correct the template's Jinja2 syntax."
        ) from error
    except RecursionError as error:
        raise PipelineError(f"{path}: the template is nested too deeply. Simplify it.") from error


_load_once = lru_cache(maxsize=64)(_load)
