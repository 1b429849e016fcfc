"""The file that recruits from Prolific for any MTurk program, with no campaign."""

from pathlib import Path

from pydantic import Field, ValidationError

from mturk_pipeline.campaign.keys import explain
from mturk_pipeline.campaign.loading import absolute_database, fill_in_environment
from mturk_pipeline.campaign.prolific import ProlificSettings
from mturk_pipeline.campaign.rules import is_host_and_port
from mturk_pipeline.campaign.settings import TlsSettings
from mturk_pipeline.campaign.yaml_file import YamlFile, read_yaml
from mturk_pipeline.sections import Section

NEEDED_WITHOUT_A_TASK = ("title", "reward", "minutes")


class RecruiterFile(Section):
    """The keys other than `requester` mean the same as in a campaign."""

    requester: str
    """A requester of the marketplace. Its funds are the budget."""
    database: str = "sqlite:///market.db"
    listen: str = "127.0.0.1:8000"
    public_url: str | None = None
    tls: TlsSettings | None = None
    poll_seconds: float = Field(10, gt=0)
    prolific: ProlificSettings


def load_recruiter_file(path: Path) -> RecruiterFile | None:
    """None if the file names no requester, and so must be a campaign."""
    file = None if path.is_dir() else read_yaml(path)
    if not (file and isinstance(file.data, dict) and "requester" in file.data):
        return None
    fill_in_environment(file)
    loaded = _validate(file)
    if loaded is None or file.problems:
        raise file.refusal(file.problems)
    folder, tls = path.absolute().parent, None
    if loaded.tls:
        files = loaded.tls.files(folder)
        tls = TlsSettings(certificate=files.chain, key=files.key)
    database = absolute_database(loaded.database, folder)
    return loaded.model_copy(update={"database": database, "tls": tls})


def _validate(file: YamlFile) -> RecruiterFile | None:
    def complain(key: tuple[str | int, ...], message: str) -> None:
        file.problems.append((file.line(key), message))

    try:
        loaded = RecruiterFile.model_validate(file.data)
    except ValidationError as error:
        for fault in error.errors():
            key, known = fault["loc"], ", ".join(RecruiterFile.model_fields)
            if key[0] not in RecruiterFile.model_fields:
                complain(key, f"unknown key {key[0]!r}. The keys of this file are {known}.")
            elif key[0] == "requester":
                complain(key, "requester must be a name, as given to `market add-requester`.")
            else:
                complain(key, explain(fault).message)
        return None
    for name in NEEDED_WITHOUT_A_TASK:
        if getattr(loaded.prolific, name) is None:
            complain(("prolific",), f"prolific.{name} is missing. Add it.")
    if not is_host_and_port(loaded.listen):
        complain(("listen",), "listen must be HOST:PORT, such as 127.0.0.1:8000.")
    return loaded
