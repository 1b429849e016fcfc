"""The question types by name. Another package adds one through an entry point, or `register`."""

from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.classify import Classify
from mturk_pipeline.questions.multilabel import Multilabel
from mturk_pipeline.questions.pairwise import Pairwise
from mturk_pipeline.questions.rank import Rank
from mturk_pipeline.questions.score import Scale, Score
from mturk_pipeline.questions.spans import Spans
from mturk_pipeline.questions.text import Text
from mturk_pipeline.resources import bundled

ENTRY_POINTS = "mturk_pipeline.questions"
DEFAULT_TYPE = "classify"

_types: dict[str, type[Question]] = {}
# Why an installed package's type cannot be used, by the name of its entry point.
_unusable: dict[str, str] = {}


def register(question_type: type[Question]) -> type[Question]:
    """Its name is the default of its `type` field."""
    if fault := _fault_of(question_type):
        raise PipelineError(f"{question_type.__name__} {fault}")
    _types[question_type.model_fields["type"].default] = question_type
    return question_type


def question_types() -> dict[str, type[Question]]:
    _register_entry_points()
    return dict(_types)


def question_type(name: str) -> type[Question]:
    # Reading the entry points takes a while, and most campaigns need none.
    types = _types if name in _types else question_types()
    if name in types:
        return types[name]
    raise PipelineError(
        _unusable.get(name)
        or f"There is no question type {name!r}. Use one of {', '.join(types)}, "
        "or install the package that adds it."
    )


def _fault_of(question_type: type[Question]) -> str | None:
    fields = question_type.model_fields
    if missing := sorted(question_type.__abstractmethods__):
        return f"lacks {', '.join(missing)}. Write each method."
    if required := [name for name, field in fields.items() if field.is_required()]:
        return f"has no default for {', '.join(required)}. Give each field one."
    name = fields["type"].default
    # By its path, since running a notebook's cell again makes a new class.
    if _path_of(_types.get(name, question_type)) != _path_of(question_type):
        return f"has the type {name!r}, which is taken. Give it another."
    if "scale" in fields and not isinstance(fields["scale"].default, Scale):
        return "has a field `scale` that is no `Scale`. Rename it."
    template = question_type.template or bundled("hit_templates") / f"{name}.html"
    if not (isinstance(template, Path) and template.is_file()):
        return "has no template. Set `template` to the `Path` of a file that its package installs."
    return None


def _path_of(question_type: type[Question]) -> str:
    return f"{question_type.__module__}.{question_type.__qualname__}"


@cache
def _register_entry_points() -> None:
    for entry_point in entry_points(group=ENTRY_POINTS):
        try:
            register(entry_point.load())
        except Exception as error:  # one broken package must not stop other campaigns
            _unusable[entry_point.name] = (
                f"The question type {entry_point.name!r} cannot be loaded from "
                f"{entry_point.value}, so repair or update its package. {error}"
            )


for _built_in in (Classify, Score, Rank, Multilabel, Spans, Pairwise, Text):
    register(_built_in)
