"""Masks `meta`. Sites put anything there, so text under an unknown key is dropped."""

import re
from functools import lru_cache
from typing import Any

from threadslice.exports.pseudonyms.text import Masker

_IDENTIFIERS = frozenset(
    "id ids uid uuid guid key url urls uri link permalink slug hash md5 no number num resto tim "
    "asin sequence fullname ip lat lon latitude longitude joined registered avatar signature "
    "thread topic parent root email mail phone website homepage".split()
)
_PEOPLE = frozenset(
    "author authors user users username name owner editor by reviewer poster sender moderator "
    "mentions participants".split()
)
_WORDS_OF_THE_POST = frozenset(
    "licence license tags tag flair rank type kind lang language subject summary title category "
    "categories newsgroups subreddit distinguished status state style format reason "
    "keywords".split()
)
# An account's age to the second, or its flair, is as good as its name. Media are keyed by ids.
_IDENTIFYING = re.compile(
    r"(author|owner|user|account) (creat|flair|title)|^(media|gallery|preview)\b"
)
_FIELD_NAME = re.compile(r"[a-z][a-zA-Z_]*")
_DROPPED = object()


def masked_meta(meta: dict[str, Any], masker: Masker) -> dict[str, Any]:
    return {
        key if _FIELD_NAME.fullmatch(key) else masker.text(key): kept
        for key, value in meta.items()
        if (kept := _masked(_kind(key), value, masker)) is not _DROPPED
    }


@lru_cache(1000)
def _kind(key: str) -> str:
    """Return what a key's value is, going by its name: an id, a person, text or unknown."""
    words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", key) or [key]
    words = [word.lower() for word in words]
    if words[-1] in _IDENTIFIERS or words[-2:] == ["reply", "to"]:
        return "id"
    if _IDENTIFYING.search(" ".join(words)):
        return "id"
    if words[-1] in _PEOPLE:
        return "person"
    return "text" if _WORDS_OF_THE_POST.intersection(words) else "unknown"


def _masked(kind: str, value: Any, masker: Masker) -> Any:
    if kind == "id":
        return _DROPPED
    if isinstance(value, dict):  # Its keys may be names, as in a table of votes.
        inner = masked_meta(value, masker)
        return dict(zip(map(masker.text, inner), inner.values(), strict=True)) or _DROPPED
    if isinstance(value, list):
        items = (_masked(kind, item, masker) for item in value)
        return [item for item in items if item is not _DROPPED] or _DROPPED
    return _masked_scalar(kind, value, masker)


def _masked_scalar(kind: str, value: Any, masker: Masker) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if kind == "person":
        return masker.name(str(value))
    if not isinstance(value, str):
        return value
    return masker.text(value) if kind == "text" else _DROPPED
