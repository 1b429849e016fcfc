"""A campaign whose votes were all collected elsewhere."""

from mturk_pipeline.api.importing import import_votes
from tests.campaign.samples import AWKWARD, as_csv, campaign_in, write

ITEMS = as_csv(
    [
        ["id", "text", "document"],
        ["a", AWKWARD, "r1"],
        ["b", "=1+1", "r2"],
        ["007", "Perhaps thin.", "r2"],
        ["-e", "Perhaps thick.", "r3"],
    ]
)
VOTES = """\
item,worker,label
a,ann,normal
a,bob,normal
b,ann,abnormal
b,bob,abnormal
007,ann,normal
007,bob,abnormal
-e,ann,normal
-e,bob,abnormal
c,ann,normal
c,bob,normal
"""


def archive_in(folder, **keys):
    campaign = campaign_in(folder, ITEMS, **keys)
    import_votes(campaign, write(folder / "votes.csv", VOTES))
    return campaign
