"""Tells the tasks and state of a source's updates apart from those of its first run.

A task that left a gap is retried with the state and the starting point of its own run, however
many updates have come since.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from slicecore.adapter import Task
from slicecore.window import from_epoch

UPDATE_MARK = "@since "
_PREFIX = re.compile(UPDATE_MARK + r"([\d.]+) ")


@dataclass(frozen=True)
class Run:
    """An update that reads on from the Unix time `read_from`, or with None a full reading."""

    read_from: float | None = None

    @classmethod
    def of(cls, stored_key: str) -> Self:
        found = _PREFIX.match(stored_key)
        return cls(float(found[1]) if found else None)

    @property
    def since(self) -> datetime | None:
        return None if self.read_from is None else from_epoch(self.read_from)

    @property
    def prefix(self) -> str:
        """What the run's keys of tasks and state begin with."""
        return "" if self.read_from is None else f"{UPDATE_MARK}{self.read_from:.6f} "

    def stored(self, task: Task) -> Task:
        return replace(task, key=self.prefix + task.key) if self.prefix else task

    def as_yielded(self, task: Task) -> Task:
        return replace(task, key=task.key.removeprefix(self.prefix)) if self.prefix else task
