"""Workers, and what they have agreed to."""

import re
from functools import cache
from importlib.resources import files

from sqlalchemy import select

from mturk_pipeline.market.identifiers import content_id, new_id, seal
from mturk_pipeline.market.refusals import NotFound, invalid
from mturk_pipeline.market.tables import SITE, WORKERS
from mturk_pipeline.market.transaction import Row, Transaction

LOCALE = re.compile(r"(?P<country>[A-Z]{2})(-(?P<subdivision>[A-Z]{2}))?")
KOSOVO = "XK"  # in common use, though not in the standard
DEFAULT_CONSENT = """\
You will do short tasks, called HITs, for the researchers who use this site. They receive your \
answers, how long you took, and your worker ID. Only the site's operator sees the name and the \
contact details that you give here.

Taking part is your choice. You can return any HIT, and stop at any time, without penalty.

This site keeps a record of what you earn, but does not send money. Its operator pays you."""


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
    worker = tx.find(WORKERS, worker_id, lock=lock)
    if worker is None:
        raise NotFound("WorkerDoesNotExist", f"Worker {worker_id} does not exist.")
    return worker


def read_locale(text: str) -> dict[str, str | None]:
    """The columns for "US" or "US-CA"; empty for no text."""
    if not text:
        return {}
    found = LOCALE.fullmatch(re.sub("^UK", "GB", text.upper()))
    if not found or found["country"] not in _countries():
        raise invalid(
            "Write the location as a country's two letters in ISO 3166, such as IN, or as US-CA."
        )
    return found.groupdict()


@cache
def _countries() -> frozenset[str]:
    table = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text(encoding="utf-8")
    return frozenset(re.findall(r"(?m)^[A-Z]{2}(?=\t)", table)) | {KOSOVO}


def pass_for(tx: Transaction, purpose: str, worker: Row) -> str:
    """What proves to the site that its bearer is this worker."""
    return f"{worker.id}.{seal(tx.secret, purpose, worker.id, worker.sign_in_epoch)}"


def sign_in_link(tx: Transaction, public_url: str, worker: Row) -> str:
    return f"{public_url}/signin/{pass_for(tx, 'link', worker)}"


def sign_out_everywhere(tx: Transaction, worker_id: str) -> None:
    """Void the worker's cookies and their link for other devices."""
    epoch = known(tx, worker_id, lock=True).sign_in_epoch
    tx.update(WORKERS, worker_id, sign_in_epoch=epoch + 1)


def consent_text(tx: Transaction) -> str:
    return tx.get(SITE, 1).consent or DEFAULT_CONSENT


def set_consent(tx: Transaction, text: str | None) -> None:
    """Workers who agreed to another text are asked again. None restores the default."""
    tx.update(SITE, 1, consent=text and text.strip())


def consent_digest(text: str | None) -> str:
    return content_id(text or DEFAULT_CONSENT)


def record_consent(tx: Transaction, worker_id: str) -> None:
    digest = consent_digest(consent_text(tx))
    tx.update(WORKERS, worker_id, consent_digest=digest, consented_at=tx.now)
