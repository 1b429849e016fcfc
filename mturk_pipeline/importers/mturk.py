"""MTurk's batch results, with crowd-form's shapes made plain."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from mturk_pipeline.files.cell_types import cell_text
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.tables import Table
from mturk_pipeline.importers.tool_results import Record, ToolResults, by_field, note_left_out

HEADERS = ("HITId", "AssignmentId", "AssignmentStatus")
USUAL = {"id": "HITId", "worker": "WorkerId", "time": "SubmitTime", "seconds": "WorkTimeInSeconds"}
BLANK_ANSWER = "{}"
STATUSES = {"submitted", "approved", "rejected", ""}
MAX_ANSWER_DEPTH = 5


def read(table: Table, also_keep: Collection[str]) -> ToolResults | None:
    if not any(name.casefold().startswith("answer.") for name in table.header):
        return None
    rows, fields = by_field(_records(table, {*map(header_key, [*USUAL.values(), *also_keep])}))
    fields = _with_choices(fields)
    inputs = [name for name in fields if name.casefold().startswith("input.")]
    answers = [name for name in fields if name.casefold().startswith("answer.")]
    return ToolResults("MTurk", rows, fields, inputs, answers, USUAL, numbered=True)


def _records(table: Table, wanted: Collection[str]) -> Iterator[Record]:
    kept = [
        (position, name)
        for position, name in enumerate(table.header)
        if header_key(name) in wanted or name.casefold().startswith(("input.", "answer."))
    ]
    status_at, reject_at = table.find("AssignmentStatus"), table.find("Reject")
    left_out: Counter[str] = Counter()
    for number, cells in table:
        status = "" if status_at is None else cells[status_at].strip().casefold()
        if status not in STATUSES:
            cause = "its AssignmentStatus is not a status, so its cells have shifted."
            table.complain(number, f"{cause} Put them back under their headers.")
            continue
        if status == "rejected" or (reject_at is not None and cells[reject_at].strip()):
            left_out["rejected assignment"] += 1
            continue
        record = {name: "" if cells[at] == BLANK_ANSWER else cells[at] for at, name in kept}
        try:
            record |= _task_answers(record.pop("Answer.taskAnswers", ""))
        except (ValueError, RecursionError):
            table.complain(number, "Answer.taskAnswers is not JSON. Restore it, or delete the row.")
        else:
            yield number, record
    note_left_out(table, left_out)


def _task_answers(cell: str) -> dict[str, str]:
    """A crowd-form's JSON, under the dotted names that the site gives it in other batches."""
    answers = json.loads(cell) if cell.strip() else []
    forms = answers if isinstance(answers, list) else [answers]
    return {name: value for form in forms for name, value in _flatten("Answer", form, 0)}


def _flatten(name: str, value: object, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and depth < MAX_ANSWER_DEPTH:
        for key, inner in value.items():
            yield from _flatten(f"{name}.{key}", inner, depth + 1)
    else:
        yield name, cell_text(value)


def _with_choices(fields: dict[str, list[str]]) -> dict[str, list[str]]:
    """Turn each group of true-or-false fields into one that names the option chosen.

    Radio buttons come as `Answer.group.option`, and crowd-radio-buttons as `Answer.option.on`.
    """
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name, cells in fields.items():
        parts = name.split(".", 2)
        is_flag = {cell.casefold() for cell in set(cells)} <= {"true", "false", ""}
        if len(parts) == 3 and parts[0] == "Answer" and is_flag:
            _, group, option = parts
            if option == "on":
                option = group.rstrip("0123456789").rstrip("_-") or group
                group = "choice" + group.removeprefix(option)
            groups[f"Answer.{group}"][option] = name
    for group, options in groups.items():
        if len(options) > 1 and group not in fields:
            flags = zip(*(fields.pop(name) for name in options.values()), strict=True)
            fields[group] = [
                "|".join(o for o, on in zip(options, row, strict=True) if on.casefold() == "true")
                for row in flags
            ]
    return fields
