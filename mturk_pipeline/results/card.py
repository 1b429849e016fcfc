"""A data card in Markdown: how an export was made, how good it is, and what workers were paid."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from mturk_pipeline.campaign.settings import MARKETPLACES, Campaign
from mturk_pipeline.money import in_currency, to_cents
from mturk_pipeline.questions.vote_columns import VoteColumns
from mturk_pipeline.records import Confidence, Source
from mturk_pipeline.results.accuracy import NEEDS_AN_AUDIT, LabelAccuracy
from mturk_pipeline.results.snapshot import Results
from mturk_pipeline.results.status import Status
from mturk_pipeline.results.tables import RowCounts

Facts = Iterator[tuple[str, object]]

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#!]")


@dataclass(frozen=True, slots=True)
class CardQuestion:
    results: Results
    method: str
    # None where the export's options give other labels than those that it was estimated for.
    accuracy: LabelAccuracy | None


def data_card(
    status: Status, questions: list[CardQuestion], counts: RowCounts, min_confidence: Confidence
) -> str:
    """It is meant to be shared, so it holds no worker's id, path or address."""
    campaign = questions[0].results.campaign
    sections = {"Settings": _settings(campaign, questions, min_confidence)}
    sections["Counts"] = _counts(campaign, status, counts)
    for each in questions:
        name = f" of {each.results.question.name}" if campaign.task.questions else ""
        is_counted = each.results.question.name == counts.question
        sections[f"Quality{name}"] = _quality(each, counts if is_counted else None)
    if status.models:
        sections["Models"] = _models(questions, status, counts)
    sections["Pay"] = _pay(status, questions[0].results)
    lines = [f"# Data card: {_plain(campaign.name)}"]
    for title, facts in sections.items():
        lines += ["", f"## {_plain(title)}", "", "| | |", "| --- | --- |"]
        lines += [f"| {_plain(name)} | {_plain(value)} |" for name, value in facts]
    return "\n".join(lines) + "\n"


def _plain(value: object) -> str:
    text = f"{value:,}" if isinstance(value, int) else " ".join(str(value).split())
    return _MARKUP.sub(r"\\\g<0>", text)


def _settings(
    campaign: Campaign, questions: list[CardQuestion], min_confidence: Confidence
) -> Facts:
    task, policy = campaign.task, campaign.policy
    yield "Question", task.title
    yield "Instructions", task.instructions or "none"
    for each in questions:
        question = each.results.question
        prefix = f"{question.name}: " if task.questions else ""
        facts = [("Task", question.type), *question.facts(policy), ("Method", each.method)]
        yield from ((prefix + name, value) for name, value in facts)
    if not all(each.results.question.is_numeric for each in questions):
        yield "Policy", f"{policy.name}, with {policy.min_votes} to {policy.max_votes} votes"
        if policy.name == "agreement":
            yield "Agreement that settles an item", f"{policy.agreement:.0%}"
    yield "Places per HIT", f"{campaign.hit.items}, with {campaign.hit.controls:g} for controls"
    yield "Lowest confidence counted", min_confidence.value
    yield "Marketplace", campaign.marketplace if campaign.marketplace in MARKETPLACES else "other"
    yield "Seed", str(campaign.seed)


def _counts(campaign: Campaign, status: Status, counts: RowCounts) -> Facts:
    yield "Rows", counts.rows
    if campaign.task.questions:
        yield "Question whose states, sources and labels follow", counts.question
    for title in ("State", "Source", "Label", "Split"):
        yield from ((f"{title}: {name}", n) for name, n in sorted(counts.by_column[title].items()))
    yield from ((f"Left out: {name}", count) for name, count in sorted(counts.left_out.items()))
    yield "Controls", status.controls
    yield "Votes on items", status.votes
    yield "Votes on controls", status.control_votes
    yield "Workers", status.workers
    if status.excluded_workers:
        yield "Workers whose votes do not count", status.excluded_workers


def _quality(each: CardQuestion, counts: RowCounts | None) -> Facts:
    results, question = each.results, each.results.question
    if accuracy := each.accuracy:
        estimates = {
            "Accuracy of settled labels, estimated from the votes": accuracy.settled,
            "Accuracy with disputed labels, estimated from the votes": accuracy.overall,
            "Accuracy of settled labels in an expert's audit": accuracy.audit,
        }
        yield from ((name, estimate) for name, estimate in estimates.items() if estimate)
        if any(estimates.values()) or NEEDS_AN_AUDIT in accuracy.notes:
            yield from (("Note", note) for note in accuracy.notes)
    if counts and counts.voted_on and question.has_consensus:
        which = " that people voted on" if counts.by_column["Source"]["model"] else ""
        yield f"Votes per row{which}", f"{counts.votes / counts.voted_on:.2f}"
        yield "Mean agreement of a row's votes", f"{counts.agreement / counts.voted_on:.1%}"
    originals = {item.id for item in results.items if item.twin_of is None}
    on_items = question.counted(VoteColumns.of([v for v in results.votes if v.item in originals]))
    if len(on_items) and not math.isnan(alpha := question.alpha(on_items)):
        where = f"a sample of {len(originals):,}" if results.is_sample else "all"
        yield f"{question.agreement_name}, on {where} items", f"{alpha:.3f}"
    marks = [credit for _, credit in results.marked_votes()]
    right = f"{fmean(marks):.1%} of {len(marks):,}" if marks else "not measured"
    yield "Single votes on controls that were right", right


def _models(questions: list[CardQuestion], status: Status, counts: RowCounts) -> Facts:
    for model in status.models:
        given = f"{model.answers:,} answers, {model.abstentions:,} abstentions"
        cost = in_currency(to_cents(model.spent), status.currency)
        yield model.name, f"{model.origin}: {given}" + (f", {cost}" if model.spent else "")
    for name in (each.results.question.name for each in questions):
        rows, sources = f"{name}: rows" if len(questions) > 1 else "Rows", counts.sources[name]
        yield f"{rows} labelled by models alone, with no person's vote", sources[Source.MODEL]
        yield f"{rows} labelled by people and models together", sources[Source.BOTH]


def _pay(status: Status, results: Results) -> Facts:
    yield "Assignments bought by this campaign", status.assignments
    if not status.assignments:
        return
    money, efforts = partial(in_currency, currency=status.currency), results.efforts.values()
    yield "Reward per assignment", money(to_cents(results.campaign.hit.reward))
    models = " and models too" if status.models else ""
    yield f"Spent, fees included{models}", money(to_cents(status.spent))
    if not results.campaign.task.is_comparison and not results.campaign.prolific:
        yield "Paid to workers, bonuses included", money(sum(each.pay_cents for each in efforts))
    if (hourly := results.median_hourly_cents) is not None:
        yield "The median worker's hourly pay", money(hourly)
