"""The workers' language: gettext catalogues, read from .po files when they are first needed.

Words are marked as `_("...")` or `ngettext(...)` in templates, and in Python as
`language.gettext("...")` or, where the language is not at hand, `phrase("...")`.
"""

import io
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from gettext import c2py
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.dates import format_date
from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, read_po, write_po
from jinja2 import Environment
from markupsafe import Markup, escape

from mturk_pipeline.characters import NOT_IN_XML
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import quote

CATALOGUES = Path(__file__).parent / "catalogues"
SHIPPED = ("en", "de", "es", "fr", "pt", "zh", "ja", "ar")
CATALOGUE_BYTES = 1_000_000

_CODE = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}")
_VALUE = re.compile(r"%\((\w+)\)[sd]")
# The second kind is filled in by a page's script.
_PLACEHOLDER = re.compile(r"%\(\w+\)[sd]|\{\w+\}")


class Phrase(str):
    """English text that `Language.say` can translate later."""

    source: str
    values: Mapping[str, object]


def phrase(source: str, /, **values: object) -> Phrase:
    made = Phrase(_fill(source, values))
    made.source, made.values = source, values
    return made


@dataclass(frozen=True, slots=True)
class Language:
    """A text is taken from the user's own catalogue, or else from ours, or else is English."""

    code: str = "en"
    own: str = ""
    """The content of the user's .po file."""

    @property
    def direction(self) -> str:
        locale = _locale(self.code)
        return locale.text_direction if locale else "ltr"

    def gettext(self, source: str, /, **values: object) -> str:
        forms = next((each.forms[source] for each in _layers(self) if source in each.forms), None)
        return self._fill(forms[0] if forms else source, values)

    def ngettext(self, singular: str, plural: str, count: int, /, **values: object) -> str:
        """The count is the value `num`."""
        values = {"num": count, **values}
        for each in _layers(self):
            if forms := each.forms.get(singular):
                return self._fill(forms[min(each.form_for(count), len(forms) - 1)], values)
        return self._fill(singular if count == 1 else plural, values)

    def say(self, text: str) -> str:
        """Translate a `Phrase`. Anything else is the user's own, and stays as it is."""
        return self.gettext(text.source, **text.values) if isinstance(text, Phrase) else text

    def date(self, day: date) -> str:
        locale = _locale("en-GB" if self.code == "en" else self.code)
        return format_date(day, "medium", locale) if locale else f"{day:%Y-%m-%d}"

    def install(self, environment: Environment) -> None:
        """Jinja's own i18n extension would trust a translation as markup."""
        environment.finalize = self.say
        environment.globals.update(
            _=self.gettext, ngettext=self.ngettext, language=self.code, direction=self.direction
        )

    def untranslated(self) -> list[str]:
        """The built-in texts that workers would see in English."""
        if _base(self.code) in SHIPPED:
            return []
        done = {key for each in _layers(self) for key in each.forms}
        return [key for key in map(_key, _sources()) if key not in done]

    def as_po(self) -> str:
        """Every built-in text with its present translation, as a catalogue to edit."""
        given = [each.catalog for each in _layers(self)]
        catalog = Catalog(self.code.replace("-", "_"), header_comment="", fuzzy=False)
        if given:
            catalog.mime_headers = given[0].mime_headers
            catalog.header_comment = given[-1].header_comment
        for source in _sources():
            catalog.add(source.id)
        for message in (message for each in reversed(given) for message in each):
            if message.id and any(_forms(message)):
                catalog.delete(message.id)
                catalog[message.id] = message
        out = io.BytesIO()
        write_po(out, catalog, width=0, no_location=True, sort_output=True)
        return out.getvalue().decode()

    def _fill(self, text: str, values: Mapping[str, object]) -> str:
        said = {name: self.say(v) if isinstance(v, str) else v for name, v in values.items()}
        if said and self.direction == "rtl":
            # Isolated, a name or a price in Latin script does not reorder the words around it.
            said |= {
                name: "\u2068" + v + "\u2069" for name, v in said.items() if isinstance(v, str)
            }
        return _fill(text, said)


ENGLISH = Language()


def find_language(code: str, folder: Path | None = None) -> Language:
    """With the catalogue CODE.po in `folder`, if there is one. Otherwise it must be shipped."""
    check_code(code)
    if folder and (path := folder / f"{code}.po").exists():
        return read_language(path)
    if _base(code) not in SHIPPED:
        where = f" {shlex.quote(str(folder))}" if folder else ""
        raise PipelineError(
            f"There is no catalogue for the language {quote(code)}. Use {', '.join(SHIPPED)}, or "
            f"write one with `mturk-pipeline catalogue {code}{where}` and translate it."
        )
    return Language(code)


def named_language(name: str | Path) -> Language:
    """A shipped language's code, or the path of a catalogue."""
    return read_language(Path(name)) if str(name).endswith(".po") else find_language(str(name))


