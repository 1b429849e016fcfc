"""Money is integer cents inside the program, and `Decimal` dollars at its edges."""

from decimal import ROUND_HALF_UP, Decimal

SIGNS = {"USD": "$", "GBP": "£"}
COINS = {"USD": "cents", "GBP": "pence"}


def without_sign(amount: Decimal | str | int) -> str:
    return str(amount).strip().lstrip("".join(SIGNS.values()))


def to_cents(dollars: Decimal | str | int) -> int:
    return round_cents(Decimal(dollars) * 100)


def round_cents(cents: Decimal) -> int:
    return int(cents.quantize(Decimal(1), ROUND_HALF_UP))


def to_dollars(cents: int) -> Decimal:
    """Two decimals always, so that `str` gives the protocol's form: "0.10"."""
    return Decimal(cents).scaleb(-2)


def usd(cents: int) -> str:
    return in_currency(cents, "USD")


def in_currency(cents: int, currency: str) -> str:
    """Cents are pence in a Prolific workspace that pays in pounds."""
    return f"{SIGNS[currency]}{to_dollars(cents):,}"
