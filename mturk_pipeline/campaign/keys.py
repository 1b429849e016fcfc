"""List the campaign's keys, and reword pydantic's errors about them for users."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.messages import likeness, nearest, quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.registry import question_types
from mturk_pipeline.sections import Key, Section

WANTED = {
    "bool": "true or false",
    "decimal_max_places": "dollars and whole cents, such as 0.10",
    "decimal": "a plain number with a decimal point, such as 0.10",
    "finite": "a finite number",
    "float": "a plain number with a decimal point, such as 0.75",
    "int": "a whole number",
    "model": "a section, with its keys indented on the lines below",
    "path": "the path of a file",
    "string_type": "text. Put it in quotation marks if it holds a colon or brackets",
    "tuple": "a list, such as [a, b]",
    "greater_than_equal": "at least {ge}",
    "greater_than": "more than {gt}",
    "less_than_equal": "at most {le}",
    "less_than": "less than {lt}",
    "literal": "{expected}",
    "string_too_short": "at least {min_length} character long",
    "string_too_long": "at most {max_length} characters long",
    "too_long": "a list of at most {max_length}",
}


@dataclass(frozen=True, slots=True)
class Fault:
    key: Key
    message: str
    missing: bool = False
    # For an unknown key, the known one that was probably meant.
    meant: Key | None = None


def dotted(key: Key) -> str:
    return ".".join(part for part in key if isinstance(part, str))


def from_dotted(name: str) -> Key:
    return tuple(int(part) if part.isdigit() else part for part in name.split("."))


def all_keys(above: Key = ()) -> Iterator[tuple[Key, FieldInfo]]:
    """Every key that a user may write, each section before its own keys."""
    for name, field in fields_at(above).items():
        if (*above, name) != ("file",):
            yield (*above, name), field
            yield from all_keys((*above, name))


def fields_at(key: Key) -> dict[str, FieldInfo]:
    """The keys of a section, and none for a plain value. A question has those of every type."""
    fields = Campaign.model_fields
    for part in (part for part in key if isinstance(part, str)):
        section = _section_in(fields[part].annotation) if part in fields else None
        fields = dict(section.model_fields) if section else {}
        for each in question_types().values() if section is Question else ():
            fields |= {name: own for name, own in each.model_fields.items() if name not in fields}
    return fields


def needs_list(name: str, typed: str) -> bool:
    """Whether a key takes this text only as a list of one."""
    key = tuple(name.split("."))
    settings: object = typed
    for part in reversed(key):
        settings = {part: settings}
    try:
        Campaign.model_validate(settings)
    except ValidationError as error:
        ours = (each for each in error.errors() if each["loc"][: len(key)] == key)
        return any(each["type"] == "tuple_type" for each in ours)
    return False


def _section_in(annotation: Any) -> type[Section] | None:
    for each in (annotation, *get_args(annotation)):
        bare = get_args(each)[0] if get_origin(each) is Annotated else each
        if isinstance(bare, type) and issubclass(bare, Section):
            return bare
    return None


def explain(error: ErrorDetails) -> Fault:
    if error["type"] == "extra_forbidden" and fields_at(error["loc"][:-1]):
        return _unknown_key(error["loc"])
    key = _without_type_names(error["loc"])
    name = dotted(key)
    about = next(field.description or "" for each, field in all_keys() if dotted(each) == name)
    about = " ".join(about.split())
    if error["type"] == "missing":
        return Fault(key, f"{name} is missing. Add it. {about}", missing=True)
    if error["type"] == "value_error":
        return Fault(key, f"in {name}: {error['ctx']['error']}")
    typed = error["input"]
    # The database's address may hold a password.
    shown = f" is {quote(typed)}, but" if isinstance(typed, str) and name != "database" else ""
    wanted = next((text for kind, text in WANTED.items() if error["type"].startswith(kind)), None)
    # Where several forms would do, pydantic's last complaint names only one of them.
    if wanted is None or key != error["loc"]:
        return Fault(key, f"{name}{shown} is not in a form that it can take. {about}")
    return Fault(key, f"{name}{shown} must be {wanted.format(**error.get('ctx', {}))}.")


def _without_type_names(place: Key) -> Key:
    """Where a key allows several types, pydantic adds the name of each one that it tried."""
    for length, part in enumerate(place):
        if isinstance(part, str) and not fields_at(place[:length]):
            return place[:length]
    return place


def _unknown_key(key: Key) -> Fault:
    word, section = str(key[-1]), dotted(key[:-1])
    known = [each for each, _ in all_keys()]
    closest = nearest(word, [str(each[-1]) for each in known if dotted(each[:-1]) == section])
    elsewhere = [each for each in known if each[-1] == word]
    if closest == word:
        return Fault(key, f"this type of question has no key {quote(word)}. Remove it.")
    cause = f"unknown key {quote(word)}" + (f" in {section}." if section else ".")
    if elsewhere and likeness(word, closest) < 0.8:
        home = min(elsewhere, key=len)
        where = f"Indent it under {dotted(home[:-1])}" if home[:-1] else "Take away its indent"
        return Fault(key, f"{cause} {where}, or did you mean {closest!r}?", meant=home)
    meant = (*key[:-1], closest) if likeness(word, closest) >= 0.6 else None
    return Fault(key, f"{cause} Did you mean {closest!r}?", meant=meant)
