"""Class shares or a mean score, corrected by a random audited sample."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from mturk_pipeline.api.opening import Reading, reading
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.consensus.estimates import (
    FEWEST_TO_TUNE,
    LEVEL,
    Estimates,
    chance_of_sample,
    estimate_mean,
    estimate_shares,
)
from mturk_pipeline.documents.items import shared_id
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cell_types import cell_text, typed_name
from mturk_pipeline.files.cells import notes_on_missing_marks
from mturk_pipeline.files.sources import is_folder
from mturk_pipeline.files.tables import TableSource, name_of
from mturk_pipeline.importers.model_votes import Answer, AnswerFile, read_answers, read_sample
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.registry import DEFAULT_TYPE, question_type
from mturk_pipeline.results.estimates import (
    MAX_GROUPS,
    REPEATS_COUNT_ONCE,
    label_rows,
    read_estimates,
)

__all__ = ["Estimates", "cautions", "estimate"]

MAX_CLASSES = 100
MAX_SCORE = 1e15
# How seldom a random sample is taken for one of the labelled items only, and for a picked one.
CHANCE_OF_ONLY_LABELLED, CHANCE_OF_PICKED = 0.01, 1e-4


class _Sample(NamedTuple):
    path: Path
    file: AnswerFile


def estimate(
    labels: TableSource | Campaign,
    known: TableSource | None = None,
    *,
    by: str | None = None,
    task: str | None = None,
    level: float = LEVEL,
    width: float | None = None,
    columns: Mapping[str, str] | None = None,
) -> Estimates:
    """`labels` is a campaign or a table of `item,label[,confidence]`. `by` is a column of groups.

    `known` has the trusted `item,label` of a random sample of those items. `width` asks how many
    more must be audited for intervals of that width. `columns` maps a role to a header of `labels`.
    A campaign without `known` uses its audit, and its `task` names one of several questions.
    """
    # A frame's headers may be numbers.
    by = None if by is None else cell_text(by)
    columns = {role: cell_text(header) for role, header in (columns or {}).items()}
    if isinstance(labels, Campaign) or (isinstance(labels, str | Path) and _is_campaign(labels)):
        with reading(labels) as opened:
            question = _question_of(opened.campaign, task)
            found = _of_campaign(opened, question, known, by, level, width)
        which = f"These figures are for the question {question.name!r}. --task names another."
        is_open = task is None and len(opened.campaign.task.questions) > 1
        return replace(found, notes=(*[which] * is_open, *opened.notes, *found.notes))
    question = question_type(task or DEFAULT_TYPE).model_validate({})
    if not question.has_shares_or_mean:
        raise PipelineError(f"There is no estimate for {task!r}. Choose classify or score.")
    path, numeric = name_of(labels), question.is_numeric
    _check_choices(level, width, numeric=numeric)
    file = read_answers(labels, numeric=numeric, group_by=by, columns=columns)
    if len(file.models) > 1:
        raise PipelineError(
            f"{path} has the answers of {len(file.models)} models, "
            f"{listing(file.models)}. "
            "Keep the rows of one, or combine them first with `aggregate --model-votes`."
        )
    classes = None if numeric else _classes(path, (each.label for each in file.answers))
    marks = (f"{path}: {note}" for note in notes_on_missing_marks(classes or ()))
    file, sample = replace(file, notes=(*file.notes, *marks)), None
    if known is not None:
        trusted = read_sample(known, classes or (), numeric=numeric, id_header=columns.get("item"))
        sample = _Sample(name_of(known), trusted)
    return _of_answers(path, file, classes, sample, by, level, width)


def _of_answers(
    path: Path,
    file: AnswerFile,
    classes: Sequence[str] | None,
    sample: _Sample | None,
    by: str | None,
    level: float,
    width: float | None,
) -> Estimates:
    """Scores have no `classes`."""
    notes, answers = list(file.notes), file.answers
    known = _trusted(sample, file, classes, notes) if sample else {}
    blank = sum(each.label is None for each in answers)
    if is_of_labelled := _is_drawn_from_labelled(answers, known):
        answers = [each for each in answers if each.label is not None]
    if blank and (is_of_labelled or not sample):
        notes.append(
            f"These figures leave out {count_of(blank, 'item')} without a label, "
            "which may differ from the rest."
        )
    audited = {n: known[each.item] for n, each in enumerate(answers) if each.item in known}
    if sample and _seems_picked(answers, audited, numeric=classes is None):
        notes.append(
            f"{sample.path} is no random sample: its items' labels are too unlike the others'. "
            "So the figures for all items are wrong. Draw the sample at random from all of them."
        )
    groups = None if by is None else [each.group for each in answers]
    if groups and len(set(groups)) > MAX_GROUPS:
        raise PipelineError(
            f"{path}: the column {quote(by or '')} has over {MAX_GROUPS:,} values. "
            "Give --by a column with fewer."
        )
    if classes is None:
        scores = [None if each.label is None else float(each.label) for each in answers]
        trusted = {row: float(score) for row, score in audited.items()}
        if any(abs(score or 0) > MAX_SCORE for score in (*scores, *trusted.values())):
            raise PipelineError(f"A score is beyond ±{MAX_SCORE:g}. Correct or rescale it.")
        found = estimate_mean(scores, trusted, groups=groups, level=level, width=width)
    else:
        names = [None if each.label is None else str(each.label) for each in answers]
        confidence = [each.confidence for each in answers]
        found = estimate_shares(
            names,
            {row: str(name) for row, name in audited.items()},
            classes=classes,
            confidence=confidence if any(confidence) else None,
            groups=groups,
            level=level,
            width=width,
        )
    found = _typed(found, file.types.get("label"), file.types.get("group"))
    return replace(found, notes=(*notes, *cautions(found, width)))


def _is_drawn_from_labelled(answers: Sequence[Answer], known: Collection[str]) -> bool:
    """As a sample of an export's rows is. It says nothing of the items without a label."""
    blank = [each.item for each in answers if each.label is None]
    chance = (1 - len(blank) / len(answers)) ** len(known)
    return chance < CHANCE_OF_ONLY_LABELLED and not any(each in known for each in blank)


