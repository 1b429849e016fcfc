"""Split a document into sections, paragraphs and sentences."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median_low

import sentencex

from mturk_pipeline.characters import UNSPACED, on_one_line, plain
from mturk_pipeline.documents.identifiers import find_spans

# These only name a part of a document, so they are taken out of its sentences. Any other label
# stays, because "Lungs: clear." says nothing without it.
_USUAL_HEADINGS = """
    abstract, addendum, aim, aims, assessment, assessment and plan, background, chief complaint,
    clinical history, clinical indication, clinical information, comment, comments, comparison,
    comparisons, conclusion, conclusions, diagnosis, discussion, exam, examination, findings,
    history, impression, impressions, indication, indications, introduction, method, methods,
    objective, plan, procedure, reason for exam, recommendation, recommendations, references,
    results, summary, technique, 检查所见, 影像所见, 诊断意见, 印象, 结论, 病史
"""
USUAL_HEADINGS = frozenset(map(str.strip, _USUAL_HEADINGS.split(",")))
# Lines are taken to be hard-wrapped if the longest has at least this many columns. Narrower ones
# are if several break off inside a sentence.
LEAST_WRAP_WIDTH, LEAST_COLUMN_WIDTH = 50, 24
# A line is full if, with the next word, it would reach this share of the width.
FULL_LINE = 0.8
# The library gets a long paragraph in pieces, so that an open bracket or quotation has an end.
PIECE_CHARACTERS = 5_000
# How far on each side of a line break an identifier is looked for.
IDENTIFIER_CHARACTERS = 200

_WIDE = re.compile(f"[{UNSPACED}]")
_LABEL = re.compile(r"([^\W\d_][\w/&()' -]{0,50}?) ?(?::(?!\d|//)|：) ?")
_LABEL_IN_LINE = re.compile(r"(?<=[.!?]) (?=[A-Z][A-Za-z /&]{2,40}:)|(?<=。)(?=\w{2,8}[:：])")
_MARKDOWN_HEADING = re.compile(r"#{2,6} |# (?![a-z])")
_BOLD_START = re.compile(r"^\*\*([^*]{1,60})\*\*")
_CAPITALS = re.compile(r"[A-Z]{2,}(?: [A-Z/&]+){0,4}")
_SECTION_NUMBER = re.compile(r"^(?:\d{1,2}\.?){1,3} ")
_BULLET = re.compile(r"[-*–] (?!\d)|[•·▪◦●\uf0b7] ?")
_NUMBER = re.compile(
    rf"\(?(\d{{1,2}})[.)](?: |$|(?=[A-Z{UNSPACED}]))|（?(\d{{1,2}})[、）．](?!\d) ?"
    r"|\(?[a-h]\) |\([ivx]{1,4}\) "
)
_NUMBER_IN_LINE = re.compile(
    r"(?<=[a-z]{3}[.;]) (?=\d{1,2}[.)] [A-Z])|(?<=[。；]) ?(?=\d{1,2}[.、．](?!\d))"
)
_SOFT_HYPHEN = re.compile(r"\xad(?: *\r?\n)?")
_ONLY_NUMBER = re.compile(r"\(?\d{1,2}[.)]")
# The library would pair these with a later one, and keep all between them together.
_NOT_A_QUOTATION = re.compile(r"""(?<=\d)["'”’]""")
# Abbreviations that the library lacks, and the words after which they end no sentence.
_ABBREVIATION = re.compile(
    r"\b(?i:approx|appr|ca|cf|incl|excl|esp|max|min|resp|hx|dx|fx|pts?|lt|rt|bilat|yrs?|wks?"
    r"|paras?|tel|ext|geb|bds|[a-z]\.[a-z](?:\.[a-z])?)\.(?= [a-zß-ÿ\d(])"
    r"|\d ?[cm]m\.(?= [a-z])|^[QA]\.|\b(?i:im|de[mnrs]|zu[mr]|vom) \d{1,2}\.(?= )"
)
# Units, after which a capital starts a sentence though the library knows them as abbreviations.
_AFTER_UNIT = re.compile(r"(?<=\d [cm]m\.) (?=[A-Z])|(?<=\d m[gl]\.) (?=[A-Z])")


@dataclass(slots=True)
class Section:
    heading: str = ""
    # Each paragraph's parts: its list entries and other lines of their own, each on one line.
    paragraphs: list[list[str]] = field(default_factory=list)


def heading_key(heading: str) -> str:
    return _SECTION_NUMBER.sub("", plain(heading)).strip(" :：#*").casefold()


