"""Reads files twice: first to learn each thread's dates, then to store the wanted posts."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

from harvesters.kit.input_files import DAMAGE, InputFile, members
from harvesters.kit.passes import DumpReader, Pass
from harvesters.kit.spans import Spans
from slicecore.adapter import Checkpoint, Context, Output
from slicecore.files import is_corruption, walk
from slicecore.records import Gap, Reason
from slicecore.settings import SourceSettings
from slicecore.state import State
from slicecore.window import Selection

T = TypeVar("T")
_BATCH_ITEMS = 1000
_BATCH_BYTES = 4 << 20


@dataclass(slots=True)
class Located(Generic[T]):
    """A value, with the file and the place in it (such as "line 12") that it was read from."""

    value: T
    file: str
    place: str
    size: int = 0

    def flaw(self, why: str, reason: str = Reason.BAD_INPUT) -> "ParseError":
        return ParseError(self.file, self.place, why, reason)


@dataclass(slots=True)
class ParseError:
    """Something that could not be read. `place` is such as "line 12"."""

    file: str
    place: str
    why: str
    reason: str = Reason.BAD_INPUT
    size: int = 0

    def counted(self, state: State) -> Gap:
        """Count this error, and return its file's gap, which quotes the first such error."""
        key = f"flaws:{self.reason}:{self.file}"
        count, first = state.get(key, (0, f"{self.place}: {self.why}"))
        state.set(key, [count + 1, first])
        detail = f"{count + 1:,} places, the first at {first}" if count else first
        return Gap(self.reason, self.file, detail, retry=False)


def batches(
    items: Iterable[T], size_of: Callable[[T], int] = lambda _: 0, most: int = _BATCH_ITEMS
) -> Iterator[list[T]]:
    """Group items into lists of at most `most` items and about 4 MB."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) >= most or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class TwoPassReader(DumpReader[SourceSettings], Generic[T]):
    """A reader for formats whose items, of type `T`, can come in any order and from any file."""

    def __init__(self, settings: SourceSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self.files = settings.files
        self.most_bytes = settings.max_reply_bytes
        self.spans = Spans(ctx.state, selection)
        self.bytes_into_file = 0

    @abstractmethod
    def split(self, member: InputFile) -> Iterator[Located[T] | ParseError]:
        """Yield the items of one file."""

    @abstractmethod
    def survey(self, items: list[Located[T]]) -> Iterable[Output | ParseError]:
        """Note a batch of the first pass in the state."""

    @abstractmethod
    def settle(self) -> Iterable[Output]:
        """Work between the passes. It may yield checkpoints, but starts again when resumed."""

    @abstractmethod
    def store(self, items: list[Located[T]]) -> Iterable[Output | ParseError]:
        """Yield the wanted records of a batch of the second pass."""

    def finish(self) -> Iterable[Output]:
        """Yield what can only be said once everything is stored."""
        return ()

    def passes(self) -> list[Pass]:
        return [
            Pass("survey", partial(self._read_pass, self._survey_batch), self.total_bytes),
            Pass("settle", self._settle),
            Pass("store", partial(self._read_pass, self._store_batch), self.total_bytes),
            Pass("finish", self._finish),
        ]

    def items(self, path: Path) -> Iterator[Located[T] | ParseError]:
        name, place = str(path), "its start"
        try:
            for member in members(path):
                name, place = member.name, "its start"
                for item in self.split(member):
                    self.bytes_into_file, place = member.raw.tell(), f"the end of {item.place}"
                    yield item
        except DAMAGE as error:
            why = f"the file is cut off or damaged ({error}). Get a whole copy, and run again"
            if is_corruption(error):
                self.state.set(f"corrupt:{name}", True)
                why = f"the file is damaged ({error}), so all of it is left out. Get a sound copy"
            yield ParseError(name, place, why)

    def _survey_batch(self, batch: list[Located[T] | ParseError]) -> Iterator[Output | ParseError]:
        yield from (item for item in batch if isinstance(item, ParseError))
        yield from self.survey([item for item in batch if isinstance(item, Located)])

    def _store_batch(self, batch: list[Located[T] | ParseError]) -> Iterable[Output | ParseError]:
        """The batch's errors were counted in the first pass."""
        corrupt = self.state.get_many({f"corrupt:{item.file}" for item in batch})
        items = (item for item in batch if isinstance(item, Located))
        return self.store([item for item in items if f"corrupt:{item.file}" not in corrupt])

    def _settle(self) -> Iterator[Output]:
        yield Checkpoint([])
        yield from _restarting(self.settle())

    def _finish(self) -> Iterator[Output]:
        return _restarting(self.finish())

    def _read_pass(
        self,
        handle: Callable[[list[Located[T] | ParseError]], Iterable[Output | ParseError]],
        first_file: int = 0,
        items_done: int = 0,
    ) -> Iterator[Output]:
        entries = self._items_from(first_file, items_done)
        for batch in batches(entries, lambda entry: entry[0].size):
            for output in list(handle([item for item, _ in batch])):
                yield output.counted(self.state) if isinstance(output, ParseError) else output
            _, checkpoint = batch[-1]
            yield checkpoint

    def _items_from(
        self, first_file: int, items_done: int
    ) -> Iterator[tuple[Located[T] | ParseError, Checkpoint]]:
        """Yield each item that is still to be read, with the checkpoint that follows it."""
        earlier_bytes = 0
        for file_number, path in enumerate(walk(self.files)):
            if file_number >= first_file:
                self.bytes_into_file = 0
                for count, item in islice(enumerate(self.items(path), 1), items_done, None):
                    done = earlier_bytes + self.bytes_into_file
                    yield item, Checkpoint([file_number, count], done)
                items_done = 0
            earlier_bytes += path.stat().st_size


def _restarting(outputs: Iterable[Output]) -> Iterator[Output]:
    """Make every checkpoint resume from the top of its pass."""
    for output in outputs:
        yield Checkpoint([]) if isinstance(output, Checkpoint) else output
