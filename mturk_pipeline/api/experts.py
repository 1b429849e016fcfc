"""Write the sheets that an expert fills in, and read them: disputed items, and audits."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mturk_pipeline.api.deciding import NO_RANKS, author
from mturk_pipeline.api.opening import CampaignSource, Reading, reading, writing
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import by_hand
from mturk_pipeline.collect.poll_context import log_for
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.tables import TableSource, name_of, read_table
from mturk_pipeline.files.writing import check_output
from mturk_pipeline.importers.matching import read_expert_labels
from mturk_pipeline.messages import listing
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Value
from mturk_pipeline.results.accuracy import (
    Audit as Audit,
    LabelAccuracy as LabelAccuracy,
    audit_order,
    read_accuracy,
    read_audit,
)
from mturk_pipeline.results.entries import Entries
from mturk_pipeline.results.expert_sheets import disputed_items, expert_sheet
from mturk_pipeline.results.tables import Export
from mturk_pipeline.store import events, items
from mturk_pipeline.store.sessions import CampaignSession


@dataclass(frozen=True, slots=True)
class Decisions:
    read: int
    # Those that are new, or differ from the decision stored before.
    changed: int
    still_disputed: int


def disputed(
    campaign: CampaignSource, out: str | Path | None = None, *, task: str | None = None
) -> Export:
    """The items and doubtful controls that await an expert, with an empty `label`."""
    with reading(campaign) as opened:
        session, campaign = opened.session, opened.campaign
        question = campaign.question_named(task)
        table = expert_sheet(session, campaign, disputed_items(session, campaign, question))
        if question.compares and not table.rows:
            raise PipelineError(f"{campaign.file}: {NO_RANKS}")
        note = (
            f"Have an expert fill in `label` with {question.hint}, then give the file to `decide`"
        )
        note += f"{_with_task(campaign, question)}."
        others = [
            each.name
            for each in campaign.task.questions
            if each.name != question.name and any(disputed_items(session, campaign, each))
        ]
        if not table.rows:
            note = f"No item is disputed{f' for {question.name!r}' if others else ''}."
        if others:
            note += f" Items await an expert for {listing(others)}. Name another with --task."
        return _saved_sheet(opened, table, out, note)


def decide(
    campaign: CampaignSource, decisions: TableSource, *, task: str | None = None, by: str = ""
) -> Decisions:
    """Store the labels in a filled-in sheet. They override the crowd's, and any earlier decision.

    A control's label confirms or corrects it. `by` is recorded, or else the login's name.
    """
    with writing(campaign, or_new=True) as (store, campaign), store.writing() as session:
        _require_task(campaign, task, campaign.task.questions)
        question = campaign.question_named(task)
        labels = _read_sheet(session, decisions, question)
        rows = items.named(session, question.name, labels)
        if question.compares and any(row.state for row in rows.values()):
            raise PipelineError(f"{campaign.file}: {NO_RANKS}")
        if replaced := [n for n, each in labels.items() if rows[n].decision not in {None, each}]:
            log_for(campaign).warning("This replaces the decisions on %s.", listing(replaced))
        changed = by_hand.decide(
            session, campaign, {rows[name]: each for name, each in labels.items()}, author(by)
        )
        return Decisions(
            len(labels), changed, sum(1 for _ in disputed_items(session, campaign, question))
        )


def accuracy(campaign: CampaignSource, *, task: str | None = None) -> LabelAccuracy:
    """The estimate from the votes, and the audit's if there is one."""
    with reading(campaign, or_new=True) as opened:
        return read_accuracy(opened.session, opened.campaign, _to_audit(opened.campaign, task))


def audit_sample(
    campaign: CampaignSource,
    out: str | Path | None = None,
    *,
    size: int = 100,
    task: str | None = None,
) -> Export:
    """The items of a random sample that an expert has yet to label, without the crowd's labels."""
    if size < 1:
        raise PipelineError(f"The sample's size is {size}. Give 1 or more.")
    with reading(campaign, or_new=True) as opened:
        session, campaign = opened.session, opened.campaign
        question = _to_audit(campaign, task)
        if not (sample := list(islice(audit_order(Entries(session, campaign, [question])), size))):
            raise PipelineError(f"{campaign.file}: no item is settled yet. Run the campaign first.")
        table = expert_sheet(session, campaign, (i for i, entry in sample if entry.audit is None))
        if not table.rows:
            return _saved_sheet(opened, table, out, "The expert has answered all of this sample.")
        step = f"Have an expert fill in every `label` with {question.hint}"
        step += f", then give the file to `audit --answers`{_with_task(campaign, question)}."
        return _saved_sheet(opened, table, out, step)


def audit(campaign: CampaignSource, answers: TableSource, *, task: str | None = None) -> Audit:
    """Store an expert's answers to a sample. They measure the labels, and change none."""
    with writing(campaign) as (store, campaign), store.writing() as session:
        _require_task(campaign, task, [q for q in campaign.task.questions if q.is_right_or_wrong])
        question = _to_audit(campaign, task)
        labels = _read_sheet(session, answers, question)
        for name, row in items.named(session, question.name, labels).items():
            row.audit = labels[name]
            events.add(session, "audited", name, author(""), question.name, row.audit)
        found = read_audit(session, campaign, question)
        if found.accuracy is None:
            raise PipelineError(
                f"{name_of(answers)}: the crowd has settled none of its items. "
                "Use the file that `audit` wrote."
            )
        return found


def _with_task(campaign: Campaign, question: Question) -> str:
    return f" with --task {question.name}" if len(campaign.task.questions) > 1 else ""


def _require_task(campaign: Campaign, task: str | None, possible: Sequence[Question]) -> None:
    """A sheet does not say which question it answers."""
    if task is None and len(possible) > 1:
        raise PipelineError(f"{campaign.file} has several questions. Name the sheet's with --task.")


def _to_audit(campaign: Campaign, task: str | None) -> Question:
    questions = [campaign.question_named(task)] if task else campaign.questions
    if auditable := [each for each in questions if each.is_right_or_wrong]:
        return auditable[0]
    raise PipelineError(
        f"{campaign.file}: accuracy is measured for classes, sets and spans, and here are none. "
        "`report` shows how scores and ranks agree with the controls."
    )


def _read_sheet(
    session: CampaignSession, sheet: TableSource, question: Question
) -> dict[str, Value]:
    return read_expert_labels(sheet, lambda: items.all_items(session), question)


def _saved_sheet(opened: Reading, table: Export, out: str | Path | None, note: str) -> Export:
    if out is not None:
        check_output(out, opened.campaign.input_files)
        protect_labels(Path(out))
    return table.saved(out, (*opened.notes, note))


def protect_labels(out: Path, also: Sequence[str] = ()) -> None:
    """Refuse to replace a file in which an expert has begun to fill in labels."""
    with suppress(InputError):  # it is not there, or is no table
        table = read_table(out, ("id", "label"))
        places = [at for name in ("label", *also) if (at := table.find(name)) is not None]
        if any(cells[at].strip() for _, cells in table for at in places):
            raise PipelineError(f"{out}: its labels would be lost. Choose another name.")
