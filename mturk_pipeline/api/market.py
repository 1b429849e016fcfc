"""Run the marketplace on its own, and operate it: requesters, invitations, workers and payouts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Self

from mturk_pipeline.api.opening import find
from mturk_pipeline.database import parse_url
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.sources import is_folder, open_source
from mturk_pipeline.files.tables import TableSource, read_table
from mturk_pipeline.files.writing import check_output, write_table
from mturk_pipeline.languages import named_language
from mturk_pipeline.market import (
    contact,
    directory,
    invitations,
    layouts,
    ledger,
    media,
    merging,
    operator_review,
    payouts,
    requesters,
    sessions,
    workers,
)
from mturk_pipeline.market.directory import (
    AssignmentEntry,
    ConsentEntry,
    InvitationEntry,
    PayoutEntry,
    RequesterEntry,
    WorkerEntry,
)
from mturk_pipeline.market.fees import AMAZON_FEES, FeeSchedule
from mturk_pipeline.market.limits import DEFAULT_LIMITS, Limits
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.questions import QuestionError
from mturk_pipeline.market.requesters import Keys
from mturk_pipeline.market.server import MarketServer, as_origin
from mturk_pipeline.market.tables import SITE, WORKERS
from mturk_pipeline.market.transaction import Transaction
from mturk_pipeline.money import to_cents, to_dollars, without_sign
from mturk_pipeline.network import Certificate
from mturk_pipeline.tabular import Records, Summary

DEFAULT_DATABASE = "sqlite:///market.db"
DEFAULT_PORT = 8000
LONGEST_TEXT_BYTES = 1024 * 1024
DOLLARS = re.compile(r"-?([0-9]{1,12}(\.[0-9]{0,2})?|\.[0-9]{1,2})")
OWED_COLUMNS = ("worker", "name", "contact", "rewards", "bonuses", "paid_out", "owed")
CONSENT_COLUMNS = ("worker", "name", "agreed_at", "text")

Dollars = Decimal | str | int


@dataclass(frozen=True, slots=True)
class Accounts(Summary):
    """The ledger's totals in dollars. It is a record, and moves no real money."""

    funded: Decimal
    available: Decimal
    held: Decimal
    rewards: Decimal
    bonuses: Decimal
    fees: Decimal
    paid_out: Decimal
    owed: Decimal
    problems: tuple[str, ...]
    """Empty when the ledger balances."""


def serve_market(
    database: str | Path = DEFAULT_DATABASE,
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    public_url: str | None = None,
    frame_url: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    certificate: str | Path | None = None,
    key: str | Path | None = None,
    language: str | Path | None = None,
) -> MarketServer:
    """A context manager that serves in a thread, at its `url`.

    With the PEM files `certificate` and `key` it serves HTTPS, and `url` is a port on loopback.
    `language` is a code such as "de", or a .po file. The site keeps it until it is given another.
    """
    if bool(certificate) != bool(key):
        raise PipelineError("HTTPS needs both --certificate and --key. Give both, or neither.")
    tls = Certificate(Path(certificate), Path(key)) if certificate and key else None
    address = _database_url(database)
    return MarketServer(
        address,
        host,
        port,
        public_url,
        limits=limits,
        frame_url=frame_url,
        certificate=tls,
        language=named_language(language) if language else None,
    )


