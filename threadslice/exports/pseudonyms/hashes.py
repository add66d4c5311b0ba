"""Keyed hashes. Changing one would change every pseudonym that has been published."""

from hashlib import blake2b
from unicodedata import normalize

_NOBODY = {"", "[deleted]", "[removed]", "guest", "anonymous", "anonymous coward", "unregistered"}


def folded(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().split())


def is_somebody(name: str | None) -> bool:
    return folded(name or "") not in _NOBODY


class Hashes:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def digest(self, *parts: str) -> str:
        return blake2b("\0".join(parts).encode(), key=self._key, digest_size=8).hexdigest()

    def name(self, name: str | None) -> str | None:
        """Return a name's pseudonym, the same in any source or case. `Guest` and such get none."""
        return f"user_{self.digest('name', folded(name))}" if name and is_somebody(name) else None

    def id(self, kind: str, source: str, key: str) -> str:
        return f"{kind}_{self.digest(kind, source, key)}"