def _seems_picked(answers: Sequence[Answer], audited: Collection[int], *, numeric: bool) -> bool:
    labels = [each.label for each in answers]
    if numeric:
        middle = median(float(each) for each in labels if each is not None)
        labels = [None if each is None else float(each) > middle for each in labels]
    return chance_of_sample(labels, audited) < CHANCE_OF_PICKED


def _typed(found: Estimates, class_type: str | None, group_type: str | None) -> Estimates:
    return replace(
        found,
        typed_labels={name: typed_name(name, class_type) for name in found.shares},
        typed_groups={name: typed_name(name, group_type) for name in found.groups},
    )


def _is_campaign(path: str | Path) -> bool:
    return Path(path).suffix.lower() in {".yaml", ".yml"} or is_folder(Path(path))


def _question_of(campaign: Campaign, task: str | None) -> Question:
    suitable = [q for q in campaign.questions if q.has_shares_or_mean]
    question = campaign.question_named(task) if task or not suitable else suitable[0]
    if question not in suitable:
        raise PipelineError(
            f"{campaign.file}: `estimate` is for classes and scores, and not for {question.type}."
        )
    return question


def _of_campaign(
    opened: Reading,
    question: Question,
    known: TableSource | None,
    by: str | None,
    level: float,
    width: float | None,
) -> Estimates:
    session, campaign = opened.session, opened.campaign
    types = (
        campaign.class_types.get(question.name),
        session.campaign.headers.get(by or "", {}).get("type"),
    )
    numeric = question.is_numeric
    _check_choices(level, width, numeric=numeric)
    unsettled = PipelineError(f"{campaign.file}: no item is settled yet. Run the campaign first.")
    if known is not None or numeric:
        sample, with_repeats = None, False
        if known is not None:
            trusted = read_sample(
                known,
                question.classes,
                numeric=numeric,
                id_header=campaign.columns.id,
                question=question.name,
            )
            sample = _Sample(name_of(known), trusted)
            # A sample with an export's ids was drawn from its rows, where sentences repeat.
            with_repeats = any(shared_id(each.item) != each.item for each in trusted.answers)
        rows = list(
            label_rows(
                session, campaign, question, by, has_sample=bool(sample), with_repeats=with_repeats
            )
        )
        if not any(row["label"] for row in rows):
            raise unsettled
        file = read_answers(rows, question.classes, numeric=numeric, group_by=by and "group")
        classes = None if numeric else question.classes
        of_rows = _of_answers(campaign.items, file, classes, sample, by, level, width)
        once = [REPEATS_COUNT_ONCE] * bool(session.campaign.documents and not with_repeats)
        return replace(_typed(of_rows, *types), notes=(*once, *of_rows.notes))
    found = read_estimates(session, campaign, question, by=by, level=level, width=width)
    if found is None:
        raise unsettled
    to_audit = ["`audit` draws such a sample."] * (not found.audited)
    return replace(_typed(found, *types), notes=(*found.notes, *cautions(found, width), *to_audit))


