"""Saved responses of a JSON API: in files of their own, one to a line, or in a WARC."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from harvesters.kit.input_files import DAMAGE, InputFile
from harvesters.kit.two_pass import Located, ParseError, TwoPassReader
from slicecore.adapter import Checkpoint, Context, Output
from slicecore.archives.capture import Tally
from slicecore.archives.files import HOLD_PAGES, format_of, records
from slicecore.http.messages import Response, decode
from slicecore.limits import TooLarge, admit_json
from slicecore.records import Post, Reason
from slicecore.settings import SourceSettings
from slicecore.window import Selection

T = TypeVar("T")
# What reading a value of the wrong shape raises.
WRONG_SHAPE = (KeyError, TypeError, ValueError, AttributeError, OverflowError, OSError)
_CALLBACK = re.compile(r"\s*(?:/\*\*/\s*)?[\w.$]{1,200}\(")


@dataclass(slots=True)
class Saved:
    """`url` is the one that was asked for, or else the file's name."""

    data: Any
    url: str
    capture: Response | None = None


def parse_json(body: bytes) -> Any:
    """Parse JSON or JSONP. The callback around the latter is cut off, and never run."""
    admit_json(body)
    text = decode(body, "utf-8")
    if call := _CALLBACK.match(text):
        text = text[call.end() : text.rfind(")")]
    return json.loads(text, parse_float=_number, parse_constant=lambda _: None)


def _number(text: str) -> float:
    """Return whole numbers as ints, since an id that went through a data frame reads 12.0."""
    return int(number) if (number := float(text)).is_integer() else number


class SavedResponseReader(TwoPassReader[T]):
    """Reads saved API responses. `layouts` names the known ones, for error messages."""

    layouts: str
    wanted_urls: re.Pattern[str]

    def __init__(self, settings: SourceSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._cited: dict[str, Response] = {}

    @abstractmethod
    def entries(self, saved: Saved) -> Iterator[T]:
        """Yield a response's entries. Raise one of `WRONG_SHAPE` if its layout is unknown."""

    def items(self, path: Path) -> Iterator[Located[T] | ParseError]:
        return self._archived(path) if holds_captures(path) else super().items(path)

    def split(self, member: InputFile) -> Iterator[Located[T] | ParseError]:
        lines = iter(partial(member.stream.readline, self.most_bytes + 1), b"")
        start = list(islice(lines, 2))
        is_list = b"".join(start[:1]).strip().endswith(b"[")
        if not is_list and any(re.fullmatch(rb"\{.*\}\s*", line) for line in start):
            for number, line in enumerate(chain(start, lines), 1):
                if line.strip():
                    yield from self._read(Located(line, member.name, f"line {number}"), member.name)
        else:
            body = b"".join(start) + member.stream.read(self.most_bytes)
            yield from self._read(Located(body, member.name, "line 1"), member.name)

    def run(self) -> Iterator[Output]:
        for output in super().run():
            # Handed over last, or the runner would cite one for a post from a plain file.
            if isinstance(output, Checkpoint):
                self.ctx.http.replies += self._cited.values()
                self._cited.clear()
            yield output

    def cite(self, post: Post, capture: Response | None) -> Post:
        """Point a post at its record in the user's WARC."""
        if capture:
            post.cite(capture)
            self._cited[capture.id] = capture
        return post

    def _archived(self, path: Path) -> Iterator[Located[T] | ParseError]:
        tally, name, offset, damaged = Tally(), str(path), 0, 0
        for record in chain(records(path, tally, most_bytes=self.most_bytes), [None]):
            if tally.damaged > damaged:
                damaged = tally.damaged
                yield ParseError(
                    name, f"the record after byte {offset}", "it is cut off or damaged"
                )
            if record is None:
                return
            offset, self.bytes_into_file = record.place.offset, tally.bytes_done
            is_response = record.kind in ("response", "resource") and record.status == 200
            if is_response and self.wanted_urls.search(record.url):
                response = record.response(self.most_bytes + 1)
                body, response.body, response.saved_in = response.body, b"", (name, offset)
                yield from self._read(Located(body, name, f"byte {offset}"), record.url, response)

    def _read(
        self, raw: Located[bytes], url: str, capture: Response | None = None
    ) -> Iterator[Located[T] | ParseError]:
        if len(raw.value) > self.most_bytes:
            yield raw.flaw(
                "a reply is larger than max_reply_mb: raise that setting", Reason.TOO_LARGE
            )
            return
        try:
            data = parse_json(raw.value)
        except TooLarge as error:
            yield raw.flaw(str(error), Reason.TOO_LARGE)
            return
        except (ValueError, RecursionError) as error:
            yield raw.flaw(f"cut off, or no JSON ({error}). Known layouts: {self.layouts}")
            return
        size = len(raw.value)
        for each in data if isinstance(data, list) else [data]:
            try:
                for entry in self.entries(Saved(each, url, capture)):
                    yield Located(entry, raw.file, raw.place, size)
                    size = 0
            except WRONG_SHAPE as error:
                yield raw.flaw(f"unknown layout ({error!r:.80}). Known layouts: {self.layouts}")


def holds_captures(path: Path) -> bool:
    """Return whether a file is a web archive. Damage is reported when it is read as plain."""
    try:
        return path.suffix != ".json" and format_of(path) in HOLD_PAGES
    except DAMAGE:
        return False
