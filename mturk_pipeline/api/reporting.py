"""The quality report, as a page and as figures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mturk_pipeline.api.opening import CampaignSource, Reading, reading
from mturk_pipeline.api.progress import whole_status
from mturk_pipeline.files.tables import TableSource
from mturk_pipeline.files.writing import check_page, write_text
from mturk_pipeline.money import to_cents
from mturk_pipeline.questions.base import Question
from mturk_pipeline.report.baseline import read_baseline
from mturk_pipeline.report.build import Report, build_report
from mturk_pipeline.report.question_data import QuestionData, Totals
from mturk_pipeline.results.accuracy import read_accuracy
from mturk_pipeline.results.entries import Entries
from mturk_pipeline.results.estimates import read_estimates
from mturk_pipeline.results.snapshot import ANALYSED_ITEMS, Results, read_results
from mturk_pipeline.store import items, votes


def report(
    campaign: CampaignSource, out: str | Path | None = None, *, baseline: TableSource | None = None
) -> Report:
    """Analyse all that a campaign has collected, and write the page to `out` if that is given.

    `baseline` is a table of `id,label`: an outside model's answers to the controls.
    """
    with reading(campaign, or_new=out is None or not Path(out).exists()) as opened:
        session, campaign = opened.session, opened.campaign
        if out is not None:
            check_page(Path(out), campaign.input_files)
        status, questions = whole_status(opened), campaign.questions
        all_results = [read_results(session, campaign, each, ANALYSED_ITEMS) for each in questions]
        all_results = _with_spending(all_results, to_cents(status.spent))
        # A baseline answers one question: the first that has classes.
        scored = next((each for each in all_results if each.question.classes), all_results[0])
        predictions = {} if baseline is None else read_baseline(baseline, scored)
        all_data = [
            QuestionData(
                each, _totals(opened, each.question), predictions if each is scored else {}
            )
            for each in all_results
        ]
    built = build_report(all_data, status)
    if out is not None:
        write_text(built.html, Path(out))
    return built


def _totals(opened: Reading, question: Question) -> Totals:
    session, campaign = opened.session, opened.campaign
    is_audited = question.classes and items.last_audited(session, question.name)
    return Totals(
        Entries(session, campaign, [question]).counts(),
        votes.count_on_items(session, question.name),
        read_accuracy(session, campaign, question),
        read_estimates(session, campaign, question) if is_audited else None,
    )


def _with_spending(all_results: Sequence[Results], spent_cents: int) -> list[Results]:
    """Share out what `status` gives, which has Prolific's fees and bonuses sent by hand too."""
    whole = sum(each.spent_cents for each in all_results)
    if not (whole and all_results[0].campaign.task.is_comparison):
        return [replace(each, spent_cents=spent_cents) for each in all_results]
    return [
        replace(each, spent_cents=round(spent_cents * each.spent_cents / whole))
        for each in all_results
    ]
