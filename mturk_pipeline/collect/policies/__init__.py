"""Policies decide which votes to buy next."""

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.policies.adaptive import Adaptive
from mturk_pipeline.collect.policies.base import Policy
from mturk_pipeline.collect.policies.batch import FixedAssignments
from mturk_pipeline.collect.policies.expected_f1 import ExpectedF1
from mturk_pipeline.collect.policies.model_as_vote import ModelAsVote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.partial import PartialCredit


def policies_for(campaign: Campaign) -> dict[str, Policy]:
    """By question. The adaptive policy leaves a question that it cannot judge to its own rule."""
    if batch := campaign.task.batch:
        return {batch.name: FixedAssignments(campaign, batch)}
    return {each.name: _policy_class(campaign, each)(campaign, each) for each in campaign.questions}


def _policy_class(campaign: Campaign, question: Question) -> type[Policy]:
    is_adaptive = campaign.policy.name == "adaptive" and question.required
    if is_adaptive and question.classes:
        return Adaptive
    if any(each.can_answer(question) for each in campaign.models):
        return ModelAsVote
    return ExpectedF1 if is_adaptive and isinstance(question, PartialCredit) else Policy