def plain_lines(text: str) -> list[str]:
    """A document's lines, spelt as its sentences will be."""
    return [plain(on_one_line(line)) for line in _SOFT_HYPHEN.sub("", text).splitlines()]


def split_sections(text: str, named: Collection[str] = ()) -> list[Section]:
    """`named` holds further headings to look for, as `heading_key` gives them."""
    known = USUAL_HEADINGS.union(named)
    lines = plain_lines(text)
    width = _wrap_width(lines)
    sections, paragraph = [Section()], list[str]()
    previous, number = "", 0
    for whole in _with_whole_identifiers(lines, known):
        for at, line in enumerate(_at_labels(_BOLD_START.sub(r"\1", whole))):
            is_wrapped = bool(previous) and not at and _is_wrapped(previous, line, width)
            heading, line = _heading(line, known, sections[-1].heading, is_wrapped)
            if (
                not heading
                and not previous
                and sections[-1].paragraphs
                and _CAPITALS.fullmatch(line)
            ):
                heading = line  # and it stays in the text, since it may be a finding
            if heading:
                sections.append(Section(heading))
            if heading or not line:
                paragraph, previous = [], ""
            if not line:
                continue
            if not paragraph:
                sections[-1].paragraphs.append(paragraph)
            entry, number = _list_entry(line, number, is_wrapped)
            is_beside_row = _is_row(previous) or _is_row(whole)
            goes_on = at or (not is_beside_row and (is_wrapped or _leads_on(previous, line)))
            if paragraph and entry is None and goes_on:
                paragraph[-1] = _joined(paragraph[-1], line)
            else:
                paragraph.append(line if entry is None else entry)
            previous = whole
    return [section for section in sections if section.heading or section.paragraphs]


def _is_row(line: str) -> bool:
    """Of a table: it has three cells or more, or two of which the second names its column."""
    _, bar, rest = line.partition(" | ")
    return bool(bar) and (line.count("|") > 1 or bool(_LABEL.match(rest)))


def _with_whole_identifiers(lines: list[str], known: Collection[str]) -> list[str]:
    """An identifier must stay with the words that give it away, or it would not be masked."""
    kept: list[str] = []
    last = -1
    for line in lines:
        is_next = last >= 0 and (last == len(kept) - 1 or kept[last].endswith((*":：",)))
        if line and is_next and _splits_identifier(kept[last], line, known):
            kept[last:] = [f"{kept[last]} {line}"]
        else:
            last = len(kept) if line else last
            kept.append(line)
    return kept


def _splits_identifier(previous: str, line: str, known: Collection[str]) -> bool:
    previous = previous[-IDENTIFIER_CHARACTERS:]
    if len(previous) not in _in_identifiers(f"{previous} {line[:IDENTIFIER_CHARACTERS]}"):
        return False
    label = _LABEL.match(line)
    if heading_key(label[1] if label else line) in known:
        return False
    # Below "Dr. Roe", "Lungs:" is no part of the name.
    return not (label and any(each.end == len(previous) for each in find_spans(previous)))


def _in_identifiers(text: str) -> set[int]:
    return {at for span in find_spans(text) for at in range(span.found_from + 1, span.end)}


def _at_labels(line: str) -> list[str]:
    cuts = {found.start() for found in _LABEL_IN_LINE.finditer(line)}
    return _pieces(line, cuts and cuts - _in_identifiers(line))


def _pieces(text: str, cuts: set[int]) -> list[str]:
    return [text[start:end].strip() for start, end in pairwise([0, *sorted(cuts), len(text)])]


def _heading(line: str, known: Collection[str], current: str, is_wrapped: bool) -> tuple[str, str]:
    """The heading with which the line starts a section, if it does, and the line's text."""
    if is_wrapped and line[:1].islower():
        return "", line
    if marked := _MARKDOWN_HEADING.match(line):
        return line[marked.end() :].rstrip(":"), ""
    if len(line) < 80 and heading_key(line) in known:
        return line.strip(" :：*"), ""
    label = _LABEL.match(line)
    if label and heading_key(label[1]) in known:
        return label[1], line[label.end() :]
    # Below a heading in capitals, a label in small letters is part of that section.
    is_label = label and label[1].count(" ") < 4 and not label[1][0].islower() and not is_wrapped
    is_below_capitals = current.isupper() and len(current) > 2  # "I" and "P1" are speakers
    if label and is_label and (label[1].isupper() or not is_below_capitals):
        return label[1], line
    return "", line


