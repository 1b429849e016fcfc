"""A policy is registered by its name in `PolicySettings`, and is the `POLICY` of its module."""

import importlib

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.policies.base import Policy
from mturk_pipeline.tasks.registry import task_for


def policies_for(campaign: Campaign) -> dict[str, Policy]:
    """One for each of the campaign's tasks, by task type."""
    make = importlib.import_module(f"{__package__}.{campaign.policy.name}").POLICY
    return {settings.type: make(task_for(campaign, settings)) for settings in campaign.tasks}
