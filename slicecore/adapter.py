"""The contract between the runner and an adapter."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

from slicecore import codec
from slicecore.http.client import Client
from slicecore.records import Record
from slicecore.settings import SourceSettings
from slicecore.state import State
from slicecore.window import Selection

# The "host" of tasks that read files. They run one at a time, without delay.
LOCAL = "files"


class TaskArgs:
    """The base of dataclasses that each hold the arguments of one kind of task.

    A half-finished snapshot stores the kind and the fields, so renaming either needs a migration.
    """

    kind: ClassVar[str]


A = TypeVar("A", bound=TaskArgs)


@dataclass(slots=True)
class Task:
    """One unit of work. Within a source, a key is run once however often it is yielded.

    The key only tells tasks apart: `kind` and `args`, which must be JSON, say what to do.
    `host` is the one really contacted. Lower priorities go first.
    A task of phase 1 or more waits until the source has no other task in hand, and none of an
    earlier phase. `not_before` is a Unix time. So is the argument `unchanged_since`, if given:
    when a window is widened, it lets an earlier capture of any age stand in for a request.
    """

    key: str
    host: str
    args: dict[str, Any] = field(default_factory=dict)
    priority: int = 0
    phase: int = 0
    not_before: float = 0.0
    kind: str = ""

    @classmethod
    def of(
        cls,
        args: TaskArgs,
        key: str,
        host: str,
        *,
        priority: int = 0,
        phase: int = 0,
        not_before: float = 0.0,
    ) -> "Task":
        """Make a task with typed arguments."""
        return cls(key, host, codec.encode(args), priority, phase, not_before, args.kind)

    def args_as(self, *classes: type[A]) -> A:
        """Return the arguments as whichever of these classes has the task's kind."""
        for candidate in classes:
            if candidate.kind == self.kind:
                return codec.decode(self.args, candidate)
        raise ValueError(f"task {self.key!r} has the unexpected kind {self.kind!r}")


@dataclass(slots=True)
class Checkpoint:
    """Commits what a long task has yielded. Resumed, the task finds `value` in its context.

    `done` and `total` are bytes, for the progress display.
    """

    value: Any
    done: int | None = None
    total: int | None = None


@dataclass(slots=True)
class Estimate:
    """What a harvest would take. None is unknown; `ranges` has (low, high) for sampled figures."""

    threads: int | None = None
    posts: int | None = None
    requests: int | None = None
    seconds: float | None = None
    bytes: int | None = None
    host: str | None = None
    ranges: dict[str, tuple[int, int]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Context:
    """What a task works with.

    `state` holds how far the source's run has come, and a refresh or a wider window resets it.
    `knowledge` holds what the source has taught us, such as a board's layout and time zone. It
    lasts until the source's settings change.

    In an update, `since` is when the last finished run began. `state` was reset, and only what is
    new or changed since then needs to be read. In any other run it is None.

    `next_tasks` returns up to so many of the source's tasks that are likely to run after this one.
    """

    http: Client
    state: State
    checkpoint: Any = None
    knowledge: State = field(default_factory=State)
    since: datetime | None = None
    next_tasks: Callable[[int], list[Task]] = lambda most: []

    @property
    def is_update(self) -> bool:
        return self.since is not None


Output = Record | Task | Checkpoint
PostAddresses = dict[str, str | None]  # By the posts' ids.
S = TypeVar("S", bound=SourceSettings)


class Adapter(ABC, Generic[S]):
    """Turns tasks into records and further tasks.

    It does not sleep, retry or write SQL, and keeps nothing in memory that a restart would miss.
    """

    Settings: ClassVar[type[SourceSettings]] = SourceSettings
    posts_per_lookup: ClassVar[int] = 10

    def __init__(self, settings: S, selection: Selection) -> None:
        self.settings = settings
        self.selection = selection

    @classmethod
    def expand(cls, settings: S, http: Client) -> list[S]:
        """The sources that one config entry stands for."""
        return [settings]

    @abstractmethod
    def first_tasks(self) -> Iterable[Task]: ...

    @abstractmethod
    def run(self, task: Task, ctx: Context) -> Iterator[Output]: ...

    def estimate(self, ctx: Context) -> Estimate:
        return Estimate()

    def standing_posts(self, posts: PostAddresses, ctx: Context) -> set[str]:
        """Return those of these missing posts that the site still has, in any thread.

        The others are marked deleted. A site where no post can change its thread need not ask.
        """
        return set()

    def close(self) -> None:
        """Let go of connections and temporary files when the run ends."""
