"""Where the items stand, and how many of their labels are likely to be right."""

from collections.abc import Mapping
from dataclasses import dataclass

from mturk_pipeline.consensus.estimates import Estimates
from mturk_pipeline.messages import count_of
from mturk_pipeline.records import Source, State
from mturk_pipeline.report.blocks import Block, Table, Text, interval, percent
from mturk_pipeline.report.question_data import QuestionData
from mturk_pipeline.results.accuracy import LabelAccuracy

UNCORRECTED = (
    "These shares are uncorrected: they are as biased as the labels. After an `audit` they are "
    "corrected, and have intervals."
)


@dataclass(frozen=True, slots=True)
class Labels:
    items: int
    controls: int
    # Those on twins included, which count for their originals.
    votes_on_items: int
    states: Mapping[str, int]
    method: str
    # The size of the training set, how much of it an expert decided, and its classes.
    labelled: int
    by_expert: int
    classes: Mapping[str, int]
    sources: Mapping[str, int]
    # The classes' shares, if an audit corrects them.
    estimates: Estimates | None
    accuracy: LabelAccuracy
    notes: tuple[str, ...]


def measure(data: QuestionData) -> Labels:
    counts = data.totals.counts
    return Labels(
        items=counts.states.total(),
        controls=len(data.truths),
        votes_on_items=data.totals.votes_on_items,
        states={state.value: counts.states[state] for state in State},
        method=data.labelling.method,
        labelled=counts.sources.total(),
        by_expert=counts.sources[Source.EXPERT],
        classes={label: counts.classes[label] for label in data.question.classes},
        sources={source.value: counts.sources[source] for source in Source},
        estimates=data.totals.estimates,
        accuracy=data.totals.accuracy,
        notes=tuple(data.labelling.notes),
    )


def show(labels: Labels) -> list[Block]:
    decided = f" An expert decided {labels.by_expert:,}." if labels.by_expert else ""
    blocks: list[Block] = [
        Text(
            f"The training set has {labels.labelled:,} of the {count_of(labels.items, 'item')}. "
            f"The items have {count_of(labels.votes_on_items, 'vote')}, which become labels by "
            f"the {labels.method} method.{decided}"
        ),
        _shares("Where the items stand", "State", {s: n for s, n in labels.states.items() if n}),
    ]
    if labels.sources[Source.MODEL] or labels.sources[Source.BOTH]:
        blocks.append(_shares("Where the labels came from", "Source", labels.sources))
    if labels.classes and labels.labelled:
        blocks += _classes(labels)
    estimates = {
        "Training set, estimated": labels.accuracy.settled,
        "All items, estimated": labels.accuracy.overall,
        "Expert's audit": labels.accuracy.audit,
    }
    rows = [
        (name, f"{each.labels:,}", percent(each.value), interval(each.low, each.high))
        for name, each in estimates.items()
        if each
    ]
    if rows:
        blocks.append(
            Table("Labels that are right", ("Of", "Labels", "Right", "90% interval"), rows)
        )
    return [*blocks, *(Text(note, aside=True) for note in (*labels.accuracy.notes, *labels.notes))]


def _classes(labels: Labels) -> list[Block]:
    table = _shares("The classes in the training set", "Label", labels.classes)
    if not (found := labels.estimates) or not found.audited:
        return [table, Text(UNCORRECTED, aside=True)]
    rows = [
        (*row, percent(each.estimate), interval(each.low, each.high))
        for row in table.rows
        for each in [found.shares[row[0]]]
    ]
    header = (*table.header, "Corrected", f"{found.level:.0%} interval")
    basis = f"The correction rests on an expert's audit of {count_of(found.audited, 'item')}."
    return [Table(table.caption, header, rows), Text(basis, aside=True)]


def _shares(caption: str, heading: str, counts: Mapping[str, int]) -> Table:
    total = max(sum(counts.values()), 1)
    rows = [(name, f"{count:,}", percent(count / total)) for name, count in counts.items()]
    return Table(caption, (heading, "Items", "Share"), rows)
