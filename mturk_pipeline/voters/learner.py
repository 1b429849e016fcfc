"""Our own learner as a voter: trained on what people have settled, and again as that grows."""

from mturk_pipeline.campaign.models import ModelSettings
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import State
from mturk_pipeline.store import items, models, votes, workers
from mturk_pipeline.store.sessions import CampaignSession, Store, batches

# It is trained again when the votes have grown by this share, which keeps the total work linear.
FIRST_VOTES, GROWTH = 50, 0.5


def train_if_due(store: Store, campaign: Campaign, model: ModelSettings) -> None:
    """Replace the learner's answers. What keeps it from training is shown by `status`."""
    with store.reading() as session:
        cast = sum(worker.votes for worker in workers.all_workers(session))
        if cast < max(
            FIRST_VOTES, models.stored(session)[model.name, model.origin].trained_on * (1 + GROWTH)
        ):
            return
    try:
        questions, problem = filter(model.can_answer, campaign.questions), None
        answers = [new for each in questions for new in _answers(store, campaign, model, each)]
    except PipelineError as error:
        answers, problem = [], str(error)
    with store.writing() as session:
        row = models.stored(session)[model.name, model.origin]
        row.trained_on, row.problem, row.has_news = cast, problem, True
        models.clear(session, row)
        for batch in batches(answers):
            models.add(session, row, batch)


def _answers(
    store: Store, campaign: Campaign, model: ModelSettings, question: Question
) -> list[models.NewAnswer]:
    # Here, because scikit-learn is slow to import and most daemons never need it.
    from mturk_pipeline.learn.model import ModelKind, with_images_in
    from mturk_pipeline.learn.training import Learner, learner_votes

    with store.reading() as session:
        everything = with_images_in(campaign.file.parent, list(items.all_items(session)))
        settled = _settled_by_people(session, question)
        row_ids = items.row_ids(session, question.name, (item.id for item in everything))
    # A twin would give away its original's label.
    originals = [item for item in everything if item.twin_of is None]
    learner = Learner(ModelKind(str(model.train)), model.encoder)
    return [
        models.NewAnswer(row_ids[name], vote.label, max(vote.probabilities))
        for name, vote in learner_votes(originals, settled, question.classes, learner).items()
    ]


def _settled_by_people(session: CampaignSession, question: Question) -> dict[str, str]:
    """By people's votes alone: a learner that was taught its own answers would confirm them."""
    states = items.states(session, question.name)
    found = question.label(votes.counted(session, question.name), question.plain_method)
    return {
        name: str(label.value)
        for name, label in found.items()
        if states.get(name) is State.SETTLED and label.value is not None
    }
