"""Runs a source's passes over its files as one task, which can stop and resume anywhere."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from harvesters.kit.estimates import estimate_by_reading
from slicecore.adapter import Checkpoint, Context, Estimate, Output, TaskArgs
from slicecore.files import walk
from slicecore.settings import SourceSettings
from slicecore.window import Selection

S = TypeVar("S", bound=SourceSettings)


@dataclass
class ReadFiles(TaskArgs):
    """The one task of a source that reads files."""

    kind = "files"


@dataclass(frozen=True)
class Pass:
    """One step of reading. Checkpoints store its `name`, and `size` is the bytes that it reads.

    The value of each checkpoint that `run` yields is a list: the arguments with which `run` goes
    on from there. Called without any, it starts from the top.
    """

    name: str
    run: Callable[..., Iterable[Output]]
    size: int = 0


class DumpReader(ABC, Generic[S]):
    """Reads files in several passes. Each leaves in the state what the later ones need."""

    def __init__(self, settings: S, selection: Selection, ctx: Context) -> None:
        self.settings = settings
        self.selection = selection
        self.ctx = ctx
        self.state = ctx.state
        self.total_bytes = sum(path.stat().st_size for path in walk(settings.files))

    @abstractmethod
    def passes(self) -> list[Pass]:
        """Return the passes in order. The same files and settings must give the same list."""

    def run(self) -> Iterator[Output]:
        passes = self.passes()
        resumed_name, *position = self.ctx.checkpoint or [passes[0].name]
        first = [each.name for each in passes].index(resumed_name)
        total = sum(each.size for each in passes)
        done = sum(each.size for each in passes[:first])
        for current in passes[first:]:
            for output in current.run(*position):
                if isinstance(output, Checkpoint):
                    progress = done + (output.done or 0)
                    yield Checkpoint([current.name, *output.value], progress, total)
                else:
                    yield output
            position = []
            done += current.size

    def estimate(self) -> Estimate:
        return estimate_by_reading(self.total_bytes, self.selection, self.run())
