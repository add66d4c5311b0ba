"""Reads or creates the file that holds the secret key for pseudonyms."""

import os
import secrets
from hashlib import sha256
from pathlib import Path

from slicecore.errors import UsageError
from slicecore.http.messages import decode
from storage.database import Database
from threadslice.output.drafts import draft_folder
from threadslice.output.key_guard import LONGEST_KEY, SHORTEST_KEY


def default_key_file(database: Database) -> Path:
    return Path(f"{database.path or 'snapshot'}.key")


def load_key(path: Path, notes: list[str]) -> bytes:
    """Return the key in a file, creating the file if it is absent.

    White space and a byte order mark are ignored.
    """
    try:
        if not path.exists() and _create_key(path):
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


def _create_key(path: Path) -> bool:
    """Write a key elsewhere and link it into place, so that a kill never leaves half a key.

    Return False if another export made the key first.
    """
    with draft_folder(path.parent, path.name) as folder:
        draft = folder / "key"
        draft.touch(0o600)
        with draft.open("w", encoding="ascii") as file:
            file.write(secrets.token_hex(32) + "\n")
            file.flush()
            os.fsync(file.fileno())
        try:
            os.link(draft, path)
        except OSError:
            if os.path.lexists(path):
                return False
            draft.rename(path)  # FAT drives have no hard links.
    return True
