"""A campaign's progress, spending and problems."""

from collections import Counter
from dataclasses import replace

from mturk_pipeline.api.opening import CampaignSource, Reading, reading
from mturk_pipeline.api.prolific import study_status
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.embedded.backend import bonus_cents
from mturk_pipeline.money import to_dollars
from mturk_pipeline.results.accuracy import read_accuracy
from mturk_pipeline.results.models import label_sources
from mturk_pipeline.results.status import Status as Status, read_status
from mturk_pipeline.store import models, payments


def status(campaign: CampaignSource) -> Status:
    """Files that cannot be taken in become a note, once the campaign has been run."""
    with reading(campaign, or_new=True) as opened:
        found, campaign = _with_sources(whole_status(opened), opened), opened.campaign
        question = next((each for each in campaign.questions if each.is_right_or_wrong), None)
        if not (question and found.votes):
            return found
        accuracy = read_accuracy(opened.session, campaign, question)
    name = question.name if len(campaign.task.questions) > 1 else None
    notes = [f"{name}: {note}" if name else note for note in accuracy.notes]
    return replace(found, accuracy=accuracy, accuracy_question=name, notes=[*found.notes, *notes])


def _with_sources(found: Status, opened: Reading) -> Status:
    campaign = opened.campaign
    by_question = {
        each.name: label_sources(opened.session, campaign, each)
        for each in campaign.questions
        if campaign.models and each.has_consensus
    }
    total: Counter[str] = Counter()
    for counts in by_question.values():
        total.update(counts)
    return replace(found, sources=dict(total), sources_by_question=by_question)


def whole_status(opened: Reading) -> Status:
    """With what only the embedded marketplace knows of the money, and without the accuracy."""
    campaign = opened.campaign
    found = read_status(opened.session, campaign, opened.notes)
    if study := study_status(campaign) if campaign.prolific and found.polled_at else None:
        return replace(
            found,
            outcome=found.outcome if study.settled else Outcome.UNFINISHED,
            spent=study.spent + to_dollars(models.as_cents(models.spent_micros(opened.session))),
            reserved=study.committed - study.spent,
            notes=[*study.notes(), *found.notes],
            prolific=study,
        )
    # Bonuses sent by hand, which the daemon has not come upon yet.
    unseen = max(bonus_cents(campaign) - payments.bonus_cents(opened.session), 0)
    return replace(found, spent=found.spent + to_dollars(unseen))
