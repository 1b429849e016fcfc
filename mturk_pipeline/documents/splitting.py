"""Split a document into sections, paragraphs and sentences."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import sentencex

from mturk_pipeline.characters import on_one_line, plain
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
# Lines are taken to be hard-wrapped if the longest has at least this many columns. A line is
# then full if, with the next word, it would reach this share of the longest.
LEAST_WRAP_WIDTH = 50
FULL_LINE = 0.8
# The library gets a long paragraph in pieces, so that an open bracket or quotation has an end.
PIECE_CHARACTERS = 5_000

# Scripts that are written without spaces, with their punctuation.
UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"

_WIDE = re.compile(f"[{UNSPACED}]")
_LABEL = re.compile(r"([^\W\d_][\w/&()' -]{0,50}?) ?(?::(?!\d|//)|：) ?")
_LABEL_IN_LINE = re.compile(r"(?<=[.!?]) (?=[A-Z][A-Za-z /&]{2,40}:)|(?<=。)(?=\w{2,8}[:：])")
_MARKDOWN_HEADING = re.compile(r"#{1,6} (?![a-z])")
_BOLD_START = re.compile(r"^\*\*([^*]{1,60})\*\*")
_CAPITALS = re.compile(r"[A-Z]{2,}(?: [A-Z/&]+){0,4}")
_SECTION_NUMBER = re.compile(r"^(?:\d{1,2}\.?){1,3} ")
_BULLET = re.compile(r"[-*–] (?!\d)|[•·▪◦●\uf0b7] ?")
_NUMBER = re.compile(r"(?:\(?(\d{1,2})[.)](?: |$|(?=[A-Z]))|（?(\d{1,2})[、）] ?|\(?[a-h]\) )")
_NUMBER_IN_LINE = re.compile(r"(?<=[a-z]{3}[.;]) (?=\d{1,2}[.)] [A-Z])")
_ONLY_NUMBER = re.compile(r"\(?\d{1,2}[.)]")
# The library would pair these with a later one, and keep all between them together.
_NOT_A_QUOTATION = re.compile(r"""(?<=\d)["'”’]""")
# Abbreviations that the library lacks, and the words after which they end no sentence.
_ABBREVIATION = re.compile(
    r"\b(?i:approx|appr|ca|cf|incl|excl|esp|max|min|resp|hx|dx|fx|pts?|lt|rt|bilat|yrs?|wks?"
    r"|[a-z]\.[a-z](?:\.[a-z])?)\.(?= [a-z\d(])"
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


def split_sections(text: str, named: Collection[str] = ()) -> list[Section]:
    """`named` holds further headings to look for, as `heading_key` gives them."""
    known = USUAL_HEADINGS.union(named)
    lines = [plain(on_one_line(line)) for line in text.replace("\xad", "").splitlines()]
    width = max(map(_columns, lines), default=0)
    sections, paragraph = [Section()], list[str]()
    previous, number = "", 0
    for whole in lines:
        for at, line in enumerate(_LABEL_IN_LINE.split(_BOLD_START.sub(r"\1", whole))):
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
            if paragraph and entry is None and (at or is_wrapped or _goes_on(previous, line)):
                paragraph[-1] = _joined(paragraph[-1], line)
            else:
                paragraph.append(line if entry is None else entry)
            previous = whole
    return [section for section in sections if section.heading or section.paragraphs]


def _goes_on(previous: str, line: str) -> bool:
    """An identifier must stay with the words that give it away, or it would not be masked."""
    return _leads_on(previous, line) or any(
        each.found_from < len(previous) < each.end for each in find_spans(f"{previous} {line}")
    )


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
    if label and is_label and (label[1].isupper() or not current.isupper()):
        return label[1], line
    return "", line


def _list_entry(line: str, last: int, is_wrapped: bool) -> tuple[str | None, int]:
    """The line without its bullet or number if it has one, and the list's latest number."""
    if bullet := _BULLET.match(line):
        return line[bullet.end() :], last
    if marker := _NUMBER.match(line):
        number = int(marker[1] or marker[2] or last + 1)
        # A wrapped sentence may also end in a number at the start of a line.
        if number in {1, last + 1} or not is_wrapped:
            return line[marker.end() :], number
    return None, last


def _columns(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(_WIDE.findall(line))


def _is_wrapped(previous: str, line: str, width: int) -> bool:
    """Whether the line goes on with a sentence that the previous one left unfinished."""
    if not line or previous.endswith((*".!?:。！？：",)):
        return False
    if (line[0].islower() and not _LABEL.match(line)) or previous.endswith((*",，、",)):
        return True
    next_word = 1 if _WIDE.match(line) else len(line.partition(" ")[0])
    return width >= LEAST_WRAP_WIDTH and _columns(previous) + 1 + next_word >= FULL_LINE * width


def _leads_on(previous: str, line: str) -> bool:
    """After a full stop, which may be an abbreviation's, the sentence splitter decides."""
    return previous.endswith((*".:：",)) and not _LABEL.match(line)


def _joined(start: str, rest: str) -> str:
    is_unspaced = _WIDE.match(start[-1:]) and _WIDE.match(rest)
    is_hyphenated = start.endswith("-") and start[-2:-1].isalpha()
    return start + rest if is_unspaced or is_hyphenated or not start else f"{start} {rest}"


def split_sentences(text: str, language: str = "en") -> list[str]:
    """The sentences of one line. None ends inside a suspected identifier or its cue."""
    inside = {at for span in find_spans(text) for at in range(span.found_from + 1, span.end)}
    inside.update(found.end() for found in _ABBREVIATION.finditer(text))
    ends = {*_library_ends(text, language), len(text)}
    for pattern in (_NUMBER_IN_LINE, _AFTER_UNIT):
        ends.update(found.start() for found in pattern.finditer(text))
    cuts = sorted(ends - inside)
    pieces = [text[start:end].strip() for start, end in zip([0, *cuts], cuts, strict=False)]
    sentences = []
    for at, piece in enumerate(pieces):
        if at + 1 < len(pieces) and _ONLY_NUMBER.fullmatch(piece):
            continue
        if marker := _NUMBER.match(piece):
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
