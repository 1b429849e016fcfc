"""Requesters, their keys and their fees."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from decimal import Decimal

from sqlalchemy import false

from mturk_pipeline.characters import CONTROL, UNSTORABLE
from mturk_pipeline.market.fees import FeeSchedule
from mturk_pipeline.market.identifiers import new_id
from mturk_pipeline.market.refusals import NotFound, Refusal, invalid
from mturk_pipeline.market.tables import KEYS, REQUESTERS
from mturk_pipeline.market.transaction import Row, Transaction

LONGEST_NAME = 120


@dataclass(frozen=True, slots=True)
class Keys:
    access_key_id: str
    secret_access_key: str = field(repr=False)


def add(tx: Transaction, name: str, fees: FeeSchedule) -> Keys:
    if not _insert(tx, name, fees):
        raise Refusal(
            "RequesterExists",
            f"There is already a requester named {name!r}. Choose another name, "
            "or give that one new keys with `market add-key`.",
        )
    return add_key(tx, name)


def ensure(tx: Transaction, name: str, fees: FeeSchedule) -> Keys:
    """The requester's keys. The requester and the keys are created if they do not exist."""
    if not _insert(tx, name, fees):
        set_fees(tx, name, fees)
    keys = live_keys(tx, name)
    return Keys(keys[0].id, keys[0].secret) if keys else add_key(tx, name)


def named(tx: Transaction, name: str, *, lock: bool = False) -> Row:
    requester = tx.find(REQUESTERS, name, lock=lock) if not UNSTORABLE.search(name) else None
    if requester is None:
        raise NotFound(
            "RequesterDoesNotExist",
            f"There is no requester named {name!r}. `market requesters` lists them.",
        )
    return requester


def add_key(tx: Transaction, name: str) -> Keys:
    named(tx, name)
    keys = Keys(new_id("MTP", 20), secrets.token_hex(20))
    tx.insert(
        KEYS,
        id=keys.access_key_id,
        requester=name,
        secret=keys.secret_access_key,
        created_at=tx.now,
    )
    return keys


def live_keys(tx: Transaction, name: str) -> Sequence[Row]:
    live = KEYS.select().where(KEYS.c.requester == name, KEYS.c.revoked == false())
    return tx.all(live.order_by(KEYS.c.created_at, KEYS.c.id))


def find_key(tx: Transaction, access_key_id: str) -> Row | None:
    key = tx.find(KEYS, access_key_id)
    return None if key is None or key.revoked else key


def revoke_key(tx: Transaction, access_key_id: str) -> None:
    if tx.find(KEYS, access_key_id) is None:
        raise NotFound(
            "KeyDoesNotExist", f"There is no key {access_key_id!r}. `market requesters` lists them."
        )
    tx.update(KEYS, access_key_id, revoked=True)


def fees_of(tx: Transaction, name: str) -> FeeSchedule:
    stored = named(tx, name).fees
    rates = {key: Decimal(value) for key, value in stored.items() if key.endswith("rate")}
    return FeeSchedule(minimum_cents=int(stored["minimum_cents"]), **rates)


def set_fees(tx: Transaction, name: str, fees: FeeSchedule) -> None:
    """HITs that exist keep the fee with which they were created."""
    named(tx, name)
    tx.update(REQUESTERS, name, fees=_stored(fees))


def _insert(tx: Transaction, name: str, fees: FeeSchedule) -> bool:
    if CONTROL.search(name) or not name.strip() or len(name) > LONGEST_NAME:
        raise invalid(f"A requester's name must be one line of 1 to {LONGEST_NAME} characters.")
    return tx.insert_if_new(REQUESTERS, name=name, fees=_stored(fees))


def _stored(fees: FeeSchedule) -> dict[str, str]:
    if min(asdict(fees).values()) < 0:
        raise invalid("A fee cannot be negative.")
    return {key: str(value) for key, value in asdict(fees).items()}
