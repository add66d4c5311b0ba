"""Splits a stream into messages: an mbox of any flavour, an rnews batch, or a lone article."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise

from harvesters.kit.input_files import Member
from harvesters.kit.two_pass import Flaw, Item
from harvesters.mail.message import FIELD
from harvesters.mail.mime import Unreadable, check_size
from slicecore.records import Reason

# The Internet Archive's files leave "From " lines in bodies unescaped, so only a number splits.
_NUMBERED = re.compile(rb"From -?\d+\s*$")
_BATCHED = re.compile(rb"#! rnews \d+\s*$")
_ENVELOPE = re.compile(
    rb"From (?:\S*\s*$|.{0,200}?(?P<date>\w{3} \w{3} +\d\d? +\d\d?:\d\d.{0,40}))"
)
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)
_LONGEST_PIECE = 1 << 16


class _Gathered:
    def __init__(self, line: int, envelope: bytes = b"") -> None:
        self.line = line
        self.envelope = envelope
        self.text = bytearray()


def messages_in(member: Member, most_bytes: int) -> Iterator[Item[bytes] | Flaw]:
    lines = iter(partial(member.stream.readline, _LONGEST_PIECE), b"")
    number, first = 1, next(lines, b"").removeprefix(b"\xef\xbb\xbf")
    while first.isspace():
        number, first = number + 1, next(lines, b"")
    if first.startswith(b"From ") and b"\r" in first.rstrip():
        yield Flaw(member.name, "line 1", "its lines end in CR alone: convert them to LF")
        return
    separator = _separator(first)
    message, at_line_start = _Gathered(number), True
    for line, following in pairwise(chain([first], lines, [b""])):
        may_split = separator and at_line_start and line.startswith((b"From ", b"#! "))
        if may_split and separator and separator.match(line) and _opens_headers(following):
            yield from _finished(message, member, most_bytes)
            message = _Gathered(number, line)
        elif len(message.text) <= most_bytes:
            message.text += line
        at_line_start = line.endswith(b"\n")
        number += at_line_start
    yield from _finished(message, member, most_bytes)
    if message.envelope and _is_cut_off(message.text):
        why = "the file ends in the middle of a message. Get a whole copy, and run again"
        yield Flaw(member.name, f"line {number}", why)


def _separator(first_line: bytes) -> re.Pattern[bytes] | None:
    """None for a lone article, whose body may quote an envelope."""
    for pattern in (_NUMBERED, _BATCHED, _ENVELOPE):
        if pattern.match(first_line):
            return pattern
    return None if FIELD.match(first_line) else _ENVELOPE


def _opens_headers(line: bytes) -> bool:
    return not line or line.startswith(b">From ") or bool(FIELD.match(line))


def _finished(message: _Gathered, member: Member, most_bytes: int) -> Iterator[Item[bytes] | Flaw]:
    place, text = f"line {message.line}", bytes(message.text)
    if len(text) > most_bytes:
        why = "a message passes max_reply_mb: raise that, if the file is an mbox"
        yield Flaw(member.name, place, why, Reason.TOO_LARGE)
    elif text and not text.isspace():
        try:
            check_size(text)
        except Unreadable as error:
            yield Flaw(member.name, place, str(error), error.reason)
            return
        envelope = _ENVELOPE.match(message.envelope)
        if envelope and b">From " in text and not _NUMBERED.match(message.envelope):
            text = _ESCAPED.sub(rb"\1", text)
        if envelope and envelope["date"]:  # A last resort for a message without a date.
            text = b"Envelope: %b\n%b" % (envelope["date"].strip(), text)
        yield Item(text, member.name, place, len(text))


def _is_cut_off(text: bytearray) -> bool:
    head, blank, body = text.replace(b"\r\n", b"\n").partition(b"\n\n")
    if promised := re.search(rb"^Lines: (\d{1,9})$", head, re.MULTILINE | re.IGNORECASE):
        lines = body.count(b"\n") + (bool(body) and not body.endswith(b"\n"))
        return not text.endswith(b"\n\n") and lines < int(promised[1])
    return not blank or not text.endswith(b"\n")
