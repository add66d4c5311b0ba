"""The secret behind pseudonyms."""

import os
import secrets
from hashlib import sha256
from pathlib import Path

from slicecore.errors import UsageError
from slicecore.http.messages import decode
from storage.database import Database
from threadslice.output.key_guard import LONGEST_KEY, SHORTEST_KEY


def default_key_file(database: Database) -> Path:
    return Path(f"{database.path or 'snapshot'}.key")


def load_key(path: Path, notes: list[str]) -> bytes:
    """Makes the file if it is absent. White space and a byte order mark are no part of a key."""
    try:
        if not path.exists():
            _make(path)
            notes.append(
                f"Made a new key, {path}. Keep it for the same pseudonyms; never share it."
            )
        with path.open("rb") as file:
            content = file.read(LONGEST_KEY + 1)
    except OSError as error:
        raise UsageError(
            f"--key-file: cannot use {path}: {error.strerror}. Name another."
        ) from None
    secret = "".join(decode(content).split())
    if len(secret) < SHORTEST_KEY or len(content) > LONGEST_KEY:
        raise UsageError(
            f"--key-file: {path} is no key: a key has {SHORTEST_KEY} to {LONGEST_KEY:,} "
            "characters. Name a file that does not exist, and one is made."
        )
    return sha256(secret.encode()).digest()


def _make(path: Path) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "w", encoding="ascii") as file:
        file.write(secrets.token_hex(32) + "\n")