def cautions(found: Estimates, width: float | None) -> Iterator[str]:
    """What a reader must know before they quote these figures."""
    if not _has_bounds(found):
        yield (
            "These figures are uncorrected: they are as biased as the labels. For intervals, "
            "give trusted labels for a random sample of 50 items or more."
        )
        return
    if unaudited := [name for name, group in found.groups.items() if not _has_bounds(group)]:
        yield f"The figures of {listing(unaudited)} are uncorrected: too few items were audited."
    if width is not None and found.audited < FEWEST_TO_TUNE:
        yield f"Audit at least {FEWEST_TO_TUNE} items to learn how many a width of {width:g} needs."
    elif width is not None and found.more_to_audit is None:
        yield (
            f"A width of {width:g} needs more than these {found.items:,} items, because the "
            "interval is for the population that they were drawn from."
        )


def _has_bounds(found: Estimates) -> bool:
    return any(each and each.low is not None for each in (found.mean, *found.shares.values()))


def _check_choices(level: float, width: float | None, *, numeric: bool) -> None:
    if not 0.5 <= level < 1:
        raise PipelineError(
            f"--level is {level:g}. Give a share such as 0.95, from 0.5 to below 1."
        )
    if width is not None and not 0 < width < (MAX_SCORE if numeric else 1):
        raise PipelineError(
            f"--width is {width:g}. Give the distance from low to high, such as 0.05 for shares."
        )


def _classes(path: Path, labels: Iterable[object]) -> list[str]:
    classes = sorted(map(str, set(labels) - {None}))
    if len(classes) > MAX_CLASSES:
        raise PipelineError(
            f"{path} has {len(classes):,} labels, and the limit is {MAX_CLASSES}. "
            "If they are numbers, give --task score. If a model refused or rambled, empty those "
            "cells. Otherwise check the label column."
        )
    return classes


def _trusted(
    trusted_labels: _Sample, labels: AnswerFile, classes: Sequence[str] | None, notes: list[str]
) -> dict[str, str | float]:
    """The sample's values, for the items that the labels have."""
    path, sample = trusted_labels
    notes.extend(sample.notes)
    known = {each.item: each.label for each in sample.answers if each.label is not None}
    given = {each.item: each.label for each in labels.answers if each.item in known}
    audited = {item: known[item] for item in given}
    if not audited:
        raise PipelineError(
            f"{path}: no row is about an item of the labels, such as "
            f"{quote(labels.answers[0].item)}. Use the same ids in both files."
        )
    if sample.rival_headers and audited == given:
        read, other = map(quote, sample.rival_headers)
        raise PipelineError(
            f"{path}: its column {read} only repeats the labels, and {other} differs from it. "
            "Name the trusted column 'truth', and that of the labels to correct 'label'."
        )
    if absent := len(known) - len(audited):
        notes.append(f"{path}: left out {count_of(absent, 'item')} that the labels do not have.")
    if blank := len(sample.answers) - len(known):
        notes.append(
            f"{path}: left out {count_of(blank, 'row')} with no label. "
            "If the hard items were skipped, the sample is no longer random."
        )
    if classes is not None:
        trusted = _classes(path, audited.values())
        if new := [name for name in trusted if name not in classes]:
            cause = f"{path}: no item is labelled {listing(new)}, only {listing(classes)}."
            if len(new) == len(trusted):
                raise PipelineError(f"{cause} Use the same labels in both files.")
            notes.append(f"{cause} Correct that if it is a slip.")
    return audited
