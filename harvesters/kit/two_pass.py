"""The two passes, with their batches, checkpoints and count of what could not be read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar

from harvesters.kit.estimates import estimate_by_reading
from harvesters.kit.input_files import DAMAGE, Member, members, walk
from harvesters.kit.spans import Spans
from slicecore.adapter import Checkpoint, Context, Estimate, Output
from slicecore.records import Gap, Reason
from slicecore.settings import SourceSettings
from slicecore.state import State
from slicecore.window import Selection

T = TypeVar("T")
_BATCH_ITEMS = 1000
_BATCH_BYTES = 4 << 20


@dataclass(slots=True)
class Item(Generic[T]):
    value: T
    file: str
    place: str
    size: int = 0

    def flaw(self, why: str, reason: str = Reason.BAD_INPUT) -> "Flaw":
        return Flaw(self.file, self.place, why, reason)


@dataclass(slots=True)
class Flaw:
    """Something that could not be read. `place` is such as "line 12"."""

    file: str
    place: str
    why: str
    reason: str = Reason.BAD_INPUT
    size: int = 0

    def counted(self, state: State) -> Gap:
        """A file has one gap for each reason, which counts the flaws and quotes the first."""
        key = f"flaws:{self.reason}:{self.file}"
        count, first = state.get(key, (0, f"{self.place}: {self.why}"))
        state.set(key, [count + 1, first])
        detail = f"{count + 1:,} places, the first at {first}" if count else first
        return Gap(self.reason, self.file, detail, retry=False)


def batches(
    items: Iterable[T], size_of: Callable[[T], int] = lambda _: 0, most: int = _BATCH_ITEMS
) -> Iterator[list[T]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) >= most or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class FileRoute(ABC, Generic[T]):
    """One task over all of a source's files. What the first pass learns goes into the state."""

    def __init__(self, settings: SourceSettings, selection: Selection, ctx: Context) -> None:
        self.files = settings.files
        self.most_bytes = int(settings.max_reply_mb * 2**20)
        self.selection = selection
        self.ctx = ctx
        self.state = ctx.state
        self.spans = Spans(ctx.state, selection)
        self.bytes_into_file = 0
        self._total = sum(path.stat().st_size for path in walk(self.files))

    @abstractmethod
    def split(self, member: Member) -> Iterator[Item[T] | Flaw]: ...

    @abstractmethod
    def survey(self, items: list[Item[T]]) -> Iterable[Output | Flaw]:
        """The first pass."""

    @abstractmethod
    def settle(self) -> Iterable[Output]:
        """Between the passes. It may yield checkpoints, but starts again when resumed."""

    @abstractmethod
    def store(self, items: list[Item[T]]) -> Iterable[Output | Flaw]:
        """The second pass."""

    def finish(self) -> Iterable[Output]:
        return ()

    def run(self) -> Iterator[Output]:
        step, *place = self.ctx.checkpoint or ("survey", 0, 0)
        if step == "survey":
            yield from self._read_through("survey", *place)
        if step != "store":
            settling, place = Checkpoint(["settle"], self._total, 2 * self._total), [0, 0]
            yield settling
            yield from (settling if isinstance(out, Checkpoint) else out for out in self.settle())
        yield from self._read_through("store", *place)
        yield from self.finish()

    def estimate(self) -> Estimate:
        return estimate_by_reading(self._total, self.selection, self.run())

    def items(self, path: Path) -> Iterator[Item[T] | Flaw]:
        name, place = str(path), "its start"
        try:
            for member in members(path):
                name, place = member.name, "its start"
                for item in self.split(member):
                    self.bytes_into_file, place = member.raw.tell(), f"the end of {item.place}"
                    yield item
        except DAMAGE as error:
            why = f"the file is cut off or damaged ({error}). Get a whole copy, and run again"
            yield Flaw(name, place, why)

    def _read_through(self, step: str, first_file: int, skipped: int) -> Iterator[Output]:
        handle = self.survey if step == "survey" else self.store
        for batch in batches(self._numbered(first_file, skipped), lambda entry: entry[0].size):
            read = [entry[0] for entry in batch]
            flaws = [item for item in read if isinstance(item, Flaw) and step == "survey"]
            for output in [*flaws, *handle([item for item in read if isinstance(item, Item)])]:
                yield output.counted(self.state) if isinstance(output, Flaw) else output
            _, file, count, done = batch[-1]
            earlier = 0 if step == "survey" else self._total
            yield Checkpoint([step, file, count], earlier + done, 2 * self._total)

    def _numbered(self, first_file: int, skipped: int) -> Iterator[tuple[Any, int, int, int]]:
        """Each item with its file's number, its own, and the bytes read so far."""
        before = 0
        for file, path in enumerate(walk(self.files)):
            if file >= first_file:
                self.bytes_into_file = 0
                numbered = enumerate(self.items(path), 1)
                for count, item in islice(numbered, skipped if file == first_file else 0, None):
                    yield item, file, count, before + self.bytes_into_file
            before += path.stat().st_size
