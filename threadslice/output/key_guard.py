"""Recognises a pseudonym key under any name, so that no output replaces one."""

import os
import re
from contextlib import suppress
from pathlib import Path

from slicecore.errors import UsageError
from slicecore.http.messages import decode

SHORTEST_KEY, LONGEST_KEY = 16, 4096
_MARK = "user.threadslice.key"
_GENERATED = re.compile(r"[0-9a-fA-F]{64}")
_OUTPUT_ENDINGS = ".jsonl .ndjson .json .csv .parquet .mbox .trec .wacz .html .yaml .gz".split()
_ONE_LINE_OUTPUTS = ('{"source":', "source,thread_id,", "Source,Target,", "http://", "https://")


def mark_as_key(path: Path) -> None:
    """Mark a file as a key, where the file system allows. A typed key can look like any text."""
    if hasattr(os, "setxattr"):
        with suppress(OSError):
            os.setxattr(path, _MARK, b"1")


def refuse_key(path: Path) -> None:
    if path.is_file() and _may_be_key(path):
        raise UsageError(
            f"{path} looks like a pseudonym key, which is never replaced. Choose another --out."
        )


def _may_be_key(path: Path) -> bool:
    if path.stat().st_size > LONGEST_KEY:
        return False
    text = decode(path.read_bytes()).lstrip("\ufeff").strip()
    secret, ending = "".join(text.split()), path.suffix.lower()
    if len(secret) < SHORTEST_KEY:
        return False
    if ending == ".key" or _GENERATED.fullmatch(secret) or _is_marked(path):
        return True
    is_output = ending in _OUTPUT_ENDINGS or text.startswith(_ONE_LINE_OUTPUTS)
    return "\n" not in text and not is_output


def _is_marked(path: Path) -> bool:
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            return _MARK in os.listxattr(path)
    return False
