"""The `market` commands that concern workers: invitations, consent, standing and pay."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from mturk_pipeline.cli.market_options import DEFAULT, NO_REAL_MONEY, Database, PublicUrl, operator
from mturk_pipeline.cli.output import AsJson, print_json, print_table, say

app = typer.Typer()

WorkerId = Annotated[str, typer.Argument(metavar="WORKER", help="The worker's id.")]
Note = Annotated[str, typer.Option(help="Shown to the worker with the payment.")]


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
    rows = [(each.link, each.label, each.state, each.uses, each.max_uses or "") for each in entries]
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
            "suspended" if each.suspended else "master" if each.master else "",
        )
        for each in entries
    ]
    return print_table(rows, ("worker", "name", "joined", "earned", "owed", "standing"))


@app.command()
def set_worker(
    worker: WorkerId,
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
def sign_in_link(
    worker: WorkerId,
    database: Database = DEFAULT,
    reset: Annotated[bool, typer.Option("--reset", help="Sign them out everywhere.")] = False,
) -> None:
    """Print the link with which a worker comes back on another device.

    Example: mturk-pipeline market sign-in-link AEXAMPLEWORKER
    """
    with operator(database) as market:
        print(market.sign_in_link(worker, reset=reset))


@app.command()
def owed(
    database: Database = DEFAULT,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Format by suffix.")] = None,
    as_json: AsJson = False,
) -> None:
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
    worker: WorkerId, dollars: str, database: Database = DEFAULT, note: Note = ""
) -> None:
    """Record that you have paid one worker.

    Example: mturk-pipeline market record-payout AEXAMPLEWORKER 12.50 --note "Bank transfer"
    """
    with operator(database) as market:
        market.record_payout(worker, dollars, note)
    say(f"Recorded. {NO_REAL_MONEY}")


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
