"""Reads TREC KBA chunks: Thrift structs back to back, in any of the corpus's schemas."""

from collections.abc import Iterator
from typing import IO, Any

_STOP, _STRING, _STRUCT, _MAP, _SET, _LIST = 0, 11, 12, 13, 14, 15
_SIZES = {2: 1, 3: 1, 4: 8, 6: 2, 8: 4, 10: 8}
_MOST_DEPTH = 16
_MOST_STRING = 64 << 20
_LAST_FIELD_READ = 7
_VERSIONED, _OF_2012 = b"\x08\x00\x01", b"\x0b\x00\x01\x00\x00\x00\x20"


class BrokenChunk(OSError):
    """The bytes are cut off, or are no Thrift."""


def is_chunk(start: bytes) -> bool:
    return start.startswith((_VERSIONED, _OF_2012))


def items(stream: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield each item's address and raw page."""
    while kind := stream.read(1):
        item = _struct(stream, kind[0], 0)
        # Since 2013 the first field is a version number, and the others have moved down by one.
        url, body = item.get(2 if isinstance(item.get(1), bytes) else 3), item.get(7)
        raw = body.get(1) if isinstance(body, dict) else None
        if isinstance(url, bytes):
            yield url.decode(errors="replace"), raw if isinstance(raw, bytes) else b""


def _struct(stream: IO[bytes], kind: int, depth: int) -> dict[int, Any]:
    fields = {}
    while kind != _STOP:
        number, value = _number(stream, 2), _value(stream, kind, depth + 1)
        if number <= _LAST_FIELD_READ:
            fields[number] = value
        kind = _number(stream, 1)
    return fields


def _value(stream: IO[bytes], kind: int, depth: int) -> Any:
    """Read one Thrift value. Return a string or a struct, and None for any other type."""
    if depth > _MOST_DEPTH:
        raise BrokenChunk("it is nested too deep")
    if kind == _STRING:
        return _take(stream, _number(stream, 4))
    if kind == _STRUCT:
        return _struct(stream, _number(stream, 1), depth)
    if kind in (_MAP, _SET, _LIST):
        kinds = _take(stream, 2 if kind == _MAP else 1)
        for _ in range(_number(stream, 4)):
            for each in kinds:
                _value(stream, each, depth + 1)
    elif kind in _SIZES:
        _take(stream, _SIZES[kind])
    else:
        raise BrokenChunk("it has a field of no known type")
    return None


def _number(stream: IO[bytes], size: int) -> int:
    return int.from_bytes(_take(stream, size))


def _take(stream: IO[bytes], size: int) -> bytes:
    if size > _MOST_STRING or len(data := stream.read(size)) < size:
        raise BrokenChunk("it ends in the middle of an item")
    return data
