"""The `market` commands that concern workers: invitations, consent, accounts, review and pay."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from mturk_pipeline import api
from mturk_pipeline.cli.options import AsJson, Database, PublicUrl, option
from mturk_pipeline.cli.output import print_json, print_table, say

app = typer.Typer()

DEFAULT = "sqlite:///market.db"
NO_REAL_MONEY = "The ledger is a record, and moves no real money."

Worker = Annotated[str, typer.Argument(metavar="WORKER", help="The worker's id or name.")]
Note = Annotated[str, typer.Option(help="Shown to the worker with the payment.")]
Reason = Annotated[str, option("TEXT", "Shown to the worker.")]
Again = Annotated[bool, typer.Option("--again", help="It is not a repeat of a recent one.")]
Out = Annotated[Path | None, typer.Option("--out", "-o", help="Format by suffix.")]


def operator(
    database: str, public_url: str | None = None, create: bool = False
) -> "api.MarketOperator":
    return api.MarketOperator(database, public_url=public_url, create=create)


@app.command()
def invite(
    database: Database = DEFAULT,
    person: Annotated[
        str | None, typer.Option("--for", metavar="NAME", help="A personal link, good for one use.")
    ] = None,
    uses: Annotated[int | None, typer.Option(min=1, max=10**9, help="How many may join.")] = None,
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="How long it lasts.")] = None,
    public_url: PublicUrl = None,
    as_json: AsJson = False,
) -> None:
    """Print a link with which workers join. Unless limited, it is shared and does not expire.

    Example: mturk-pipeline market invite --uses 20 --days 7
    """
    with operator(database, public_url, create=True) as market:
        lasts = None if days is None else timedelta(days=days)
        link = market.invite(person or "", uses=uses or (1 if person else None), lasts=lasts)
    print_json({"link": link}) if as_json else print(link)


@app.command()
def invitations(database: Database = DEFAULT, as_json: AsJson = False) -> None:
    """List the invitations and their use.

    Example: mturk-pipeline market invitations
    """
    with operator(database) as market:
        entries = market.invitations()
    if as_json:
        return print_json(entries)
    rows = [
        (each.link, each.label or each.used_by, each.state, each.uses, each.max_uses or "")
        for each in entries
    ]
    return print_table(rows, ("link", "for", "state", "joined", "limit"))


@app.command()
def revoke_invitation(link: str, database: Database = DEFAULT) -> None:
    """Close an invitation. Those who joined by it stay.

    Example: mturk-pipeline market revoke-invitation http://127.0.0.1:8000/join/0f3a
    """
    with operator(database) as market:
        market.revoke_invitation(link)
    say("The invitation is revoked.")


@app.command()
def consent(
    text_file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Plain text.")] = None,
    database: Database = DEFAULT,
) -> None:
    """Print the text that workers agree to, or replace it. They then agree again.

    Example: mturk-pipeline market consent consent.txt
    """
    with operator(database, create=text_file is not None) as market:
        if text_file:
            market.set_consent(text_file)
        print(market.consent())


@app.command()
def consents(database: Database = DEFAULT, out: Out = None) -> None:
    """Export which text each worker agreed to, and when.

    Example: mturk-pipeline market consents -o consents.csv
    """
    with operator(database) as market:
        market.export_consents(out)


@app.command()
def workers(database: Database = DEFAULT, as_json: AsJson = False) -> None:
    """List the workers.

    Example: mturk-pipeline market workers
    """
    with operator(database) as market:
        entries = market.workers()
    if as_json:
        return print_json(entries)
    rows = [
        (
            each.id,
            each.name or each.invited_as,
            each.joined_at.date(),
            each.rewards + each.bonuses,
            each.owed,
            ", ".join(flag for flag in ("waiting", "suspended", "master") if getattr(each, flag)),
        )
        for each in entries
    ]
    return print_table(rows, ("worker", "name", "joined", "earned", "owed", "status"))


@app.command()
def set_worker(
    worker: Worker,
    database: Database = DEFAULT,
    suspended: Annotated[
        bool | None, typer.Option("--suspend/--restore", help="Keep them from all new HITs.")
    ] = None,
    master: Annotated[bool | None, typer.Option(help="The Masters qualification.")] = None,
    location: Annotated[str | None, typer.Option(help="Such as IN or US-CA.")] = None,
) -> None:
    """Suspend a worker, or set their system qualifications.

    Example: mturk-pipeline market set-worker AEXAMPLEWORKER --suspend
    """
    with operator(database) as market:
        market.set_worker(worker, suspended=suspended, master=master, location=location)
    say("Saved.")


@app.command()
def approve_worker(worker: Worker, database: Database = DEFAULT) -> None:
    """Let an account work that waits because its name or its browser had joined before.

    Example: mturk-pipeline market approve-worker AEXAMPLEWORKER
    """
    with operator(database) as market:
        say(f"{market.approve_worker(worker)} can work now.")


@app.command()
def merge(
    duplicate: Annotated[str, typer.Argument(help="The id or name of the account to close.")],
    into: Annotated[str, typer.Argument(help="The id or name of the account to keep.")],
    database: Database = DEFAULT,
) -> None:
    """Make one account of a person's two. It cannot be undone.

    Example: mturk-pipeline market merge ANEWERACCOUNT2 AEXAMPLEWORKER
    """
    with operator(database) as market:
        say(f"The work and pay of both are now under {market.merge_workers(duplicate, into)}.")


@app.command()
def sign_in_link(
    worker: Worker,
    database: Database = DEFAULT,
    reset: Annotated[bool, typer.Option("--reset", help="Sign them out everywhere.")] = False,
) -> None:
    """Print the link with which a worker comes back on another device.

    Example: mturk-pipeline market sign-in-link AEXAMPLEWORKER
    """
    with operator(database) as market:
        print(market.sign_in_link(worker, reset=reset))


@app.command()
def message(
    worker: Worker,
    text: str,
    database: Database = DEFAULT,
    subject: Annotated[str, option("TEXT", "Its heading.")] = "A message for you",
) -> None:
    """Put a message on a worker's Messages page. No email is sent.

    Example: mturk-pipeline market message Ada "Please read the new examples."
    """
    with operator(database) as market:
        market.message(worker, text, subject)
    say("Sent.")


@app.command()
def assignments(
    worker: Annotated[str | None, typer.Argument(help="Only this id's or name's.")] = None,
    database: Database = DEFAULT,
    as_json: AsJson = False,
) -> None:
    """List submitted work. What has the status Submitted awaits review.

    Example: mturk-pipeline market assignments Ada
    """
    with operator(database) as market:
        entries = market.assignments(worker)
    if as_json:
        return print_json(entries)
    rows = [
        (each.id, each.name or each.worker, each.title, each.submitted_at.date(), each.status)
        for each in entries
    ]
    return print_table(rows, ("assignment", "worker", "HIT", "submitted", "status"))


@app.command()
def reject(
    target: Annotated[str, typer.Argument(help="An assignment's id, or a worker's id or name.")],
    reason: Reason,
    database: Database = DEFAULT,
    every: Annotated[bool, typer.Option("--all", help="All of the worker's that wait.")] = False,
) -> None:
    """Reject work that awaits review, so that it is not paid.

    Example: mturk-pipeline market reject Ada --reason "Every answer was blank."
    """
    with operator(database) as market:
        for assignment_id in market.reject(target, reason, every=every):
            say(f"Rejected {assignment_id}.")
    say("`market approve` takes a rejection back.")


@app.command()
def approve(assignment: str, database: Database = DEFAULT) -> None:
    """Pay for an assignment that awaits review, or was rejected by mistake.

    Example: mturk-pipeline market approve 3EXAMPLEASSIGNMENT
    """
    with operator(database) as market:
        market.approve(assignment)
    say(f"Approved. {NO_REAL_MONEY}")


@app.command()
def bonus(
    worker: Worker,
    dollars: str,
    reason: Reason,
    database: Database = DEFAULT,
    requester: Annotated[
        str | None, option("NAME", "Who pays, if they worked for several.")
    ] = None,
    again: Again = False,
) -> None:
    """Add a bonus to what a worker is owed, from the requester's funds or the campaign's budget.

    Example: mturk-pipeline market bonus Ada 2.50 --reason "Thank you for the careful notes."
    """
    with operator(database) as market:
        payer = market.bonus(worker, dollars, reason, requester=requester, again=again)
    say(f"Sent, from the funds of {payer}. {NO_REAL_MONEY}")


@app.command()
def owed(database: Database = DEFAULT, out: Out = None, as_json: AsJson = False) -> None:
    """Export who is owed what. Prolific's participants are left out: they are paid there.

    Example: mturk-pipeline market owed -o owed.csv
    """
    with operator(database) as market:
        if out or not as_json:
            market.export_owed(out)
        if as_json:
            print_json(market.owed())
    say(f"{NO_REAL_MONEY} Pay these workers yourself, then run `market record-payouts`.")


@app.command()
def record_payout(
    worker: Worker,
    dollars: str,
    database: Database = DEFAULT,
    note: Note = "",
    again: Again = False,
) -> None:
    """Record that you have paid one worker.

    Example: mturk-pipeline market record-payout Ada 12.50 --note "Bank transfer"
    """
    with operator(database) as market:
        number = market.record_payout(worker, dollars, note, again=again)
    say(f"Recorded. {NO_REAL_MONEY} `market undo-payout {number}` takes it back.")


@app.command()
def record_payouts(
    owed_file: Annotated[Path, typer.Argument(metavar="FILE", help="From `market owed`.")],
    database: Database = DEFAULT,
    note: Note = "",
) -> None:
    """Record that you have paid what a file from `market owed` lists. It counts only once.

    Example: mturk-pipeline market record-payouts owed.csv --note "March payroll"
    """
    with operator(database) as market:
        say(f"Recorded {market.record_payouts(owed_file, note):,}. {NO_REAL_MONEY}")


@app.command()
def payouts(database: Database = DEFAULT, as_json: AsJson = False) -> None:
    """List the recorded payouts.

    Example: mturk-pipeline market payouts
    """
    with operator(database) as market:
        entries = market.payouts()
    if as_json:
        return print_json(entries)
    rows = [
        (
            each.number,
            each.recorded_at.date(),
            each.name or each.worker,
            each.amount,
            "(undone)" if each.undone else each.note,
        )
        for each in entries
    ]
    return print_table(rows, ("number", "recorded", "worker", "paid", "note"))


@app.command()
def undo_payout(
    number: Annotated[int, typer.Argument(min=1, max=10**18, help="From `market payouts`.")],
    database: Database = DEFAULT,
) -> None:
    """Take back a payout that was recorded by mistake.

    Example: mturk-pipeline market undo-payout 42
    """
    with operator(database) as market:
        market.undo_payout(number)
    say("Undone. The worker is owed that sum again.")
