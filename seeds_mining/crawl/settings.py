"""What a crawl is asked to do."""

import math
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from seeds_mining.miner import MinerSettings
from slicecore.settings import Choice, WebAddress, ZoneName

CRAWL = "crawl"
_ONLY_FOR = {"patterns": "threads", "forward": "forums"}
_DEPTH_FIRST_LIMIT = 10


class CrawlSettings(MinerSettings):
    """`examples` is a digest of the example texts, so that other texts start another crawl."""

    urls: list[WebAddress] = Field(min_length=1)
    goal: Choice[Literal["threads", "forums", "topic"]]
    strategy: Choice[
        Literal[
            "breadth",
            "depth",
            "best",
            "learned",
            "patterns",
            "pagerank",
            "topic-pagerank",
            "forward",
        ]
    ]
    budget: int = Field(ge=1)
    max_depth: int | None = Field(default=None, ge=0)
    engine: Choice[str] = ""
    timezone: ZoneName | None = None
    examples: str = ""
    blocks: Choice[Literal["none", "density", "visual"]] = "none"
    same_site: bool = False
    # A round waits for its slowest host, and a page is never this large.
    timeout: float = Field(default=20.0, gt=0, le=86400)
    max_reply_mb: float = Field(default=5.0, gt=0, allow_inf_nan=False)

    @field_validator("strategy")
    @classmethod
    def _fits_the_goal(cls, strategy: str, info: ValidationInfo) -> str:
        if _ONLY_FOR.get(strategy) not in (None, info.data.get("goal")):
            raise ValueError(f"{strategy} goes with --goal {_ONLY_FOR[strategy]}")
        return strategy

    @property
    def depth_limit(self) -> int | None:
        is_implied = self.max_depth is None and self.strategy == "depth"
        return _DEPTH_FIRST_LIMIT if is_implied else self.max_depth

    def stored(self) -> dict[str, Any]:
        """Leave out the budget, so that a larger one continues the same crawl."""
        return {key: value for key, value in super().stored().items() if key != "budget"}

    def narrowed_from(self, old: dict[str, Any]) -> str | None:
        if self.max_depth is not None and self.max_depth < old.get("max_depth", math.inf):
            return f"max_depth was {old.get('max_depth', 'not set')}"
        if self.same_site and not old.get("same_site"):
            return "same_site was not set"
        return super().narrowed_from(old)
