"""Recognise the results of MTurk, Label Studio, doccano, Argilla, Toloka and Appen."""

import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cell_types import cell_text
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.formats import limit_unpacked
from mturk_pipeline.files.sources import InputFile, is_folder
from mturk_pipeline.files.tables import JSON_SUFFIXES, Table, TableSource, path_of, read_table
from mturk_pipeline.importers import mturk
from mturk_pipeline.importers.answers import plain_answer
from mturk_pipeline.importers.tool_columns import is_content
from mturk_pipeline.importers.tool_results import (
    CONTENT_WORDS,
    Record,
    ToolResults,
    by_field,
    field_words,
    note_left_out,
    records_of,
)
from mturk_pipeline.importers.vote_fields import USUAL_HEADERS

# Expected headers, by which `read_table` tells the header row from a title above it.
HEADERS = (*mturk.HEADERS, "_unit_id", "_worker_id", "annotation_id", "ASSIGNMENT:worker_id")
LABEL_STUDIO = {"id": "id", "worker": "annotator", "time": "created_at", "seconds": "lead_time"}
LABEL_STUDIO_OWN = {*LABEL_STUDIO.values(), "annotation_id", "updated_at", "agreement", "history"}
ID_AND_WORKER = {"id": "id", "worker": "worker"}
DOCCANO_ANSWERS = ("label", "labels", "cats", "entities")
DOCCANO_SUFFIXES = {*JSON_SUFFIXES, ".csv"}
ARGILLA_OWN = {"id", "status", "_server_id", "inserted_at", "updated_at", "external_id"}
TOLOKA_LEFT_OUT = {"rejected", "skipped", "expired", "active"}

# Raised on reading JSON that does not have the tool's shape.
_WRONG_SHAPE = (ValueError, TypeError, AttributeError, LookupError, RecursionError)


def open_results(
    source: TableSource, named: Collection[str] = ()
) -> tuple[Table, ToolResults | None]:
    """The table, and its results if a known tool wrote it. `named` are a user's headers."""
    path = path_of(source)
    if path and (is_folder(path) or path.suffix.lower() == ".zip"):
        return _doccano_export(path)
    usual = [name for names in USUAL_HEADERS.values() for name in names]
    table = read_table(source, [*usual, *HEADERS, *named])
    if results := mturk.read(table, named):
        return table, results
    readers = (_label_studio_tasks, _label_studio_rows, _argilla, _toloka, _appen, _doccano)
    return table, next(filter(None, (read(table) for read in readers)), None)


def _label_studio_tasks(table: Table) -> ToolResults | None:
    """The full JSON export. Old versions call annotations `completions`."""
    key = next((name for name in ("annotations", "completions") if name in table.header), None)
    if key is None or "data" not in table.header:
        return None
    left_out: Counter[str] = Counter()
    export = _NestedExport(LABEL_STUDIO_OWN)
    for number, task in records_of(table):
        try:
            data, own = json.loads(task["data"]), {"id": task.get("id") or str(number)}
            counted = []
            for each in json.loads(task[key] or "[]"):
                if each.get("was_cancelled") or each.get("skipped"):
                    left_out["cancelled annotation"] += 1
                elif _is_rejected(each):
                    left_out["rejected annotation"] += 1
                else:
                    counted.append(each)
            for each in counted or [{}]:
                who = each.get("completed_by", "unknown" if counted else "")
                about = {
                    "annotator": who.get("email") or who["id"] if isinstance(who, dict) else who,
                    "created_at": each.get("created_at"),
                    "lead_time": each.get("lead_time"),
                }
                results = defaultdict(list)
                for result in each.get("result") or ():
                    if "from_name" in result:  # a relation has none
                        results[result["from_name"]].append(result["value"])
                export.add(number, own | about, data, results)
        except _WRONG_SHAPE:
            table.complain(number, "this is not a task as Label Studio writes it. Export it again.")
    note_left_out(table, left_out)
    return export.results("Label Studio", LABEL_STUDIO)


def _is_rejected(annotation: Mapping[str, Any]) -> bool:
    reviews = sorted(annotation.get("reviews") or (), key=lambda each: each.get("created_at", ""))
    if reviews:
        return reviews[-1].get("accepted") is False
    return annotation.get("last_action") == "rejected"


def _label_studio_rows(table: Table) -> ToolResults | None:
    """CSV, TSV and JSON-MIN, from which Label Studio itself leaves cancelled work out."""
    if not {"annotation_id", "annotator", "id", "lead_time"} <= set(table.header):
        return None
    rows, fields = by_field(records_of(table))
    if rows:  # a task that nobody annotated has a row too
        pairs = zip(fields["annotator"], fields["annotation_id"], strict=True)
        fields["annotator"] = [(who or "unknown") if made else "" for who, made in pairs]
    others = [name for name in fields if name not in LABEL_STUDIO_OWN]
    inputs, answers = _inputs_and_answers(fields, others, fields.get("id", ()))
    return ToolResults("Label Studio", rows, fields, inputs, answers, LABEL_STUDIO)


