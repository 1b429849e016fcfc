"""Writes a campaign's training set, in our columns or a trainer's format, or its votes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mturk_pipeline.api.opening import CampaignSource, Reading, reading
from mturk_pipeline.api.progress import whole_status
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.embedded.backend import worker_names
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.writing import check_output, protect_inputs, write_text
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Confidence, Item, Source, Value
from mturk_pipeline.results.accuracy import read_accuracy
from mturk_pipeline.results.card import CardQuestion, data_card
from mturk_pipeline.results.entries import Entries
from mturk_pipeline.results.models import notes_on_sources
from mturk_pipeline.results.snapshot import ANALYSED_ITEMS, read_results
from mturk_pipeline.results.tables import Export as Export, RowCounts, label_table, vote_table
from mturk_pipeline.results.trainer_formats import FORMATS, LeftOut

LEFT_OUT = {
    "disputed": "on which workers disagree. --include-disputed adds them",
    "tied": "whose votes are tied. --include-disputed adds them",
    "unclear": "of which most workers said that they cannot tell. --include-disputed adds them",
    "unsettled": "whose votes are too few or too divided so far. --include-disputed adds them",
    "unconfident": "with no vote as confident as --min-confidence",
    "unanswered": "without a vote",
}


def export(
    campaign: CampaignSource,
    out: str | Path | None = None,
    *,
    min_confidence: Confidence | str = Confidence.NOT,
    include_disputed: bool = False,
    method: str | None = None,
    task: str | None = None,
    test_share: float | None = None,
    card: str | Path | None = None,
    exact: bool = False,
) -> Export:
    """One row for each labelled item, written to `out` if that is given, and a data card to `card`.

    `test_share` adds a `split` column. `task` picks the type that gives a comparison's `label`,
    or one of several questions.
    """
    level = Confidence(min_confidence)
    with reading(campaign) as opened:
        session, campaign = opened.session, opened.campaign
        check_output(out, campaign.input_files)
        _check_choices(campaign, card, test_share)
        questions = _questions(campaign, task)
        entries = Entries(session, campaign, questions, level, method)
        table, counts = label_table(
            session,
            campaign,
            entries,
            include_disputed=include_disputed,
            min_confidence=level,
            test_share=test_share,
        )
        given = questions[:1] if campaign.task.is_comparison else questions
        notes = [
            *opened.notes,
            *(
                f"{each.name}: {note}" if len(given) > 1 else note
                for each in given
                for note in entries.notes(each)
            ),
            *_notes(counts),
        ]
        notes += filter(None, (each.note_on_labels() for each in given if counts.rows))
        del entries  # its labels may take much memory
        text = _card(opened, given, counts, level, method) if card else ""
    table = table.saved(out, notes, exact=exact)
    if card is not None:
        write_text(text, Path(card))
    return table


def export_votes(
    campaign: CampaignSource,
    out: str | Path | None = None,
    *,
    min_confidence: Confidence | str = Confidence.NOT,
    task: str | None = None,
    worker_ids: bool = False,
    text: bool = False,
    names: bool = False,
    answers: bool = False,
    exact: bool = False,
) -> Export:
    """A row for each vote, in crowd-kit's columns. Workers have pseudonyms unless `worker_ids`.

    `text`, `names` and `answers` add the item's text, the worker's name and a control's answer.
    """
    with reading(campaign) as opened:
        campaign, notes = opened.campaign, list(opened.notes)
        check_output(out, campaign.input_files)
        questions = _questions(campaign, task)
        if campaign.task.is_comparison:
            questions = questions[:1]
            note = f"These are the {questions[0].type} votes. --task gives another type's."
            notes += [note] * (task is None)
        level = Confidence(min_confidence)
        table = vote_table(
            opened.session,
            campaign,
            questions,
            min_confidence=level,
            worker_ids=worker_ids,
            with_text=text,
            worker_names=worker_names(campaign) if names else None,
            with_answers=answers,
        )
    return table.saved(out, notes, exact=exact)


def export_as(
    campaign: CampaignSource,
    format: str,
    out: str | Path | None = None,
    *,
    min_confidence: Confidence | str = Confidence.NOT,
    include_disputed: bool = False,
    method: str | None = None,
    task: str | None = None,
    exact: bool = False,
) -> Export:
    """Spans as `conll` or `spacy`, or pairs as `preference`: prompt, chosen and rejected.

    `task` names the question, where several have the type.
    """
    if (chosen := FORMATS.get(format)) is None:
        raise PipelineError(f"There is no format {format!r}. Use one of {', '.join(FORMATS)}.")
    if out is not None and Path(out).suffix.lower() not in chosen.suffixes:
        raise PipelineError(f"{out}: for {format}, end the name in {' or '.join(chosen.suffixes)}.")
    with reading(campaign) as opened:
        campaign, left_out = opened.campaign, LeftOut()
        if out is not None:
            protect_inputs(Path(out), campaign.input_files)
        offered = [campaign.question_named(task)] if task else campaign.questions
        fitting = [each for each in offered if isinstance(each, chosen.question_type)]
        if len(fitting) != 1:
            cure = "Name one with --task." if fitting else "Leave out --format."
            type_name = chosen.question_type.model_fields["type"].default
            raise PipelineError(f"{campaign.file}: {format} needs one {type_name} question. {cure}")
        entries = Entries(opened.session, campaign, fitting, Confidence(min_confidence), method)
        sources = Counter[Source | None]()

        def labelled() -> Iterator[tuple[Item, Value]]:
            for item, (entry,) in entries.for_export():
                if (value := entry.value(include_disputed=include_disputed)) is None:
                    left_out["item", "without a label"] += 1
                else:
                    sources[entry.source] += 1
                    yield item, value

        table = chosen.make(labelled(), left_out)
    notes = [f"Left out {count_of(n, thing)} {why}." for (thing, why), n in left_out.items()]
    notes += notes_on_sources(sources)
    return table.saved(out, (*opened.notes, *notes), exact=exact)


def _questions(campaign: Campaign, task: str | None) -> list[Question]:
    first = campaign.question_named(task)
    if task and not campaign.task.is_comparison:
        return [first]
    return [first, *(each for each in campaign.questions if each.name != first.name)]


def _check_choices(campaign: Campaign, card: str | Path | None, test_share: float | None) -> None:
    if card is not None:
        if Path(card).suffix.lower() != ".md":
            raise PipelineError(f"{card}: the data card is Markdown. End its name in .md.")
        protect_inputs(Path(card), campaign.input_files)
    if test_share is not None and not 0 < test_share < 1:
        raise PipelineError(f"The test share is {test_share:g}. Give one such as 0.2, below 1.")


def _card(
    opened: Reading,
    questions: list[Question],
    counts: RowCounts,
    level: Confidence,
    method: str | None,
) -> str:
    session, campaign, described = opened.session, opened.campaign, []
    for question in questions:
        used = campaign.method_for(question, method)
        # The estimates are of the campaign's usual labels, and would flatter or wrong any others.
        is_usual = used == campaign.method_for(question) and level is Confidence.NOT
        accuracy = read_accuracy(session, campaign, question) if is_usual else None
        results = read_results(session, campaign, question, ANALYSED_ITEMS)
        described.append(CardQuestion(results, used, accuracy))
    return data_card(whole_status(opened), described, counts, level)


def _notes(counts: RowCounts) -> Iterator[str]:
    for reason, count in sorted(counts.left_out.items()):
        yield f"Left out {count_of(count, 'item')} {LEFT_OUT[reason]}."
    if len(sides := list(counts.by_column["Split"])) == 1:
        yield f"Every row is in the {sides[0]} set: there are too few documents for this share."
