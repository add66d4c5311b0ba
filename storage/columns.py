"""Column types that behave alike on SQLite and PostgreSQL."""

import json
import re
from datetime import UTC, datetime
from typing import Any

import orjson
import sqlalchemy as sa

from slicecore.window import iso

# Byte order on both databases, so that exports and prefix scans agree.
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_DEEPEST_JSON = 100
# Turns every digit into 0 and every opening bracket into [, since a pattern would be slower.
_JSON_OUTLINE = bytes.maketrans(b"123456789{", b"000000000[")
_LONG_NUMBER = b"0" * 19
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|NaN|-?Infinity|-?[0-9][0-9.eE+-]*')


class Moment(sa.TypeDecorator[datetime]):
    """A UTC time to the second. SQLite holds it as `2012-02-01T09:30:00Z`, which sorts."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return sa.Text() if dialect.name == "sqlite" else sa.DateTime(timezone=True)

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else iso(value)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> datetime | None:
        if isinstance(value, str):
            return datetime.fromisoformat(value)
        return None if value is None else value.astimezone(UTC)


class _JsonText(sa.TypeDecorator[Any]):
    """A SQLite column declared as JSON would turn the text "7" into a number."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else to_json(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else from_json(value)


Json = sa.JSON(none_as_null=True).with_variant(_JsonText(), "sqlite")


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and neither database a lone surrogate. Both become U+FFFD."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def to_json(value: Any) -> str:
    try:
        dumped = orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_UTC_Z).decode()
    except orjson.JSONEncodeError:  # A lone surrogate, or a number past 64 bits.
        lenient = json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
        dumped = _portable(storable(lenient))
    if r"\u0000" not in dumped:
        return dumped
    return r"\\".join(part.replace(r"\u0000", "\ufffd") for part in dumped.split(r"\\"))


def from_json(stored: str | bytes) -> Any:
    """Read stored JSON as a value that every export can write."""
    data = stored.encode() if isinstance(stored, str) else bytes(stored)
    outline = data.translate(_JSON_OUTLINE)
    if outline.count(b"[") <= _DEEPEST_JSON and _LONG_NUMBER not in outline:
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
    return orjson.loads(_portable(data.decode()))


def _portable(text: str) -> str:
    """Rewrite what JSON parsers refuse, without recursion.

    NaN and infinity become null. An integer past 64 bits, and a value nested deeper than
    `_DEEPEST_JSON`, become strings that hold their JSON.
    """
    parts, copied, depth, deep_start = [], 0, 0, 0
    for token in _JSON_TOKEN.finditer(text):
        start, replacement = token.start(), None
        if token[0] in ("[", "{"):
            deep_start = start if depth == _DEEPEST_JSON else deep_start
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
            if depth == _DEEPEST_JSON:
                start = deep_start
                replacement = orjson.dumps(text[start : token.end()]).decode()
        elif depth <= _DEEPEST_JSON and token[0][0] != '"':
            replacement = _portable_number(token[0])
        if replacement:
            parts += [text[copied:start], replacement]
            copied = token.end()
    return "".join([*parts, text[copied:]])


def _portable_number(number: str) -> str:
    if number.endswith(("NaN", "Infinity")):
        return "null"
    is_integer = number.lstrip("-").isdigit()
    if is_integer and (len(number) > 20 or not -(2**63) <= int(number) < 2**64):
        return f'"{number}"'
    return number
