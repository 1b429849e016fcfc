"""A campaign's settings, as the adaptive policy's decisions take them."""

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.consensus.adaptive.terms import Terms


def terms_of(campaign: Campaign) -> Terms:
    hit, policy = campaign.hit, campaign.policy
    return Terms(
        places=hit.items,
        controls=hit.controls if campaign.controls else 0,
        max_open=hit.max_open,
        min_votes=policy.min_votes,
        agreement=policy.agreement,
        max_votes=policy.max_votes,
        target_accuracy=policy.target_accuracy,
        spend_all=policy.target_cost is not None,
        seed=campaign.seed,
    )
