"""Identifiers in the protocol's shape, and values signed with the site's secret."""

import base64
import hashlib
import hmac
import json
import secrets


def new_id(prefix: str = "3", length: int = 30) -> str:
    return _encode(prefix, secrets.token_bytes(length), length)


def content_id(*content: object) -> str:
    """The same identifier for the same content."""
    return _encode("3", hashlib.sha256(json.dumps(content).encode()).digest(), 30)


def sign(secret: str, *parts: object) -> str:
    """A value that only the holder of the secret can derive from the parts."""
    return hmac.new(secret.encode(), json.dumps(parts).encode(), "sha256").hexdigest()[:32]


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _encode(prefix: str, raw: bytes, length: int) -> str:
    return (prefix + base64.b32encode(raw).decode())[:length]
