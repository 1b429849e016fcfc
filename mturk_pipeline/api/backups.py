"""Copy a SQLite database while its daemon runs."""

from pathlib import Path

from mturk_pipeline.api.opening import CampaignSource, find
from mturk_pipeline.database import copy_sqlite, sqlite_file
from mturk_pipeline.errors import PipelineError


def backup(campaign: CampaignSource, out: str | Path) -> Path:
    """Write one consistent snapshot, the embedded marketplace's tables included, to a new file."""
    campaign, out = find(campaign).campaign, Path(out)
    source = sqlite_file(campaign.database)
    if source is None:
        raise PipelineError(f"{campaign.file} uses Postgres. Back it up with pg_dump.")
    if not source.is_file():
        raise PipelineError(f"{source} is not there yet. Run the campaign first.")
    if out.exists():
        raise PipelineError(f"{out} exists already. Name a new file for the backup.")
    copy_sqlite(source, out)
    return out