def _appen(table: Table) -> ToolResults | None:
    """A full report. The company was CrowdFlower and Figure Eight before."""
    if not {"_unit_id", "_worker_id"} <= set(table.header):
        return None
    records = list(records_of(table))
    kept = [each for each in records if each[1].get("_tainted", "").casefold() != "true"]
    note_left_out(table, Counter({"tainted judgment": len(records) - len(kept)}))
    rows, fields = by_field(kept)
    others = [name for name in fields if not re.search(r"^_|^orig__|_gold(_reason)?$", name)]
    tested = [name for name in others if f"{name}_gold" in fields]
    inputs, answers = _inputs_and_answers(fields, others, fields.get("_unit_id", ()), tested)
    usual = {"id": "_unit_id", "worker": "_worker_id", "time": "_created_at"}
    return ToolResults("Appen", rows, fields, inputs, answers, usual, month_first=True)


def _inputs_and_answers(
    fields: Mapping[str, list[str]],
    names: Sequence[str],
    ids: Sequence[str],
    known_answers: Collection[str] = (),
) -> tuple[list[str], list[str]]:
    """For files that do not mark them. Only an answer can differ between the rows of one item."""
    items = len(set(ids))
    changes = {name: len(set(zip(ids, fields[name], strict=True))) - items for name in names}
    # An input may have been corrected once or twice while the work went on.
    few = max(changes.values(), default=0) / 50
    answers = [name for name in names if name in known_answers or changes[name] > few]
    inputs = [name for name in names if name not in answers]

    def may_be_answer(name: str) -> bool:
        cells = set(fields[name])
        is_shown = len(cells) == items and all(
            plain_answer(n) == n and is_content(n) for n in cells
        )
        return not is_shown and {"id", *CONTENT_WORDS}.isdisjoint(field_words(name))

    return inputs, answers or list(filter(may_be_answer, names))


def _toloka(table: Table) -> ToolResults | None:
    prefixes = {name: name.partition(":")[0].upper() for name in table.header if ":" in name}
    if not {"INPUT", "OUTPUT"} <= set(prefixes.values()):
        return None
    status_at, left_out = table.find("ASSIGNMENT:status"), Counter[str]()
    inputs = [name for name, prefix in prefixes.items() if prefix == "INPUT"]
    answers = [name for name, prefix in prefixes.items() if prefix == "OUTPUT"]

    def records() -> Iterator[Record]:
        for number, record in records_of(table):
            status = "" if status_at is None else record[table.header[status_at]].strip().casefold()
            if status in TOLOKA_LEFT_OUT:
                left_out[f"{status} answer"] += 1
            else:
                yield number, record | {name: _toloka_json(record[name]) for name in answers}

    rows, fields = by_field(records())
    note_left_out(table, left_out)
    time = "submitted" if table.find("ASSIGNMENT:submitted") is not None else "started"
    usual = {"id": "task_id", "worker": "worker_id", "time": time}
    usual = {role: f"ASSIGNMENT:{name}" for role, name in usual.items()}
    return ToolResults("Toloka", rows, fields, inputs, answers, usual)


def _toloka_json(cell: str) -> str:
    """Its TSV has a list of objects without the brackets, and a backslash before their commas."""
    if cell.startswith("{"):
        with suppress(ValueError, RecursionError):
            return cell_text(json.loads("[" + cell.replace("\\,", ",") + "]"))
    return cell


def _argilla(table: Table) -> ToolResults | None:
    """Records nested as by `to_json`, or flat as by `to_datasets` and on the Hub."""
    flat = [n.removesuffix(".responses.users") for n in table.header if n.endswith(".users")]
    flat = [name for name in flat if f"{name}.responses" in table.header]
    if not flat and not {"fields", "responses"} <= set(table.header):
        return None
    shown = [
        name
        for name in table.header
        if name not in ARGILLA_OWN and not re.search(r"\.(responses|suggestion)\b", name)
    ]
    left_out: Counter[str] = Counter()
    export = _NestedExport(ID_AND_WORKER.values())
    for number, record in records_of(table):
        try:
            data = {name: record[name] for name in shown} if flat else json.loads(record["fields"])
            by_user: dict[str, dict[str, object]] = defaultdict(dict)
            for question, user, status, value in _argilla_responses(record, flat):
                if status in ("discarded", "draft"):
                    left_out[f"{status} response"] += 1
                else:
                    by_user[user or "unknown"][question] = value
            for user, answers in (by_user or {"": {}}).items():
                own = {"id": record.get("id") or str(number), "worker": user}
                export.add(number, own, data, answers)
        except _WRONG_SHAPE:
            table.complain(number, "this is not a record as Argilla writes it. Export it again.")
    note_left_out(table, left_out)
    if not flat and not any('"status"' in record["responses"] for _, record in records_of(table)):
        table.notes.append(
            f"{table.path}: this export does not say which responses are drafts or were "
            "discarded, so all count. The table from records.to_datasets() does."
        )
    return replace(export.results("Argilla", ID_AND_WORKER), counts_utf16=False)


