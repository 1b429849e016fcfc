"""Bring the stored models and their answers in line with a campaign's files."""

from collections.abc import Iterator, Sequence
from itertools import chain

from sqlalchemy import delete, select

from mturk_pipeline.campaign.inputs import Inputs
from mturk_pipeline.campaign.models import ModelSettings
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.errors import InputError
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import in_currency
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Item
from mturk_pipeline.store import items, models
from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import ItemQuestionRow, ModelAnswerRow, ModelRow
from mturk_pipeline.voters import endpoint, prompts
from mturk_pipeline.voters.predictions import Prediction, read_predictions

# The learner holds the items in memory.
MAX_LEARNER_ITEMS = 200_000


def take_in_models(session: CampaignSession, campaign: Campaign, inputs: Inputs) -> None:
    """After the items. A removed model keeps its answers and its cost, in case it returns."""
    stored = models.stored(session)
    for row in stored.values():
        row.in_use = False
    notes: list[str] = []
    for model in campaign.models:
        row = stored.get((model.name, model.origin)) or ModelRow(
            campaign_id=session.campaign.id, name=model.name, origin=model.origin
        )
        row.in_use, row.problem, row.trained_on = True, None, 0
        session.add(row)
        session.flush()
        if model.endpoint:
            _drop_outdated(session, campaign, row)
            continue
        _check_size(campaign, model, inputs)
        if model.train:
            continue  # its answers stand until the daemon has trained it again
        models.clear(session, row)
        for batch in batches(_predictions(campaign, model, inputs, notes)):
            for question in campaign.questions:
                _store(
                    session, row, question, [e for e in batch if e.question.name == question.name]
                )
    session.campaign.notes = [*session.campaign.notes, *notes]


def check_models(campaign: Campaign, inputs: Inputs) -> list[str]:
    """Raises `PipelineError` for a bad file or a missing key. Returns notes, and sends nothing."""
    notes: list[str] = []
    for model in campaign.models:
        _check_size(campaign, model, inputs)
        for _ in _predictions(campaign, model, inputs, notes):
            pass
        if model.endpoint:
            endpoint.key_of(model)
            notes += _on_endpoint(campaign, model, inputs)
    return notes


def _on_endpoint(campaign: Campaign, model: ModelSettings, inputs: Inputs) -> Iterator[str]:
    sent = with_images = micros = 0
    questions = list(filter(model.can_answer, campaign.questions))
    for item in chain(inputs.items, inputs.controls):
        with_images += bool(item.images)
        if item.id not in inputs.held and not item.images:
            sent += 1
            for question in questions if model.input_price or model.output_price else ():
                request = endpoint.request_for(model, campaign.task, question, item)
                micros += endpoint.max_cost_micros(model, request)
    cost = in_currency(models.as_cents(micros), campaign.currency)
    yield (
        f"The text of {count_of(sent, 'item')}, controls included, will be sent to {model.host} "
        f"for the model {model.name!r}. At its stated prices that costs {cost} at most."
    )
    if with_images:
        yield f"Images are not sent, so {model.name!r} skips {count_of(with_images, 'item')}."


def _check_size(campaign: Campaign, model: ModelSettings, inputs: Inputs) -> None:
    if model.train and len(inputs.items) > MAX_LEARNER_ITEMS:
        cause = f"the model {model.name!r} can learn among {MAX_LEARNER_ITEMS:,} items at most."
        cure = "Use `train` and `predict`, and give the result as `predictions`."
        raise InputError([f"{campaign.file}: {cause} {cure}"])


def _predictions(
    campaign: Campaign, model: ModelSettings, inputs: Inputs, notes: list[str]
) -> Iterator[Prediction]:
    if not model.predictions:
        return
    controls = {each.id for each in inputs.controls}
    ids, on_controls = controls | {each.id for each in inputs.items}, False
    for each in read_predictions(campaign, model, ids, notes):
        on_controls |= each.item in controls
        yield each
    if controls and not on_controls:
        notes.append(
            f"{campaign.predictions_of(model)}: no row is about a control. Run the model on the "
            "controls too, so that it can be measured on them."
        )


def _store(
    session: CampaignSession, model: ModelRow, question: Question, new: Sequence[Prediction]
) -> None:
    names = [each.item for each in new]
    # A dropped item may be brought back, and the file is not read again then.
    row_ids, unfit = items.row_ids(session, question.name, names, or_dropped=True), set()
    if type(question).check_fit is not Question.check_fit:
        rows = items.named(session, question.name, names, or_dropped=True)
        unfit = {each.item for each in new if not _fits(each, rows[each.item].record())}
    answers = [
        models.NewAnswer(row_ids[item], None if item in unfit else value, confidence)
        for item, _, value, confidence in new
    ]
    models.add(session, model, answers)


def _fits(prediction: Prediction, item: Item) -> bool:
    try:
        if prediction.value is not None:
            prediction.question.check_fit(prediction.value, item)
    except ValueError:
        return False
    return True


def _drop_outdated(session: CampaignSession, campaign: Campaign, model: ModelRow) -> None:
    """The answers about an item that has been reworded, or from another set of labels."""
    answer, questions = ModelAnswerRow, {each.name: each for each in campaign.questions}
    query = (
        select(*items.ITEM_FIELDS, ItemQuestionRow.question, answer.row_id, answer.asked)
        .select_from(answer)
        .join(ItemQuestionRow, ItemQuestionRow.id == answer.row_id)
        .join(ItemQuestionRow.item)
        .where(answer.model_id == model.id, ItemQuestionRow.question.in_(questions))
    )
    outdated = [
        row.row_id
        for row in chain.from_iterable(session.stream(query))
        if row.asked != prompts.digest(campaign.task, questions[row.question], items.item_from(row))
    ]
    for batch in batches(outdated):
        session.execute(delete(answer).where(answer.model_id == model.id, answer.row_id.in_(batch)))
    models.recount(session, model)
