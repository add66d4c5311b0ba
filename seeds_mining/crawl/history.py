"""The latest visits of a crawl, from which the strategies learn."""

from dataclasses import dataclass, field

from seeds_mining.crawl.frontier import CrawlLink, digest
from seeds_mining.crawl.goal import Visit
from slicecore import codec
from slicecore.state import State

FAR = 3
DISCOUNT = 0.5
_KEPT = 3000
_MOST_TARGETS = 150


@dataclass
class Lesson:
    """One visit. `steps` is its distance from a find: 0 if it was one, and `FAR` at most."""

    number: int
    link: CrawlLink
    steps: int
    worth: float
    targets: list[str] = field(default_factory=list)


class History:
    """Keeps a fixed number of visits, so that learning takes the same memory in any crawl."""

    def __init__(self, state: State) -> None:
        self._state = state

    def add(self, number: int, link: CrawlLink, visit: Visit, with_targets: bool) -> None:
        steps = _steps_from_find(visit)
        worth = reward(steps) if visit.worth is None else visit.worth
        lesson = Lesson(number, link, steps, worth)
        if with_targets:
            lesson.targets = [digest(each.key) for each in visit.links[:_MOST_TARGETS]]
        self._state.save(_key(number), lesson)
        self._credit(link.parent, steps + 1)

    def lessons(self) -> list[Lesson]:
        return [codec.decode(saved, Lesson) for _, saved in self._state.scan("lesson:")]

    def _credit(self, number: int | None, steps: int) -> None:
        """Lower the distance of the visits that led here, as they were nearer to a find."""
        while number is not None and steps < FAR:
            lesson = self._state.load(_key(number), Lesson)
            if not lesson or lesson.number != number or lesson.steps <= steps:
                return
            lesson.steps = steps
            self._state.save(_key(number), lesson)
            number, steps = lesson.link.parent, steps + 1


def reward(steps: int) -> float:
    """Return what a link is worth if it lies this many steps from a find."""
    return float(DISCOUNT**steps) if steps < FAR else 0.0


def _steps_from_find(visit: Visit) -> int:
    if visit.find:
        return 0
    return 1 if visit.leads_on else FAR


def _key(number: int) -> str:
    return f"lesson:{number % _KEPT}"