class MarketOperator:
    """A context manager over a marketplace's database, which may be serving meanwhile.

    `database` is an address, or the file of a campaign that uses `marketplace: local`. Links use
    `public_url`, or else the address at which the marketplace last served. A `worker`, or a
    `worker_id`, is an id or a name.
    """

    def __init__(
        self,
        database: str | Path = DEFAULT_DATABASE,
        *,
        public_url: str | None = None,
        create: bool = True,
    ) -> None:
        address = _database_url(database)
        url = parse_url(address)
        if (
            not create
            and url.get_backend_name() == "sqlite"
            and not Path(url.database or "").exists()
        ):
            raise PipelineError(
                f"There is no marketplace at {address}. Give its address, or the campaign's file, "
                "with --database."
            )
        self._public_url = public_url and as_origin(public_url, "public")
        self._market = Marketplace(address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._market.close()

    def add_requester(self, name: str, funds: Dollars = 0, fees: FeeSchedule = AMAZON_FEES) -> Keys:
        def add(tx: Transaction) -> Keys:
            keys = requesters.add(tx, name, fees)
            ledger.add_funds(tx, name, _cents(funds))
            return keys

        return self._market.write(add)

    def requesters(self) -> Records[RequesterEntry]:
        return Records(RequesterEntry, self._market.read(directory.list_requesters))

    def add_key(self, requester: str) -> Keys:
        return self._market.write(requesters.add_key, requester)

    def revoke_key(self, access_key_id: str) -> None:
        self._market.write(requesters.revoke_key, access_key_id)

    def add_funds(self, requester: str, dollars: Dollars) -> Decimal:
        """Withdraw if negative. Gives what is then available."""
        self._market.write(ledger.add_funds, requester, _cents(dollars))
        return to_dollars(ledger.available_cents(self._market.read(requesters.named, requester)))

    def set_fees(
        self,
        requester: str,
        *,
        rate: Decimal | None = None,
        minimum: Dollars | None = None,
        large_hit_rate: Decimal | None = None,
        masters_rate: Decimal | None = None,
    ) -> FeeSchedule:
        """Change the parts that are given, for HITs and bonuses from now on."""
        old = self._market.read(requesters.fees_of, requester)
        fees = replace(
            old,
            rate=old.rate if rate is None else rate,
            minimum_cents=old.minimum_cents if minimum is None else _cents(minimum),
            large_hit_rate=old.large_hit_rate if large_hit_rate is None else large_hit_rate,
            masters_rate=old.masters_rate if masters_rate is None else masters_rate,
        )
        self._market.write(requesters.set_fees, requester, fees)
        return fees

    def add_layout(self, requester: str, template: str | Path, layout_id: str | None = None) -> str:
        """Gives the `HITLayoutId`."""
        try:
            return self._market.write(layouts.add, requester, _read_text(template), layout_id)
        except QuestionError as error:
            raise PipelineError(f"{template}: {error}") from error

    def add_image(self, image: str | Path) -> str:
        """Gives the address, from the site's root, by which a HIT shows it."""
        return media.add(self._market, Path(image))

    def invite(
        self, label: str = "", *, uses: int | None = None, lasts: timedelta | None = None
    ) -> str:
        """A link with which to join: for any number of people and for ever, unless limited.

        With `uses=1` it is personal, and the join form suggests `label` as the name.
        """
        if uses is not None and uses < 1:
            raise PipelineError(f"An invitation for {uses} people admits nobody. Give 1 or more.")
        token = self._market.write(invitations.create, label, uses, lasts)
        return invitations.link(self._site(), token)

    def invitations(self) -> Records[InvitationEntry]:
        return Records(InvitationEntry, self._market.read(directory.list_invitations, self._site()))

    def revoke_invitation(self, link: str) -> None:
        self._market.write(invitations.revoke, link.rpartition("/")[2])

    def consent(self) -> str:
        return self._market.read(workers.consent_text)

    def set_consent(self, text_file: str | Path) -> None:
        if not (text := _read_text(text_file)).strip():
            raise PipelineError(f"{text_file} is empty. Put the consent text in it.")
        self._market.write(workers.set_consent, text)

    def consents(self) -> Records[ConsentEntry]:
        """Who agreed to which text, and when."""
        return Records(ConsentEntry, self._market.read(directory.list_consents))

    def export_consents(self, out: str | Path | None) -> None:
        """CSV on standard output, or the format of `out`'s suffix."""
        rows = [
            [each.worker, each.name, each.agreed_at.isoformat(timespec="seconds"), each.text or ""]
            for each in self.consents()
        ]
        _export(CONSENT_COLUMNS, rows, out)

    def workers(self) -> Records[WorkerEntry]:
        return Records(WorkerEntry, self._market.read(directory.list_workers))

    def set_worker(
        self,
        worker_id: str,
        *,
        suspended: bool | None = None,
        master: bool | None = None,
        location: str | None = None,
    ) -> None:
        flags = {"suspended": suspended, "master": master}
        changes = {name: value for name, value in flags.items() if value is not None}
        locale = workers.read_locale(location or "")
        worker_id = self._id_of(worker_id)
        if not (changes or locale):
            raise PipelineError("Say what to change: --suspend, --master or --location.")
        self._market.write(lambda tx: tx.update(WORKERS, worker_id, **changes, **locale))

    def approve_worker(self, worker: str) -> str:
        """Let a waiting account work. Of several with this name, it takes the one that waits."""
        namesakes = self._market.read(workers.with_name, worker)
        waiting = [each.id for each in self.workers() if each.waiting]
        meant = [each for each in namesakes if each in waiting]
        worker_id = meant[0] if len(meant) == 1 and worker not in waiting else self._id_of(worker)
        if worker_id not in waiting:
            raise PipelineError(f"{worker} is not waiting. `market workers` shows who is.")
        self._market.write(lambda tx: tx.update(WORKERS, worker_id, waiting=False))
        return worker_id

    def merge_workers(self, duplicate: str, into: str) -> str:
        """Make one account of a person's two, for good. Gives the id that it keeps."""
        duplicate_id, kept_id = self._id_of(duplicate), self._id_of(into)
        self._market.write(merging.merge, duplicate_id, kept_id)
        return kept_id

    def sign_in_link(self, worker_id: str, *, reset: bool = False) -> str:
        """With `reset`, their earlier link and cookies stop working."""
        worker_id = self._id_of(worker_id)
        if reset:
            self._market.write(sessions.end_all, worker_id)
        worker = self._market.read(workers.known, worker_id)
        return self._market.read(sessions.sign_in_link, self._site(), worker)

    def message(self, worker: str, text: str, subject: str = "A message for you") -> None:
        """It appears on their Messages page. No email is sent."""
        contact.check_message(subject, text)
        self._market.write(contact.send, None, self._id_of(worker), subject, text)

    def assignments(self, worker: str | None = None) -> Records[AssignmentEntry]:
        """The submitted work of one worker, or of all."""
        worker_id = worker and self._id_of(worker)
        return Records(AssignmentEntry, self._market.read(directory.list_assignments, worker_id))

    def reject(self, target: str, reason: str, *, every: bool = False) -> list[str]:
        """Reject work that awaits review, and give the assignments' ids.

        `target` is an assignment's id or a worker. A worker with several needs `every`.
        """
        return self._market.write(operator_review.reject, target, reason, every)

    def approve(self, assignment_id: str, feedback: str | None = None) -> None:
        """Pay for an assignment that awaits review, or was rejected by mistake."""
        self._market.write(operator_review.approve, assignment_id, feedback)

    def bonus(
        self,
        worker: str,
        dollars: Dollars,
        reason: str,
        *,
        requester: str | None = None,
        again: bool = False,
    ) -> str:
        """Pay from the funds of the requester they worked for, and give that requester's name.

        A repeat of a recent bonus is refused, unless it is meant `again`.
        """
        worker_id, cents = self._id_of(worker), _cents(dollars)
        return self._market.write(
            payouts.send_bonus, worker_id, cents, reason, requester, again=again
        )

    def owed(self) -> Records[WorkerEntry]:
        """Those whom the operator pays, which leaves out Prolific's participants."""
        return Records(WorkerEntry, [w for w in self.workers() if w.owed and not w.recruited])

    def export_owed(self, out: str | Path | None) -> None:
        """CSV on standard output, or the format of `out`'s suffix."""
        rows = [
            [each.id, each.name or each.invited_as, each.contact]
            + [str(sum_) for sum_ in (each.rewards, each.bonuses, each.paid_out, each.owed)]
            for each in self.owed()
        ]
        _export(OWED_COLUMNS, rows, out)

    def record_payout(
        self, worker_id: str, dollars: Dollars, note: str = "", *, again: bool = False
    ) -> int:
        """Gives the payout's number. A repeat of a recent one is refused unless meant `again`."""
        worker_id, cents = self._id_of(worker_id), _cents(dollars)
        return self._market.write(payouts.record, worker_id, cents, note, again=again)

    def payouts(self) -> Records[PayoutEntry]:
        return Records(PayoutEntry, self._market.read(directory.list_payouts))

    def undo_payout(self, number: int) -> None:
        """The worker is owed the sum again."""
        self._market.write(payouts.undo, number)

    def record_payouts(self, owed_file: TableSource, note: str = "") -> Decimal:
        """Record as paid what a file from `export_owed` lists: all of it or none, and once."""
        return to_dollars(self._market.write(_record_payouts, owed_file, note))

    def accounts(self) -> Accounts:
        totals = self._market.read(ledger.totals)
        return Accounts(
            funded=to_dollars(totals.funded_cents),
            available=to_dollars(totals.balance_cents - totals.held_cents),
            held=to_dollars(totals.held_cents),
            rewards=to_dollars(totals.rewards_cents),
            bonuses=to_dollars(totals.bonuses_cents),
            fees=to_dollars(totals.fees_cents),
            paid_out=to_dollars(totals.paid_out_cents),
            owed=to_dollars(totals.owed_cents),
            problems=totals.problems,
        )

    def _id_of(self, worker: str) -> str:
        return str(self._market.read(workers.find, worker).id)

    def _site(self) -> str:
        last_served = self._market.read(lambda tx: tx.get(SITE, 1).public_url)
        return self._public_url or last_served or f"http://127.0.0.1:{DEFAULT_PORT}"


def _export(columns: Sequence[str], rows: Sequence[Sequence[str]], out: str | Path | None) -> None:
    """Replaces only an earlier list of the same kind, so that a slip cannot destroy other data."""
    check_output(out)
    out = None if out is None else Path(out)
    if out and out.is_file() and out.stat().st_size and not _has_header(out, columns):
        raise PipelineError(
            f"{out}: this is not an earlier list from this command, and would be lost. "
            "Choose another name."
        )
    write_table(columns, rows, out)


def _has_header(path: Path, columns: Sequence[str]) -> bool:
    with suppress(PipelineError):
        return tuple(read_table(path, columns).header) == tuple(columns)
    return False


def _record_payouts(tx: Transaction, owed_file: TableSource, note: str) -> int:
    table = read_table(owed_file, OWED_COLUMNS)
    columns = []
    for name in ("worker", "paid_out", "owed"):
        if (column := table.find(name)) is None:
            raise PipelineError(table.lacks(name, "Use a file from `market owed`."))
        columns.append(column)
    total = 0
    for number, row in table:
        worker_id, paid_before, paid_now = (row[column].strip() for column in columns)
        try:
            before, cents = (_cents(str(table.number(cell))) for cell in (paid_before, paid_now))
            worker_id = workers.known(tx, worker_id, lock=True).id
            if ledger.earnings(tx, worker_id).paid_out_cents != before:
                raise PipelineError("a payout was recorded since this file was made. Export anew.")
            if cents:
                ledger.record_payout(tx, worker_id, cents, note)
            total += cents
        except (PipelineError, ValueError) as problem:
            table.complain(number, str(problem))
    table.raise_problems()
    return total


def _database_url(database: str | Path) -> str:
    if not (is_folder(Path(database)) or str(database).lower().endswith((".yaml", ".yml"))):
        return str(database)
    campaign = find(Path(database)).campaign
    if campaign.marketplace != "local":
        raise PipelineError(
            f"{database}: its marketplace is {campaign.marketplace}, with its own database. "
            "Give --database the address that `market serve` was given there."
        )
    return campaign.database


def _cents(dollars: Dollars) -> int:
    text = without_sign(dollars)
    if not DOLLARS.fullmatch(text):
        raise PipelineError(f"{text!r} is not a sum of money. Write it as 12.50.")
    return to_cents(text)


def _read_text(path: str | Path) -> str:
    source = open_source(Path(path), LONGEST_TEXT_BYTES)
    text = source.read_text()
    if "\0" in text:
        raise source.refusal("this is not a text file.")
    return text.removeprefix("\ufeff")
