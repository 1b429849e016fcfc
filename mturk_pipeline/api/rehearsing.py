"""Replays a file of votes under both policies, to show what the adaptive one would save."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from mturk_pipeline.campaign.controls import read_controls
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.adaptive.trade_off import Outcome, Rehearsals, saving, usual_controls
from mturk_pipeline.consensus.model_votes import ModelVotes
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes, Ints
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.tables import TableSource, name_of, path_of
from mturk_pipeline.files.writing import protect_inputs, replacing
from mturk_pipeline.importers.beside_votes import model_answers_beside
from mturk_pipeline.importers.plain_votes import by_item
from mturk_pipeline.importers.votes import VoteFile, read_vote_file
from mturk_pipeline.messages import count_of, listing
from mturk_pipeline.questions.classify import Classify
from mturk_pipeline.report.rehearsal import SUFFIXES, save_plot
from mturk_pipeline.tabular import Cells, Tabular

MOST_SEEDS, MOST_CLASSES = 1000, 100
FEW_VOTES_PER_ITEM = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Rehearsal(Tabular):
    items: int
    controls: int
    agreement: Outcome
    # The same rule, if each item could be extended alone.
    item_by_item: Outcome
    # With the models' answers, if any were given.
    adaptive: Outcome
    # None if none were given.
    adaptive_without_models: Outcome | None
    # The share of the paid answers of each of the first two that the adaptive policy saves.
    saving: float
    saving_item_by_item: float
    # The adaptive policy at several budgets. It is worked out only for a plot.
    curve: tuple[Outcome, ...]
    notes: tuple[str, ...]

    @property
    def by_name(self) -> dict[str, Outcome]:
        alone = self.adaptive_without_models
        with_models = {"adaptive with models": self.adaptive} if alone else {}
        return with_models | {
            "adaptive": alone or self.adaptive,
            "agreement": self.agreement,
            "agreement, item by item": self.item_by_item,
        }

    def table(self) -> Cells:
        """A row for each policy, with its means over the seeds."""
        means = {name: asdict(outcome.mean) for name, outcome in self.by_name.items()}
        return ["policy", *means["adaptive"]], [[name, *m.values()] for name, m in means.items()]


def rehearse(
    votes: TableSource,
    truth: TableSource | None = None,
    *,
    model_votes: TableSource | None = None,
    plot: str | Path | None = None,
    seeds: int = 5,
    controls: int | None = None,
    target_accuracy: float | None = None,
    columns: Mapping[str, str] | None = None,
) -> Rehearsal:
    """`votes` is a table, or a folder with votes.csv. `truth` is by default truth.csv beside it.

    `controls` of the items with a truth serve as controls, and the rest score the labels.
    `model_votes` is a table of `item,model,label[,confidence]`, for the adaptive policy to use.
    """
    if (folder := path_of(votes)) and folder.is_dir():
        votes = folder / "votes.csv"
    if truth is None:
        truth = name_of(votes).with_name("truth.csv")
        if not (path_of(votes) and truth.exists()):
            raise PipelineError(
                f"{truth}: not found. Name the table of right answers with --truth."
            )
    _check_choices(seeds, target_accuracy, plot, inputs=[votes, truth, model_votes])
    file = read_vote_file(votes, columns=columns)
    counted = file.votes.counted()
    labels, answers = _read_truth(truth, file, counted.items)
    recorded, notes = Classify(labels=tuple(labels)).class_votes(counted), list(file.notes)
    models = None
    if model_votes is not None:
        models = _read_models(file, model_votes, counted.items, labels, notes)
    known = int((answers != UNKNOWN).sum())
    controls = usual_controls(answers) if controls is None else controls
    if not 0 < controls < known:
        raise PipelineError(
            f"{name_of(truth)} has the answer to {count_of(known, 'item')} of {name_of(votes)}, "
            f"which cannot give {count_of(controls, 'control')} and leave some to score. "
            "A rehearsal needs both: check the ids, add answers, or change --controls."
        )
    terms = Terms(target_accuracy=target_accuracy)
    rehearsals = Rehearsals(
        votes=recorded, truth=answers, controls=controls, seeds=range(seeds), terms=terms
    )
    agreement, adaptive = rehearsals.agreement(), rehearsals.adaptive(models)
    item_by_item = rehearsals.agreement(whole_hits=False)
    curve = [] if plot is None else rehearsals.curve(agreement.mean.answers_per_item, models)
    rehearsal = Rehearsal(
        items=recorded.n_items - controls,
        controls=controls,
        agreement=agreement,
        item_by_item=item_by_item,
        adaptive=adaptive,
        adaptive_without_models=rehearsals.adaptive() if models else None,
        saving=saving(adaptive, agreement),
        saving_item_by_item=saving(adaptive, item_by_item),
        curve=tuple(curve),
        notes=(*notes, *_cautions(recorded, adaptive, target_accuracy)),
    )
    if plot is not None:
        with replacing(Path(plot)) as draft:
            save_plot(rehearsal.by_name, rehearsal.curve, draft, suffix=Path(plot).suffix.lower())
    return rehearsal


def _check_choices(
    seeds: int, target: float | None, plot: str | Path | None, inputs: Sequence[TableSource | None]
) -> None:
    if not 1 <= seeds <= MOST_SEEDS:
        raise PipelineError(f"--seeds is {seeds}. Give a number from 1 to {MOST_SEEDS:,}.")
    if target is not None and not 0.5 < target < 1:
        raise PipelineError(f"--target-accuracy is {target:g}. Give a share such as 0.9, below 1.")
    if plot is not None:
        if Path(plot).suffix.lower() not in SUFFIXES:
            raise PipelineError(f"{plot}: end the plot's name in one of {', '.join(SUFFIXES)}.")
        protect_inputs(Path(plot), inputs)


def _read_truth(truth: TableSource, file: VoteFile, items: Sequence[str]) -> tuple[list[str], Ints]:
    """The classes' names, and each item's true class."""
    answers = {
        each.id: str(each.truth)
        for each in read_controls(by_item(truth), labels=file.question.classes)
    }
    labels = sorted({*file.question.classes, *answers.values()})
    if not 2 <= len(labels) <= MOST_CLASSES:
        raise PipelineError(
            f"{file.path} has {count_of(len(labels), 'label')}. "
            f"A rehearsal takes 2 to {MOST_CLASSES} classes, and no scores or ranks. "
            "Check which column is the label."
        )
    if answers and set(answers.values()).isdisjoint(file.question.classes):
        raise PipelineError(
            f"{name_of(truth)}: no vote has one of its labels. "
            f"Spell them as {listing(file.question.classes)}."
        )
    classes = [labels.index(answers[id_]) if id_ in answers else UNKNOWN for id_ in items]
    return labels, np.array(classes)


def _read_models(
    file: VoteFile, table: TableSource, items: Sequence[str], labels: list[str], notes: list[str]
) -> ModelVotes:
    found = model_answers_beside(file, table, labels, notes)
    models = ModelVotes.of(found.answers, items, found.models, labels)
    if unanswered := int((models.label == UNKNOWN).all(axis=1).sum()):
        notes.append(f"{name_of(table)}: no model answered {count_of(unanswered, 'item')}.")
    return models


def _cautions(recorded: ClassVotes, adaptive: Outcome, target: float | None) -> Iterator[str]:
    per_item = len(recorded.item) / recorded.n_items
    if per_item < FEW_VOTES_PER_ITEM:
        yield (
            f"The file has {per_item:.1f} votes an item, so both policies often run out. "
            "A real campaign would buy more under either."
        )
    if target and adaptive.mean.accuracy < target:
        yield f"The target of {target:.1%} was not reached with these votes."
