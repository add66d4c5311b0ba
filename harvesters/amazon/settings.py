"""An Amazon source is files, and never the live site."""

from typing import Any

from pydantic import model_validator

from harvesters.kit.input_files import FileSettings

_NO_LIVE_SITE = (
    "Amazon's review pages need a login, so the live site is not scraped. In a config file, give "
    "a source of type amazon with files: a research data set, or saved pages (see docs/dumps.md)"
)


class AmazonSettings(FileSettings):
    select_is_default: bool = False  # The config's loader sets this if nobody chose `select`.

    def stored(self) -> dict[str, Any]:
        kept = super().stored()
        kept.pop("select_is_default", None)
        return kept

    @model_validator(mode="before")
    @classmethod
    def _only_files(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not given.get("files") or given.keys() & {"url", "base_url"}:
            raise ValueError(_NO_LIVE_SITE)
        return given

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        raise ValueError(_NO_LIVE_SITE)
