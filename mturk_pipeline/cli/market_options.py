"""What the `market` commands have in common."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from mturk_pipeline.api.market import MarketOperator

DEFAULT = "sqlite:///market.db"
NO_REAL_MONEY = "The ledger is a record, and moves no real money."

Database = Annotated[
    str,
    typer.Option(
        metavar="URL",
        envvar="MTURK_PIPELINE_MARKET_DATABASE",
        help="A SQLite or Postgres address, or the YAML file of a local campaign.",
    ),
]
PublicUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="The address at which workers reach the site.")
]


def operator(
    database: str, public_url: str | None = None, create: bool = False
) -> "MarketOperator":
    from mturk_pipeline.api.market import MarketOperator

    return MarketOperator(database, public_url=public_url, create=create)
