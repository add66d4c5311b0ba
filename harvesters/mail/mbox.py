"""Splits a stream into messages: an mbox of any flavour, an rnews batch, or a lone article."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise

from harvesters.kit.input_files import InputFile
from harvesters.kit.two_pass import Located, ParseError
from harvesters.mail.message import FIELD, split_head
from harvesters.mail.mime import Unreadable, check_size
from slicecore.records import Reason

# The Internet Archive's files leave "From " lines in bodies unescaped, so only a number splits.
_NUMBERED = re.compile(rb"From -?\d+\s*$")
_BATCHED = re.compile(rb"#! rnews \d+\s*$")
_ENVELOPE = re.compile(
    rb"From (?:\S*\s*$|.{0,200}?(?P<date>\w{3} \w{3} +\d\d? +\d\d?:\d\d.{0,40}))"
)
_NEVER = re.compile(rb"(?!)")
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)
_NO_BREAK_SPACE = re.compile(rb"\xc2?\xa0")
_BOM = b"\xef\xbb\xbf"
# Where files were joined, the first line of one can follow a BOM, or the other's unended line.
_JOINED = re.compile(
    rb"(?<![\s>])From \S+(?: at \S+)? +\w{3} \w{3} +\d\d? \d\d:\d\d:\d\d \d{4}\s*$"
)
CUT_OFF = "the file ends in the middle of a message. Get a whole copy, and run again"
_LONGEST_PIECE = 1 << 16


class _RawMessage:
    """The lines of a message so far. `envelope` is the separator line that opened it."""

    def __init__(self, line: int, envelope: bytes = b"") -> None:
        self.line = line
        self.envelope = envelope
        self.text = bytearray()


def messages_in(member: InputFile, most_bytes: int) -> Iterator[Located[bytes] | ParseError]:
    """Yield the raw messages of a file."""
    lines = iter(partial(member.stream.readline, _LONGEST_PIECE), b"")
    number, first = 1, next(lines, b"").removeprefix(_BOM)
    while first.isspace():
        number, first = number + 1, next(lines, b"")
    first = _plainly_spaced(first)
    if first.startswith(b"From ") and b"\r" in first.rstrip():
        yield ParseError(member.name, "line 1", "its lines end in CR alone: convert them to LF")
        return
    separator = _separator(first)
    message, at_line_start = _RawMessage(number), True
    for line, following in pairwise(chain([first], _unjoined(lines), [b""])):
        may_split = at_line_start and line.startswith((b"From ", b"#! "))
        if may_split and separator.match(line) and _opens_headers(following):
            yield from _finished(message, member, most_bytes)
            message = _RawMessage(number, line)
        elif len(message.text) <= most_bytes:
            message.text += line
        at_line_start = line.endswith(b"\n")
        number += at_line_start
    yield from _finished(message, member, most_bytes)
    if message.envelope and _is_cut_off(message.text):
        yield ParseError(member.name, f"line {number}", CUT_OFF)


def _unjoined(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Give a line of its own to each separator that lacks one."""
    for line in lines:
        if line.startswith(b"From"):
            line = _plainly_spaced(line)
        if line.find(b"From ", 1) > 0 and (joined := _JOINED.search(line, 1)):
            before = line[: joined.start()].removesuffix(_BOM)
            if not before.endswith((b'"', b"'")):
                yield before + b"\n"
                line = line[joined.start() :]
        yield line


def _plainly_spaced(line: bytes) -> bytes:
    """Give ordinary spaces to a separator that was copied from a web page. Keep any other line."""
    plain = _NO_BREAK_SPACE.sub(b" ", line)
    return plain if plain != line and _ENVELOPE.match(plain) else line


def _separator(first_line: bytes) -> re.Pattern[bytes]:
    """Return the pattern of the lines between messages. A lone article is never split."""
    for pattern in (_NUMBERED, _BATCHED, _ENVELOPE):
        if pattern.match(first_line):
            return pattern
    return _NEVER if FIELD.match(first_line) else _ENVELOPE


def _opens_headers(line: bytes) -> bool:
    return not line or line.startswith(b">From ") or bool(FIELD.match(line))


def _finished(
    message: _RawMessage, member: InputFile, most_bytes: int
) -> Iterator[Located[bytes] | ParseError]:
    place = f"line {message.line}"
    text = bytes(message.text)
    if len(text) > most_bytes:
        why = "a message is larger than max_reply_mb: raise that setting, if the file is an mbox"
        yield ParseError(member.name, place, why, Reason.TOO_LARGE)
        return
    if not text or text.isspace():
        return
    try:
        check_size(text)
    except Unreadable as error:
        yield ParseError(member.name, place, str(error), error.reason)
        return
    text = _unwrapped(text, message.envelope)
    yield Located(text, member.name, place, len(text))


def _unwrapped(text: bytes, envelope_line: bytes) -> bytes:
    """Undo the mbox's escaping, and keep its date as a header for messages that have no other."""
    envelope = _ENVELOPE.match(envelope_line)
    if not envelope:
        return text
    if b">From " in text and not _NUMBERED.match(envelope_line):
        text = _ESCAPED.sub(rb"\1", text)
    if envelope["date"]:
        text = b"Envelope: %b\n%b" % (envelope["date"].strip(), text)
    return text


def _is_cut_off(text: bytearray) -> bool:
    """Judge a file's last message by its Lines header, or else by how it ends."""
    head, blank, body = split_head(bytes(text).replace(b"\r\n", b"\n"))
    promised = re.search(rb"^Lines: (\d{1,9})$", head, re.MULTILINE | re.IGNORECASE)
    if not promised:
        return not blank or not text.endswith(b"\n")
    has_unended_line = bool(body) and not body.endswith(b"\n")
    lines = body.count(b"\n") + has_unended_line
    return not text.endswith(b"\n\n") and lines < int(promised[1])
