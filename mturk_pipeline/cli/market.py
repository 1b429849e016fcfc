"""The `market` commands that serve the marketplace, and manage its requesters and its ledger."""

from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated

import typer

from mturk_pipeline import api
from mturk_pipeline.cli import market_workers
from mturk_pipeline.cli.logs import start_logging
from mturk_pipeline.cli.market_workers import DEFAULT, NO_REAL_MONEY, operator
from mturk_pipeline.cli.options import AsJson, Database, PublicUrl, option
from mturk_pipeline.cli.output import print_json, print_table, say
from mturk_pipeline.cli.signals import interruption

app = typer.Typer(
    help="Serve and operate a marketplace that speaks the MTurk protocol.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.add_typer(market_workers.app)

KeysAsJson = Annotated[bool, typer.Option("--json/--env", help="Print JSON, or shell variables.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The requester.")]


def _share(text: str) -> Decimal:
    try:
        if 0 <= (share := Decimal(text)) <= 1:
            return share
    except InvalidOperation:
        pass
    raise typer.BadParameter("write a share from 0 to 1, such as 0.2 for 20%.")


def _rate_option(meaning: str) -> object:
    return typer.Option(parser=_share, metavar="SHARE", help=meaning)


@app.command()
def serve(
    database: Database = DEFAULT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    public_url: PublicUrl = None,
    frame_url: Annotated[
        str | None, option("URL", "A second host name, for HITs that need lasting storage.")
    ] = None,
    rate: Annotated[float, typer.Option(min=0.1, help="Requests a second, per client.")] = 500,
    max_body: Annotated[int, typer.Option(min=1, help="The largest request, in KiB.")] = 1024,
    held_hits: Annotated[int, typer.Option(min=1, help="HITs a worker may hold at once.")] = 5,
    certificate: Annotated[
        Path | None, option("PEM", "Serve HTTPS with this certificate chain.")
    ] = None,
    key: Annotated[Path | None, option("PEM", "The certificate's private key.")] = None,
    language: Annotated[
        str | None, option("CODE", "The site's language from now on: de, or a file it.po.")
    ] = None,
) -> None:
    """Serve the requester API and the worker site until Ctrl-C.

    Example: mturk-pipeline market serve --port 8000
    """
    from mturk_pipeline.market.limits import Limits

    start_logging()
    limits = Limits(rate, max_body * 1024, held_hits)
    server = api.serve_market(
        database,
        host=host,
        port=port,
        public_url=public_url,
        frame_url=frame_url,
        limits=limits,
        certificate=certificate,
        key=key,
        language=language,
    )
    with interruption() as interrupted, server:
        say(f"Listening on {server.public_url if certificate else server.url}")
        say(f"Requesters set AWS_ENDPOINT_URL_MTURK={server.public_url}")
        say("Make keys with `market add-requester`, and a link for workers with `market invite`.")
        interrupted.wait()


@app.command()
def add_requester(
    name: Name,
    database: Database = DEFAULT,
    funds: Annotated[str, option("DOLLARS", "The opening balance.")] = "0",
    as_json: KeysAsJson = True,
) -> None:
    """Add a requester with Amazon's fees, and print their keys.

    Example: mturk-pipeline market add-requester "Ear lab" --funds 100
    """
    with operator(database, create=True) as market:
        keys = market.add_requester(name, funds)
    _print_keys(keys.access_key_id, keys.secret_access_key, as_json)


@app.command()
def requesters(database: Database = DEFAULT, as_json: AsJson = False) -> None:
    """List the requesters with their funds and keys.

    Example: mturk-pipeline market requesters
    """
    with operator(database) as market:
        entries = market.requesters()
    if as_json:
        return print_json(entries)
    rows = [
        (each.name, each.available, each.held, each.fees.rate, " ".join(each.access_key_ids))
        for each in entries
    ]
    return print_table(rows, ("requester", "available", "held", "fee rate", "keys"))


@app.command()
def add_key(name: Name, database: Database = DEFAULT, as_json: KeysAsJson = True) -> None:
    """Give a requester another pair of keys.

    Example: mturk-pipeline market add-key "Ear lab"
    """
    with operator(database) as market:
        keys = market.add_key(name)
    _print_keys(keys.access_key_id, keys.secret_access_key, as_json)


@app.command()
def revoke_key(access_key_id: str, database: Database = DEFAULT) -> None:
    """Refuse a key from now on.

    Example: mturk-pipeline market revoke-key MTPEXAMPLEKEY2345677
    """
    with operator(database) as market:
        market.revoke_key(access_key_id)
    say("The key is revoked.")


@app.command(context_settings={"ignore_unknown_options": True})
def add_funds(name: Name, dollars: str, database: Database = DEFAULT) -> None:
    """Add to a requester's balance. A negative sum is a withdrawal.

    Example: mturk-pipeline market add-funds "Ear lab" 250
    """
    with operator(database) as market:
        say(f"{name} has {market.add_funds(name, dollars):,} available. {NO_REAL_MONEY}")


@app.command()
def set_fees(
    name: Name,
    database: Database = DEFAULT,
    rate: Annotated[Decimal | None, _rate_option("Of each reward and bonus.")] = None,
    minimum: Annotated[str | None, option("DOLLARS", "The least fee.")] = None,
    large_hit_rate: Annotated[Decimal | None, _rate_option("More, from 10 assignments.")] = None,
    masters_rate: Annotated[Decimal | None, _rate_option("More, if Masters are required.")] = None,
) -> None:
    """Change a requester's fees for new HITs and bonuses, and print them as JSON.

    Example: mturk-pipeline market set-fees "Ear lab" --rate 0 --minimum 0 --large-hit-rate 0
    """
    rates = {"rate": rate, "large_hit_rate": large_hit_rate, "masters_rate": masters_rate}
    with operator(database) as market:
        print_json(market.set_fees(name, minimum=minimum, **rates))


@app.command()
def add_layout(
    name: Name,
    template: Annotated[Path, typer.Argument(help="HTML with ${name} placeholders.")],
    database: Database = DEFAULT,
    layout_id: Annotated[
        str | None, typer.Option("--id", help="The HITLayoutId that an old program names.")
    ] = None,
) -> None:
    """Store a template, and print its HITLayoutId.

    Example: mturk-pipeline market add-layout "Ear lab" template.html
    """
    with operator(database) as market:
        print(market.add_layout(name, template, layout_id))


@app.command()
def add_image(image: Path, database: Database = DEFAULT) -> None:
    """Store an image without its metadata, and print the address by which a HIT shows it.

    Example: mturk-pipeline market add-image scan.png
    """
    with operator(database) as market:
        print(market.add_image(image))


@app.command()
def ledger(database: Database = DEFAULT, as_json: AsJson = False) -> None:
    """Print the ledger's totals, and check that it balances. Exits 1 if not.

    Example: mturk-pipeline market ledger
    """
    with operator(database) as market:
        accounts = market.accounts()
    totals = ("funded", "available", "held", "rewards", "bonuses", "fees", "paid_out", "owed")
    rows = [(name.replace("_", " "), getattr(accounts, name)) for name in totals]
    print_json(accounts) if as_json else print_table(rows)
    say("\n".join(accounts.problems) or f"It balances. {NO_REAL_MONEY}")
    raise typer.Exit(1 if accounts.problems else 0)


def _print_keys(access_key_id: str, secret_access_key: str, as_json: bool) -> None:
    if as_json:
        print_json({"access_key_id": access_key_id, "secret_access_key": secret_access_key})
    else:
        print(f"export AWS_ACCESS_KEY_ID={access_key_id}")
        print(f"export AWS_SECRET_ACCESS_KEY={secret_access_key}")