def _list_entry(line: str, last: int, is_wrapped: bool) -> tuple[str | None, int]:
    """The line without its bullet or number if it has one, and the list's latest number."""
    if bullet := _BULLET.match(line):
        return line[bullet.end() :], last
    if marker := _number_of(line):
        number = int(marker[1] or marker[2] or last + 1)
        # A wrapped sentence may also end in a number at the start of a line.
        if number in {1, last + 1} or not is_wrapped:
            return line[marker.end() :], number
    return None, last


def _number_of(line: str) -> re.Match[str] | None:
    """The number with which a list's entry starts. A date or a phone number may start alike."""
    marker = _NUMBER.match(line)
    return None if marker and 1 in _in_identifiers(line) else marker


def _columns(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(_WIDE.findall(line))


def _wrap_width(lines: list[str]) -> int | None:
    """That of the lines that break off in a sentence, if any do: a title may be longer."""
    broken = [
        columns
        for previous, line in pairwise(lines)
        if line
        and previous[-1:].isalpha()
        and (columns := _columns(previous)) >= LEAST_COLUMN_WIDTH
        if _is_wrapped(previous, line, None) or "，" in previous
    ]
    if len(broken) > 2 or min(broken, default=0) >= LEAST_WRAP_WIDTH:
        return median_low(broken)
    longest = max(map(_columns, lines), default=0)
    return longest if longest >= LEAST_WRAP_WIDTH else None


def _is_wrapped(previous: str, line: str, width: int | None) -> bool:
    """Whether the line goes on with a sentence that the previous one left unfinished."""
    if not line or previous.endswith((*".!?:|。！？：",)):
        return False
    if (line[0].islower() and not _LABEL.match(line)) or previous.endswith((*",，、",)):
        return True
    if _LABEL.match(previous) and _LABEL.match(line):  # two speakers, or two fields of a form
        return False
    next_word = 1 if _WIDE.match(line) else len(line.partition(" ")[0])
    return width is not None and _columns(previous) + 1 + next_word >= FULL_LINE * width


def label_of(sentence: str) -> str:
    """What the next sentences are about: its label, or all of it if it leads into a list."""
    if sentence.endswith((*":：",)):
        return sentence
    label = _LABEL.match(sentence)
    return label[1] if label and label[1].count(" ") < 4 else ""


def _leads_on(previous: str, line: str) -> bool:
    """After a full stop, which may be an abbreviation's, the sentence splitter decides."""
    return (
        previous.endswith((*".:：",)) and not _LABEL.match(line) and line[:3] not in {"Q. ", "A. "}
    )


def _joined(start: str, rest: str) -> str:
    is_unspaced = _WIDE.match(start[-1:]) and _WIDE.match(rest)
    is_hyphenated = start.endswith(("-", "‐")) and start[-2:-1].isalpha()
    return start + rest if is_unspaced or is_hyphenated or not start else f"{start} {rest}"


def split_sentences(text: str, language: str = "en") -> list[str]:
    """The sentences of one line. None ends inside a suspected identifier or its cue."""
    if _is_row(text):  # it is judged whole
        return [text] if any(map(str.isalnum, text)) else []
    inside = _in_identifiers(text)
    inside.update(found.end() for found in _ABBREVIATION.finditer(text))
    ends = set(_library_ends(text, language))
    for pattern in (_NUMBER_IN_LINE, _AFTER_UNIT):
        ends.update(found.start() for found in pattern.finditer(text))
    pieces = _pieces(text, ends - inside - {len(text)})
    sentences = []
    for at, piece in enumerate(pieces):
        if at + 1 < len(pieces) and _ONLY_NUMBER.fullmatch(piece):
            continue
        if marker := _number_of(piece):
            piece = piece[marker.end() :] or piece
        if any(map(str.isalnum, piece)):
            sentences.append(piece)
    return sentences


def _library_ends(text: str, language: str) -> Iterator[int]:
    text, start = _NOT_A_QUOTATION.sub("°", text), 0
    while start < len(text):
        piece = text[start : start + PIECE_CHARACTERS]
        found = sentencex.get_sentence_boundaries(language, piece)
        ends = [start + len(piece[: each["end_index"]].rstrip()) for each in found]
        if start + len(piece) == len(text):
            yield from ends
            return
        yield from ends[:-1]  # the last sentence is cut short, and starts the next piece
        start = ends[-2] if len(ends) > 1 and ends[-2] > start else start + len(piece)
