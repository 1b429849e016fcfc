"""Find the votes in a tool's results, where each row is an assignment."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from mturk_pipeline.files.categorical_columns import Chunk
from mturk_pipeline.files.cells import header_key, list_cell
from mturk_pipeline.files.numbers import parse_number
from mturk_pipeline.files.tables import Table
from mturk_pipeline.importers.answers import is_list, plain_answer
from mturk_pipeline.importers.tool_columns import Candidates, ColumnFinder, Series
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import Question

# A row's number, and the cells of one of its places by role.
Place = tuple[int, dict[str, str]]


def tool_chunks(
    finder: ColumnFinder, question: Question, is_item: Candidates | None
) -> Iterator[Chunk]:
    """Plain votes, by role. For a question that needs it, `text` is what was marked, as JSON."""
    table, results = finder.table, finder.results
    if not results.rows:
        return
    answers = finder.answers(question)
    count = len(answers)
    in_pairs = question.compares and count == 1
    series = finder.pair() if in_pairs else {"item": finder.items(count, is_item)}
    series |= finder.others(count)
    if question.needs_text:
        series |= _spans_and_texts(finder, answers)
    else:
        series["label"] = [_plain_answers(cells, question) for cells in answers]
    if in_pairs or (len(question.columns) == 2 and count == 1):
        series["label"] = [_as_sides(finder, series["label"][0], question)]
    places = [
        (number, {role: cells[place][index] for role, cells in series.items()})
        for index, number in enumerate(results.rows)
        for place in range(count)
    ]
    if question.compares and not in_pairs:
        yield from _orderings(table, iter(places), count)
    elif results.numbered:
        yield from _chunk(_without_empty_places(table, places) if count > 1 else places)
    else:
        if unseen := sum(not cells["worker"] for _, cells in places):
            table.notes.append(f"{table.path}: left out {count_of(unseen, 'row')} without work.")
        yield from _chunk([place for place in places if place[1]["worker"]])


def _plain_answers(cells: Sequence[str], question: Question) -> list[str]:
    plain = {cell: plain_answer(cell) for cell in set(cells)}
    if not question.has_consensus:  # a text box can take several entries
        plain |= {cell: "\n".join(list_cell(each)) for cell, each in plain.items() if is_list(each)}
    return [plain[cell] for cell in cells]


def _spans_and_texts(finder: ColumnFinder, answers: Series) -> dict[str, Series]:
    results, count = finder.results, len(answers)
    likeliest = finder.text(inputs := finder.inputs(count))
    names = sorted(inputs, key=lambda name: name != likeliest)
    shown = [[results.fields[inputs[name][place]] for name in names] for place in range(count)]
    spans = [
        [
            plain_answer(cell, texts, counts_utf16=results.counts_utf16)
            for cell, *texts in zip(cells, *columns, strict=True)
        ]
        for cells, columns in zip(answers, shown, strict=True)
    ]
    if not likeliest:
        return {"label": spans}
    # Cells lose the spaces around them, and offsets count those.
    return {"label": spans, "text": [list(map(json.dumps, columns[0])) for columns in shown]}


def _as_sides(finder: ColumnFinder, answers: Sequence[str], question: Question) -> list[str]:
    """The better of two may be named by its input, its content, or its place in a ranking."""
    left, right = question.columns or ("left", "right")
    named = list(zip((left, right), filter(None, finder.sides()), strict=False))
    words = {"l": left, "r": right}
    for side, name in named:
        bare = name.rpartition(":")[2].removeprefix("Input.")
        words |= dict.fromkeys([header_key(bare), *re.findall(r"\d+$|[ab]$", bare.lower())], side)
    sides = []
    for at, cell in enumerate(answers):
        first = list_cell(cell)[0] if is_list(cell) else cell
        shown = (side for side, name in named if first and finder.results.fields[name][at] == first)
        sides.append(next(shown, None) or words.get(header_key(first), first))
    return sides


def _without_empty_places(table: Table, places: list[Place]) -> list[Place]:
    """The last HIT is often not full, and a page may demand an answer for each of its places."""
    answered = [(number, cells["item"].strip()) for number, cells in places if cells["label"]]
    empty = [number for number, item in answered if not item]
    if len(empty) * 2 > len(answered):  # the column is the wrong one, and each row will say so
        return places
    if empty:
        table.notes.append(
            f"{table.path}: left out {count_of(len(empty), 'answer')} to an empty place, "
            f"first in row {empty[0]}."
        )
    return [place for place in places if place[1]["item"].strip()]


def _chunk(votes: Sequence[tuple[int, Mapping[str, str]]]) -> Iterator[Chunk]:
    if votes:
        cells = {role: [vote[role] for _, vote in votes] for role in votes[0][1]}
        yield [number for number, _ in votes], cells


def _orderings(table: Table, places: Iterator[Place], per_hit: int) -> Iterator[Chunk]:
    """Each HIT's ranks, 1 the lowest, as a comparison for each pair of its items."""
    pairs = []
    for hit in zip(*[places] * per_hit, strict=True):
        number = hit[0][0]
        try:
            filled = (each for _, each in hit if each["label"] and each["item"].strip())
            ranked = [(parse_number(each["label"]), each) for each in filled]
        except ValueError as error:
            table.complain(number, str(error))
            continue
        ranked.sort(key=lambda pair: pair[0])
        for (low, lower), (high, higher) in combinations(ranked, 2):
            if low < high:
                sides = {"left": higher["item"], "right": lower["item"], "label": higher["item"]}
                pairs.append((number, higher | sides))
    return _chunk(pairs)
