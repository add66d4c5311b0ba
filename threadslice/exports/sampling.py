"""Draws a random sample of posts or threads, the same for one seed on every machine."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from hashlib import blake2b
from typing import Any, NamedTuple

from slicecore.errors import UsageError

STRATA = ("source", "forum", "month")
_RANKS = 2**64
# A source, a forum's id and a month. Each is empty where the sample does not tell them apart.
Stratum = tuple[str, str, str]


class Unit(NamedTuple):
    """A post or a thread that can be drawn."""

    source: str
    id: str
    forum_id: str | None
    moment: datetime | None


@dataclass(frozen=True)
class SampleRequest:
    """`size` is a number of units if it is an int, and a share of them if a float."""

    size: int | float
    seed: int = 0
    stratify: tuple[str, ...] = ()
    evenly: bool = False

    def rank(self, *names: str) -> int:
        """Hash a unit to its place in the draw, so that a larger sample holds a smaller one."""
        key = "\0".join([str(self.seed), *names])
        return int.from_bytes(blake2b(key.encode(), digest_size=8).digest())

    def stratum(self, unit: Unit) -> Stratum:
        by_forum = "forum" in self.stratify
        source = unit.source if by_forum or "source" in self.stratify else ""
        month = f"{unit.moment:%Y-%m}" if unit.moment and "month" in self.stratify else ""
        return source, (unit.forum_id or "") if by_forum else "", month

    def to_dict(self) -> dict[str, Any]:
        described: dict[str, Any] = {"sample": self.size, "seed": self.seed}
        if self.stratify:
            allocation = "even" if self.evenly else "proportional"
            described |= {"stratify": list(self.stratify), "allocation": allocation}
        return described


class Draw:
    """The units of lowest rank in each stratum. `units` lists the population, and is read twice.

    Unless `is_exact`, a share takes each unit by its own rank alone. The size is then only about
    right, but a unit stays in the sample when the snapshot grows.
    """

    def __init__(
        self, sample: SampleRequest, units: Callable[[], Iterable[Unit]], is_exact: bool
    ) -> None:
        self._sample = sample
        self._population = Counter(map(sample.stratum, units()))
        self._drawn: Counter[Stratum] = Counter()
        if is_exact or isinstance(sample.size, int):
            self._limits = self._highest_ranks(units(), self._quotas())
        else:
            self._limits = dict.fromkeys(self._population, int(sample.size * _RANKS))

    def takes(self, unit: Unit) -> bool:
        """Return whether a unit is in the sample, and count it for `strata` if it is."""
        stratum = self._sample.stratum(unit)
        is_drawn = self._sample.rank(unit.source, unit.id) <= self._limits.get(stratum, -1)
        self._drawn[stratum] += is_drawn
        return is_drawn

    def strata(self) -> list[dict[str, Any]]:
        """Describe each stratum, so that a reader can weight the sample."""
        return [
            {
                name: value
                for name, value in zip(("source", "forum_id", "month"), stratum, strict=True)
                if value
            }
            | {"population": size, "drawn": self._drawn[stratum]}
            for stratum, size in sorted(self._population.items())
        ]

    def _quotas(self) -> dict[Stratum, int]:
        size, total = self._sample.size, self._population.total()
        wanted = min(size if isinstance(size, int) else max(round(size * total), 1), total)
        # The seed, and not the alphabet, decides which strata get the units that are left over.
        shuffled = sorted(self._population, key=lambda stratum: self._sample.rank(*stratum))
        sizes = {stratum: self._population[stratum] for stratum in shuffled}
        return _even(sizes, wanted) if self._sample.evenly else _proportional(sizes, wanted)

    def _highest_ranks(
        self, units: Iterable[Unit], quotas: dict[Stratum, int]
    ) -> dict[Stratum, int]:
        # Ranks are negated, so that a heap's top is the highest rank kept.
        lowest: dict[Stratum, list[int]] = defaultdict(list)
        for unit in units:
            stratum = self._sample.stratum(unit)
            heap = lowest[stratum]
            add = heapq.heappush if len(heap) < quotas.get(stratum, 0) else heapq.heappushpop
            add(heap, -self._sample.rank(unit.source, unit.id))
        return {stratum: -heap[0] for stratum, heap in lowest.items() if heap}


def _proportional(sizes: dict[Stratum, int], wanted: int) -> dict[Stratum, int]:
    """Share out the sample by the method of largest remainders."""
    total = sum(sizes.values())
    quotas = {stratum: wanted * size // total for stratum, size in sizes.items()}
    by_remainder = sorted(sizes, key=lambda stratum: -(wanted * sizes[stratum] % total))
    for stratum in by_remainder[: wanted - sum(quotas.values())]:
        quotas[stratum] += 1
    return quotas


def _even(sizes: dict[Stratum, int], wanted: int) -> dict[Stratum, int]:
    """Give each stratum the same. One that is too small is taken whole, and the rest make it up."""
    quotas: dict[Stratum, int] = {}
    for stratum in sorted(sizes, key=sizes.__getitem__):
        if sizes[stratum] > wanted // (len(sizes) - len(quotas)):
            break
        quotas[stratum] = sizes[stratum]
        wanted -= sizes[stratum]
    larger = {stratum: 1 for stratum in sizes if stratum not in quotas}
    return quotas | _proportional(larger, wanted)


def checked_sample(
    size: int | str | None, seed: int, stratify: Iterable[str], evenly: bool
) -> SampleRequest | None:
    """Return the sample that a user asked for. Raise `UsageError` if it is malformed."""
    names = {name.lower() for typed in stratify for name in re.findall(r"[^\s,;]+", typed)}
    if unknown := sorted(names.difference(STRATA)):
        raise UsageError(f"--stratify: cannot draw by {unknown[0]!r}: use {', '.join(STRATA)}")
    if evenly and not names:
        raise UsageError("--evenly does nothing alone: add --stratify")
    if size is None:
        if names:
            raise UsageError("--stratify does nothing alone: add --sample")
        return None
    return SampleRequest(_size(size), seed, tuple(name for name in STRATA if name in names), evenly)


def _size(size: int | str) -> int | float:
    text = str(size).replace(" ", "")
    if re.fullmatch(r"[1-9]\d{0,17}|[1-9]\d{0,2}(,\d{3})+", text):
        return int(text.replace(",", ""))
    if re.fullmatch(r"\d*\.?\d+%", text) and 0 < float(text[:-1]) <= 100:
        return float(text[:-1]) / 100
    raise UsageError(
        f"--sample: {size!r} is not a size: give a number such as 500, or a share such as 10%"
    )
