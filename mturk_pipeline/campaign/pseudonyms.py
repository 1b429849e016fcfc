"""Names for workers in what is shared. A marketplace's worker id can identify a person."""

import hmac

PREFIX = "w-"


def pseudonym(worker: str, secret: str) -> str:
    """The same for a worker throughout a campaign, and of no use without that campaign's secret."""
    return PREFIX + hmac.digest(secret.encode(), worker.encode(), "sha256")[:6].hex()
