"""A crawl's counts, over all its runs."""

from dataclasses import dataclass, field
from typing import Self

from slicecore.state import State

FINDS = "find:"
NAME_OF_A_FIND = {"threads": "new thread page", "forums": "new forum", "topic": "kept page"}
_MOST_POINTS = 200


@dataclass
class CrawlStats:
    """A crawl's statistics.

    `charged` counts the requests made or reserved. `correction` is the expected number of
    wanted pages, less `finds`. `curve` has pairs of requests and true finds so far.
    `passed_over` counts, by reason, the links that could not be read and are no gaps.
    """

    charged: int = 0
    requests: int = 0
    rounds: int = 0
    visits: int = 0
    finds: int = 0
    correction: float = 0.0
    learnt_at: int = 0
    too_deep: int = 0
    passed_over: dict[str, int] = field(default_factory=dict)
    curve: list[tuple[int, int]] = field(default_factory=list)
    spacing: int = 1

    @classmethod
    def of(cls, state: State) -> Self:
        return state.load("tally", cls) or cls()

    def save(self, state: State) -> None:
        state.save("tally", self)

    @property
    def true_finds(self) -> int:
        """The number of finds, which for a topic is an estimate."""
        return round(self.finds + self.correction)

    def points(self) -> list[tuple[int, int]]:
        return list(dict.fromkeys([*self.curve, (self.requests, self.true_finds)]))

    def add_point(self) -> None:
        if self.requests >= (self.curve[-1][0] if self.curve else 0) + self.spacing:
            self.curve.append((self.requests, self.true_finds))
        if len(self.curve) > _MOST_POINTS:
            self.curve, self.spacing = self.curve[::2], 2 * self.requests // _MOST_POINTS