def read_language(path: Path) -> Language:
    """The file's name gives the language: it.po."""
    if not _CODE.fullmatch(path.stem):
        raise PipelineError(f"{path}: name a catalogue after its language, as it.po or pt-BR.po.")
    try:
        with path.open("rb") as file:
            content = file.read(CATALOGUE_BYTES + 1)
        if len(content) > CATALOGUE_BYTES:
            raise ValueError(f"a catalogue may have {CATALOGUE_BYTES:,} bytes. Shorten it.")
        language = Language(path.stem, content.decode("utf-8-sig") or "\n")
        _layers(language)
    except OSError as error:
        raise PipelineError(f"{path}: {error.strerror}. Give a .po file.") from error
    except UnicodeError as error:
        raise PipelineError(f"{path}: the catalogue is not UTF-8. Save it as UTF-8.") from error
    except ValueError as error:
        raise PipelineError(f"{path}: {error}") from error
    return language


def check_code(code: str) -> None:
    if not _CODE.fullmatch(code):
        raise PipelineError(
            f"{quote(code)} is not a language's code. Use, say, {', '.join(SHIPPED)} or pt-BR."
        )


def _fill(text: str, values: Mapping[str, object]) -> str:
    """Markup only if a value is, and then all else is escaped."""
    if any(isinstance(value, Markup) for value in values.values()):
        escaped = {name: str(escape(value)) for name, value in values.items()}
        return Markup(_fill(str(escape(text)), escaped))
    return _VALUE.sub(lambda match: str(values.get(match[1], match[0])), text) if values else text


@dataclass(frozen=True, slots=True)
class _Translations:
    catalog: Catalog
    forms: dict[str, tuple[str, ...]]
    form_for: Callable[[int], int]


@lru_cache(maxsize=32)
def _layers(language: Language) -> tuple[_Translations, ...]:
    base = _base(language.code)
    own = (_parse(language.own, language.code),) if language.own else ()
    return (*own, _shipped(base)) if base in SHIPPED[1:] else own


@cache
def _shipped(code: str) -> _Translations:
    return _parse((CATALOGUES / f"{code}.po").read_text(encoding="utf-8"), code)


def _sources() -> Iterator[Message]:
    """Every shipped catalogue has every text, so any one of them lists the texts."""
    return (message for message in _shipped(SHIPPED[1]).catalog if message.id)


def _parse(text: str, code: str) -> _Translations:
    lines = io.StringIO(text, newline=None).readlines()
    for number, line in enumerate(lines, 1):
        # Babel would cut the first and last letter off a text whose quotation marks are missing.
        if not re.fullmatch(r'\s*(#.*|(msg\w+(\[\d\])?\s+)?"([^"\\]|\\.)*")?\s*', line):
            raise ValueError(
                f'line {number} cannot be read. Write it as msgid "..." or msgstr "...", '
                'with \\" for a quotation mark inside.'
            )
    try:
        catalog = read_po(lines, code.replace("-", "_"), abort_invalid=True)
        form_for = c2py(catalog.plural_expr)
        if not all(0 <= form_for(count) < catalog.num_plurals for count in range(200)):
            raise ValueError("Plural-Forms gives a form beyond nplurals")
    except (PoFileError, ValueError, LookupError, ArithmeticError) as error:
        raise ValueError(f"this is not a gettext catalogue ({error}). Correct it.") from error
    done = [each for each in catalog if each.id and not each.fuzzy and all(_forms(each))]
    for message in done:
        _check(message)
    return _Translations(catalog, {_key(each): _forms(each) for each in done}, form_for)


def _check(message: Message) -> None:
    source = message.id if isinstance(message.id, str) else message.id[-1]
    wanted = set(_PLACEHOLDER.findall(source))
    place = f"line {message.lineno}: the translation of {quote(source)}"
    for form in _forms(message):
        # A plural form may spell its number out: "one hour".
        found = set(_PLACEHOLDER.findall(form)) | wanted & {"%(num)s", "%(num)d"}
        if found != wanted:
            raise ValueError(
                f"{place} differs from it in {', '.join(sorted(found ^ wanted))}. "
                "Copy each placeholder as it is, and add none."
            )
        if NOT_IN_XML.search(form):
            raise ValueError(f"{place} holds a control character. Type it again.")


def _key(message: Message) -> str:
    return message.id if isinstance(message.id, str) else message.id[0]


def _forms(message: Message) -> tuple[str, ...]:
    return (message.string,) if isinstance(message.string, str) else tuple(message.string or [""])


def _base(code: str) -> str:
    return code.partition("-")[0]


@cache
def _locale(code: str) -> Locale | None:
    for name in (code, _base(code)):
        try:
            return Locale.parse(name, sep="-")
        except (UnknownLocaleError, ValueError):
            continue
    return None
