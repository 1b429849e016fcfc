"""Workers, and what they have agreed to."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

from sqlalchemy import ColumnElement, select

from mturk_pipeline.languages import phrase
from mturk_pipeline.market.identifiers import content_id, new_id
from mturk_pipeline.market.refusals import NotFound, check_length, invalid
from mturk_pipeline.market.tables import CONSENTS, REQUESTERS, SITE, WORKERS
from mturk_pipeline.market.transaction import Row, Transaction

LOCALE = re.compile(r"(?P<country>[A-Z]{2})(-(?P<subdivision>[A-Z]{2}))?")
KOSOVO = "XK"  # in common use, though not in the standard
DEFAULT_CONSENT = phrase("""\
You will do short tasks, called HITs, for the researchers who use this site. They receive your \
answers, how long you took, and your worker ID. Only the site's operator sees the name and the \
contact details that you give here.

Taking part is your choice. You can return any HIT, and stop at any time, without penalty.

This site keeps a record of what you earn, but does not send money. Its operator pays you.""")


def enrol(
    tx: Transaction, name: str = "", external_id: str | None = None, invitation: str | None = None
) -> str:
    """A new worker's id. The same `external_id` gives the same worker again."""
    worker_id = new_id("A", 14)
    if tx.insert_if_new(
        WORKERS,
        id=worker_id,
        name=name,
        external_id=external_id,
        invitation=invitation,
        joined_at=tx.now,
    ):
        return worker_id
    return str(tx.scalar(select(WORKERS.c.id).where(WORKERS.c.external_id == external_id)))


def known(tx: Transaction, worker_id: str, *, lock: bool = False) -> Row:
    """The id of a merged account gives the account that it was merged into."""
    worker = tx.find(WORKERS, worker_id, lock=lock)
    if worker is None:
        raise NotFound("WorkerDoesNotExist", f"Worker {worker_id} does not exist.")
    return known(tx, worker.merged_into, lock=lock) if worker.merged_into else worker


def current_id(tx: Transaction, worker_id: str) -> str:
    """The id that this account now goes by. An unknown id stays as it is."""
    return str(tx.scalar(select(WORKERS.c.merged_into).filter_by(id=worker_id)) or worker_id)


def accounts_of(worker_id: str) -> ColumnElement[bool]:
    """Selects a worker's account, and those merged into it."""
    return (WORKERS.c.id == worker_id) | (WORKERS.c.merged_into == worker_id)


def name_key(name: str) -> str:
    """The same for names that differ only in case, spacing or punctuation. Empty if blank."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    key = "".join(each for each in folded if unicodedata.category(each)[0] in "LMN")
    return key if any(map(str.isalnum, key)) else ""


def with_name(tx: Transaction, name: str) -> list[str]:
    """The ids of the workers with this name, oldest first. A merged account's name counts too."""
    everyone = select(*WORKERS.c["id", "name", "merged_into"]).order_by(WORKERS.c.joined_at)
    key = name_key(name)
    found = (row for row in tx.all(everyone) if key and name_key(row.name) == key)
    return list(dict.fromkeys(row.merged_into or row.id for row in found))


def find(tx: Transaction, id_or_name: str) -> Row:
    """Workers choose their own names, so an id comes before a name."""
    check_length("a worker's id or name", id_or_name, 1000)
    ids = [id_or_name] if tx.find(WORKERS, id_or_name) else with_name(tx, id_or_name)
    if not ids:
        raise NotFound(
            "WorkerDoesNotExist",
            f"Worker {id_or_name!r} does not exist. Give an id or a name from `market workers`.",
        )
    if len(ids) > 1:
        raise invalid(
            f"Several workers are called {id_or_name!r}. Give an id: {', '.join(ids)} "
            "(the oldest account first)."
        )
    return known(tx, ids[0])


def read_locale(text: str) -> dict[str, str | None]:
    """The columns for "US" or "US-CA"; empty for no text."""
    if not text:
        return {}
    found = LOCALE.fullmatch(re.sub("^UK", "GB", text.upper()))
    if not found or found["country"] not in _countries():
        raise invalid(
            phrase(
                "Write the location as a country's two letters in ISO 3166, such as IN, "
                "or as US-CA."
            )
        )
    return found.groupdict()


@cache
def _countries() -> frozenset[str]:
    table = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text(encoding="utf-8")
    return frozenset(re.findall(r"(?m)^[A-Z]{2}(?=\t)", table)) | {KOSOVO}


def consent_text(tx: Transaction) -> str:
    return tx.get(SITE, 1).consent or tx.language.say(DEFAULT_CONSENT)


def set_consent(tx: Transaction, text: str | None) -> None:
    """Workers who agreed to another text are asked again. None restores the default."""
    tx.update(SITE, 1, consent=text and text.strip())


def set_campaign_consent(tx: Transaction, requester: str, text: str | None) -> None:
    """Apply a campaign's `consent` key when it has changed, so the operator's later text stays."""
    before = tx.get(REQUESTERS, requester, lock=True).campaign_consent
    if (text := (text or "").strip() or None) != before:
        tx.update(REQUESTERS, requester, campaign_consent=text)
        if text or consent_text(tx) == before:
            set_consent(tx, text)


def consent_digest(text: str | None) -> str:
    return content_id(text or DEFAULT_CONSENT)


def record_consent(tx: Transaction, worker_id: str, shown: str | None = None) -> None:
    """`shown` is the text that they read, if it was not the site's own."""
    text = consent_text(tx)
    digest = consent_digest(tx.get(SITE, 1).consent)  # the default's is the same in any language
    if known(tx, worker_id, lock=True).consent_digest != digest:
        tx.update(WORKERS, worker_id, consent_digest=digest, consented_at=tx.now)
        tx.insert(CONSENTS, worker_id=worker_id, agreed_at=tx.now, text=shown or text)