def _argilla_responses(record: Mapping[str, str], flat: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """Each one's question, user, status and value."""
    for question in flat:
        cells = (record.get(f"{question}.responses{end}") for end in (".users", ".status", ""))
        for response in zip_longest(*(json.loads(cell or "[]") for cell in cells)):
            yield question, *response
    for question, responses in ({} if flat else json.loads(record["responses"] or "{}")).items():
        for each in responses or ():
            yield question, each.get("user_id"), each.get("status"), each["value"]


def _doccano(table: Table, *, in_export: bool = False) -> ToolResults | None:
    """One user's file, which is named after them."""
    answers = [name for name in DOCCANO_ANSWERS if name in table.header]
    has_content = not {"text", "data", "filename"}.isdisjoint(table.header)
    if not (answers and has_content and "id" in table.header):
        return None
    is_marked = in_export or "Comments" in table.header  # which old versions lack
    if not is_marked or table.find(*USUAL_HEADERS["worker"]) is not None:
        return None
    numbered = dict(records_of(table))
    records = list(numbered.values())
    # Every item is exported for every user, so an empty answer may be one that was never given.
    filled = [any(record[name] not in ("", "[]") for name in answers) for record in records]
    reached = len(filled) - filled[::-1].index(True) if any(filled) else 0
    is_joined = table.raw.delimiter is not None
    for at, record in enumerate(records):
        record["worker"] = table.path.stem if at < reached else ""
        for name in answers:
            if is_joined and len(labels := re.split(r"(?<=\S)#(?=[^#\s])", record[name])) > 1:
                record[name] = cell_text(labels)
    rows, fields = by_field(numbered.items())
    own = {"id", "comments", "relations", *answers}
    inputs = [name for name in table.header if header_key(name) not in own]
    return ToolResults("doccano", rows, fields, inputs, answers, ID_AND_WORKER)


def _doccano_export(path: Path) -> tuple[Table, ToolResults]:
    """The zip file that doccano gives, or a folder of its files."""
    with TemporaryDirectory() as temporary:
        folder = path if is_folder(path) else _unpacked(path, Path(temporary))
        files = [each for each in folder.rglob("[!.]*") if each.suffix.lower() in DOCCANO_SUFFIXES]
        tables = list(map(read_table, sorted(files)))
        found = [(table, _doccano(table, in_export=True)) for table in tables]
    all_results = [results for _, results in found if results]
    if not found or len(all_results) < len(found):
        raise InputError([f"{path}: this is not an export of doccano. Name one table of votes."])
    if problems := [each for table, _ in found for each in table.problems]:
        raise InputError([each.replace(str(folder), str(path)) for each in problems])
    rows, fields = by_field(
        (number, {name: cells[at] for name, cells in results.fields.items()})
        for results in all_results
        for at, number in enumerate(results.rows)
    )
    fullest = max(all_results, key=lambda results: len(results.fields))
    return replace(found[0][0], path=path, notes=[]), replace(fullest, rows=rows, fields=fields)


def _unpacked(path: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            limit_unpacked(InputFile(path), sum(each.file_size for each in archive.infolist()))
            archive.extractall(folder)
    except InputError:
        raise
    except Exception as error:  # zipfile passes on whatever its decompressors raise
        raise InputError([f"{path}: cannot be unpacked ({error}). Export it again."]) from error
    return folder


class _NestedExport:
    """Gathers the rows of a nested export, in which an input and an answer may share a name."""

    def __init__(self, own: Collection[str]) -> None:
        self._own = own
        self._rows: list[tuple[int, Mapping[str, str], Mapping[str, str]]] = []
        self._answers: dict[str, None] = {}

    def add(
        self,
        number: int,
        own: Mapping[str, object],
        inputs: Mapping[str, object],
        answers: Mapping[str, object],
    ) -> None:
        named = {f"answer.{n}" if n in self._own else n: each for n, each in answers.items()}
        self._answers.update(dict.fromkeys(named))
        self._rows.append((number, _as_cells({**own, **named}), _as_cells(inputs)))

    def results(self, tool: str, usual: Mapping[str, str]) -> ToolResults:
        taken = {*self._own, *self._answers}
        names = {n: f"data.{n}" if n in taken else n for *_, inputs in self._rows for n in inputs}
        rows, fields = by_field(
            (number, {**cells, **{names[name]: cell for name, cell in inputs.items()}})
            for number, cells, inputs in self._rows
        )
        return ToolResults(tool, rows, fields, list(names.values()), list(self._answers), usual)


def _as_cells(values: Mapping[str, object]) -> dict[str, str]:
    return {name: cell_text(value) for name, value in values.items()}
