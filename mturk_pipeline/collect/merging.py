"""Make the stored items and controls match the user's files, a batch at a time."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, count
from typing import Any

from sqlalchemy import Table, bindparam, delete, insert, select, update

from mturk_pipeline.campaign.inputs import Inputs
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.locked_settings import START_AFRESH
from mturk_pipeline.documents.items import shared_id
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.images import are_moved, fingerprint
from mturk_pipeline.questions.base import column
from mturk_pipeline.records import Item, State, draw_of
from mturk_pipeline.store import hits
from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import ItemQuestionRow, ItemRow, OccurrenceRow, QuestionRow, Row

_ITEMS, _ROWS = (Row.metadata.tables[each.__tablename__] for each in (ItemRow, ItemQuestionRow))
_SHOWN_TO_WORKERS = ("text", "context", "component", "twin_of")

Values = dict[str, Any]


def merge_inputs(session: CampaignSession, campaign: Campaign, inputs: Inputs) -> None:
    """Raises `InputError` for an edit that the stored votes do not allow."""
    row = session.campaign
    _merge_questions(session, campaign)
    merge = _Merge(session, campaign, inputs)
    listed = set(inputs.listed_controls.values())
    positions = (position for position in count() if position not in listed)
    for batch in batches(zip(positions, chain(inputs.items, inputs.controls), strict=False)):
        merge.take(batch)
    session.note_growth(len(inputs.items), ItemRow, ItemQuestionRow)
    merge.retire_the_rest()
    if merge.problems:
        raise InputError(list(dict.fromkeys(merge.problems)))
    held_controls = [inputs.held[each.id] for each in inputs.controls if each.id in inputs.held]
    row.notes = [*inputs.notes, *held_controls]
    _replace_occurrences(session, inputs.documents.occurrences if inputs.documents else ())
    row.documents = inputs.documents.maker.settings.model_dump() if inputs.documents else None
    exported = inputs.documents.occurrences if inputs.documents else inputs.items
    row.headers = describe_headers(exported, inputs.types)
    row.expert_votes = {
        name: [[vote.item, vote.worker, vote.value] for vote in votes]
        for name, votes in inputs.expert_votes.items()
    }


def describe_headers(items: Iterable[Item], types: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """A column adds nothing to an export if it is empty, or is the id or the text again."""
    adds: dict[str, bool] = {}
    key = cache(header_key)
    for item in items:
        for header, cell in item.columns.items():
            if not adds.get(header):
                already = {"id": item.original, "text": item.text}.get(key(header), "")
                adds[header] = cell.strip() != already.strip()
    return {header: {"type": types.get(header), "adds_something": n} for header, n in adds.items()}


def _replace_occurrences(session: CampaignSession, occurrences: Iterable[Item]) -> None:
    """Nothing refers to them, so they are written afresh."""
    ours, database = session.campaign.id, session.connection()
    database.execute(delete(OccurrenceRow).where(OccurrenceRow.campaign_id == ours))
    for batch in batches(enumerate(occurrences)):
        values = [
            {
                "campaign_id": ours,
                "position": position,
                "name": each.id,
                "item": shared_id(each.id),
                "document": each.document,
                "text": each.text,
                "columns": each.columns,
            }
            for position, each in batch
        ]
        database.execute(insert(OccurrenceRow), values)


def _merge_questions(session: CampaignSession, campaign: Campaign) -> None:
    asked = {question.name: question for question in campaign.questions}
    for name, row in session.questions.items():
        if name not in asked:
            row.required = False
            ours = (_ROWS.c.campaign_id == session.campaign.id) & (_ROWS.c.question == name)
            session.execute(update(_ROWS).where(ours).values(state=None, wanted=0))
    for name, question in asked.items():
        row = session.questions.setdefault(
            name, QuestionRow(campaign_id=session.campaign.id, name=name)
        )
        row.type, row.required = question.type, question.required
        session.add(row)
    session.flush()


class _Merge:
    def __init__(self, session: CampaignSession, campaign: Campaign, inputs: Inputs) -> None:
        self.problems: list[str] = []
        self._session, self._campaign, self._inputs = session, campaign, inputs
        self._database = session.connection()
        self._questions = [question.name for question in campaign.questions]
        self._ranked = {question.name for question in campaign.questions if question.compares}
        self._shown_columns = campaign.task.shown_columns
        self._ours = _ITEMS.c.campaign_id == session.campaign.id
        self._unlisted = set(self._database.scalars(select(_ITEMS.c.id).where(self._ours)))
        self._is_first, self._kept_an_item = not self._unlisted, False

    def take(self, batch: Sequence[tuple[int, Item]]) -> None:
        stored, rows = self._stored([item.id for _, item in batch])
        values = {item.id: self._item(at, item, stored.get(item.id)) for at, item in batch}
        ids = {name: old.id for name, old in stored.items()}
        self._unlisted.difference_update(ids.values())
        self._kept_an_item |= any(old.state for old in stored.values())
        for name, old in stored.items():
            self.problems += self._rewordings(old, values[name], list(rows[name].values()))
        self._change(_ITEMS, [(old, values[name]) for name, old in stored.items()])
        owner = {"campaign_id": self._session.campaign.id}
        if new := [each | owner for name, each in values.items() if name not in stored]:
            added = self._database.execute(
                insert(_ITEMS).returning(_ITEMS.c.name, _ITEMS.c.id), new
            )
            ids |= dict(added.all())
        wanted = [
            (name, question, old, self._row(name, question, values[name], old))
            for name in values
            for question in self._questions
            for old in [rows.get(name, {}).get(question)]
        ]
        self._change(_ROWS, [(old, row) for *_, old, row in wanted if old])
        if new := [
            row | owner | {"item_id": ids[name], "question": question}
            for name, question, old, row in wanted
            if not old
        ]:
            self._database.execute(insert(_ROWS), new)

    def retire_the_rest(self) -> None:
        """Keep what has been shown, voted on or decided, and delete the others."""
        in_use = (_ROWS.c.shown > 0) | _ROWS.c.answered
        in_use |= _ROWS.c.decision.is_not(None) | _ROWS.c.audit.is_not(None)
        retired_an_item = False
        for batch in batches(sorted(self._unlisted)):
            kept = set(
                self._database.scalars(
                    select(_ROWS.c.item_id).where(_ROWS.c.item_id.in_(batch), in_use)
                )
            )
            states = self._database.scalars(select(_ITEMS.c.state).where(_ITEMS.c.id.in_(kept)))
            retired_an_item |= any(states.all())
            for change in (
                update(_ROWS)
                .where(_ROWS.c.item_id.in_(kept))
                .values(state=None, truth=None, wanted=0),
                update(_ITEMS)
                .where(_ITEMS.c.id.in_(kept))
                .values(state=None, retired=True, dropped=None),
                delete(_ROWS).where(_ROWS.c.item_id.in_(set(batch) - kept)),
                delete(_ITEMS).where(_ITEMS.c.id.in_(set(batch) - kept)),
            ):
                self._database.execute(change)
        # A batch's ids follow from its cells, so correcting every row changes them all.
        if retired_an_item and not self._kept_an_item and not self._campaign.task.batch:
            file = self._campaign.items
            self.problems.append(f"{file}: none of the earlier items is left. {START_AFRESH}")

    def _stored(self, names: list[str]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
        """The items by name, and their rows by name and question."""
        if self._is_first:
            return {}, {}
        found = self._database.execute(select(_ITEMS).where(self._ours, _ITEMS.c.name.in_(names)))
        by_id = {item.id: item for item in found}
        rows: dict[str, dict[str, Any]] = {item.name: {} for item in by_id.values()}
        for row in self._database.execute(select(_ROWS).where(_ROWS.c.item_id.in_(by_id))):
            rows[by_id[row.item_id].name][row.question] = row
        return {item.name: item for item in by_id.values()}, rows

    def _item(self, position: int, item: Item, old: Any) -> Values:
        columns, document, state = dict(item.columns), item.document, old and old.state
        dropped = bool(old and old.dropped and item.truth is None)
        if item.truth is None:
            state = None if item.twin_of or dropped else (state or State.WAITING)
        elif item.id in self._inputs.listed_controls:
            position, state = self._inputs.listed_controls[item.id], State.SETTLED
        elif state:
            # An item that becomes a control keeps its row in the export.
            position, document, state = old.position, document or old.document, State.SETTLED
            # Its old columns are not screened again, and may be why it was held.
            columns = columns if old.hold else {**old.columns, **columns}
        return {
            "name": item.id,
            "position": position,
            "text": item.text,
            "context": item.context,
            "component": item.component,
            "document": document,
            "images": list(item.images),
            "fingerprint": fingerprint(item.images, self._campaign.file.parent),
            "columns": columns,
            "twin_of": item.twin_of,
            "is_control": item.truth is not None,
            "retired": dropped,
            "dropped": dropped or None,
            "hold": self._inputs.held.get(item.id),
            "state": state,
        }

    def _row(self, name: str, question: str, item: Mapping[str, Any], old: Any) -> Values:
        truth = self._inputs.truths.get(question, {}).get(name) if item["is_control"] else None
        state = old and old.state
        if truth is not None or item["retired"]:
            state = None
        elif not item["is_control"]:
            state = state or State.WAITING
        # Shuffled, because files are often sorted by document or by class.
        turn = hashlib.sha256(f"{self._campaign.seed} {name}".encode()).digest()
        # A decision on a control outlasts it as a label, but a rank's is on another scale.
        keeps_decision = old and (
            truth == old.truth or (truth is None and question not in self._ranked)
        )
        return {
            "turn": int.from_bytes(turn[:4], signed=True),
            "draw": draw_of(name, self._campaign.seed),
            "truth": truth,
            "decision": old.decision if keeps_decision else None,
            "doubtful": bool(old and old.doubtful and truth == old.truth),
            "state": state,
            "wanted": old.wanted if old and state else 0,
        }

    def _rewordings(self, old: Any, new: Values, rows: Sequence[Any]) -> Iterator[str]:
        changed = [name for name in _SHOWN_TO_WORKERS if getattr(old, name) != new[name]]
        before, after = Item("", columns=old.columns), Item("", columns=new["columns"])
        changed += [
            n for n in self._shown_columns if column(before, n) not in {"", column(after, n)}
        ]
        if old.fingerprint:
            changed += ["image"] * (old.fingerprint != new["fingerprint"])
        elif old.images != new["images"]:
            changed += ["image"] * (
                not are_moved(old.images, new["images"], self._campaign.file.parent)
            )
        if changed and (
            any(row.answered for row in rows)
            or hits.live_by_row(self._session, [r.id for r in rows])
        ):
            file = (new["is_control"] and self._campaign.controls) or self._campaign.items
            yield (
                f"{file}: '{old.name}' has changed in its {changed[0]} since it was put before "
                "workers, so its votes would be about something else. Restore it, or give the new "
                "version a new id."
            )

    def _change(self, table: Table, pairs: Sequence[tuple[Any, Values]]) -> None:
        if changed := [
            new | {"row": old.id}
            for old, new in pairs
            if any(old._mapping[name] != value for name, value in new.items())
        ]:
            self._database.execute(update(table).where(table.c.id == bindparam("row")), changed)
