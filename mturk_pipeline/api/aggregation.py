"""Labels from a file of votes, with no campaign."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mturk_pipeline.consensus.methods import find_method
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.tables import TableSource, name_of
from mturk_pipeline.files.writing import check_output
from mturk_pipeline.importers.beside_votes import (
    check_offsets,
    model_answers_beside,
    texts_beside,
    truths_among,
    truths_beside,
)
from mturk_pipeline.importers.model_votes import AnswerFile
from mturk_pipeline.importers.votes import VoteFile, read_vote_file
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import CANT_TELL, Question
from mturk_pipeline.questions.model_answers import combine_classes
from mturk_pipeline.questions.registry import DEFAULT_TYPE, question_type
from mturk_pipeline.questions.vote_columns import Consensus, VoteColumns
from mturk_pipeline.records import Source, Vote
from mturk_pipeline.results.aggregation import Aggregation as Aggregation


def aggregate(
    votes: TableSource,
    *,
    task: str = DEFAULT_TYPE,
    method: str | None = None,
    controls: TableSource | None = None,
    items: TableSource | None = None,
    model_votes: TableSource | None = None,
    columns: Mapping[str, str] | None = None,
    out: str | Path | None = None,
    exact: bool = False,
) -> Aggregation:
    """Aggregate a table of votes, or another tool's results, and write the labels to any `out`.

    `controls` is a table of `item,label`, and `items` one of `item,text`, which `auto` reads.
    `model_votes` is one of `item,model,label[,confidence]`.
    `columns` maps a role, such as `worker` or `label`, to the votes' own header.
    """
    blank = question_type(task).model_validate({})
    find_method(blank.methods, method := method or blank.default_method(best=True))
    check_output(out, [votes, controls, items, model_votes])
    file = read_vote_file(votes, type(blank), columns=columns)
    _check_options(file, has_items=items is not None, has_models=model_votes is not None)
    notes, types = list(file.notes), file.types
    question, truths = (
        (file.question, {})
        if controls is None
        else truths_beside(file, controls, notes, or_unvoted=model_votes is not None)
    )
    texts = file.texts if items is None else texts_beside(file, items, notes)
    if question.needs_text:
        check_offsets(file, truths, texts)
    counted = question.counted(replace(file.votes, truths=truths, texts=texts))
    notes += _notes_on_repeats(file, counted)
    if model_votes is None:
        del file  # the method needs the memory
        found = question.aggregate(counted, method)
    else:
        answers = model_answers_beside(file, model_votes, question.classes, notes)
        del file
        counted, found = _with_models(question, counted, answers, method, notes)
        if controls is not None:
            truths = truths_among(counted.items, truths, name_of(controls), notes)
    values, classes = list(found.values), question.classes
    shares = np.empty((len(values), 0)) if found.shares is None else found.shares
    # A rank is on another scale than its truth.
    for at, item in enumerate(counted.items if truths and not question.compares else ()):
        if item in truths:
            values[at], shares[at] = truths[item], [each == truths[item] for each in classes]
    result = Aggregation(
        method=method,
        items=tuple(counted.items),
        labels=values,
        votes=counted.votes_per_item().tolist(),
        controls=frozenset(truths),
        classes=classes,
        probabilities=shares,
        weights=dict(zip(counted.workers, found.weight.tolist(), strict=True)),
        notes=(*notes, *found.notes),
        question=question,
        sources=[
            Source.EXPERT if item in truths else source
            for item, source in zip(counted.items, found.sources or (), strict=False)
        ],
        id_type=types.get("left" if question.compares else "item"),
        class_type=types.get("label"),
    )
    if out is not None:
        result.write(out, exact=exact)
    return result


def _with_models(
    question: Question, counted: VoteColumns, file: AnswerFile, method: str, notes: list[str]
) -> tuple[VoteColumns, Consensus]:
    """The votes come back with any further items that models have labelled."""
    given = (each for each in file.answers if each.label is not None)
    answers = VoteColumns.of(
        [Vote(e.item, e.model, str(e.label), None, e.confidence) for e in given]
    )
    # Sorted, so that the order of the file's rows changes nothing.
    columns, found = combine_classes(question, counted, answers.counted(), method)
    assert found.support is not None
    unproven = {columns.items[at] for at in np.flatnonzero(np.isnan(found.support)).tolist()}
    if not unproven:
        return columns, found
    notes.append(f"Left out {count_of(len(unproven), 'item')} that only unproven models answered.")
    kept = np.array([name not in unproven for name in answers.items])[answers.item]
    return combine_classes(question, counted, answers.select(kept).counted(), method)


def _check_options(file: VoteFile, *, has_items: bool, has_models: bool) -> None:
    question = file.question
    if has_items and not any(map(question.reads_text, question.methods)):
        raise PipelineError("Only classes and spans use the items' text. Leave out --items.")
    if not has_items and question.needs_text and not file.texts:
        raise PipelineError(
            f"--task {question.type} needs the texts. Give --items, a table of item,text."
        )
    if has_models and not question.classes:
        raise PipelineError(
            f"--model-votes works for classes and pairs. For {question.type}, list the file under "
            "`models:` in a campaign, and use `import` and `export`."
        )


def _notes_on_repeats(file: VoteFile, counted: VoteColumns) -> Iterator[str]:
    answers = len(file.votes.without(CANT_TELL) if file.question.cant_tell else file.votes)
    if not answers:
        raise PipelineError(
            f"{file.path}: every vote says that its worker cannot tell. Add others."
        )
    if repeats := answers - len(counted):
        yield f"Left out {count_of(repeats, 'repeat')}: a worker's first answer counts."
