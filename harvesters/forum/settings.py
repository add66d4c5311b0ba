"""The config keys of a forum source."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, TypeAdapter
from w3lib.encoding import resolve_encoding

from indexwalk.dates.reader import DateHabits
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import checked_overrides, load_profile, profile_names
from indexwalk.page import ForumLink
from indexwalk.reader import BoardReader, engine_names
from slicecore.records import Forum, Meta
from slicecore.settings import Choice, Many, SourceSettings, WebAddress, ZoneName
from slicecore.urls import without_session

# A forum and those above it.
Lineage = Sequence[Forum | ForumLink]


def _matching(names: list[str], lineage: Lineage) -> list[str]:
    """Return those of the config's names that are the id or name of one of these forums."""
    known = {word.casefold() for forum in lineage for word in (forum.id, forum.name or "")}
    return [name for name in names if name.casefold() in known]


def _known_engine(name: str) -> str:
    if name not in engine_names():
        raise ValueError(f"unknown engine {name!r}: use one of {', '.join(engine_names())}")
    return name


def _known_encoding(name: str) -> str:
    if not resolve_encoding(name):
        raise ValueError(f"unknown encoding {name!r}: use one such as utf-8 or windows-1251")
    return name


class ForumSettings(SourceSettings):
    url: Annotated[WebAddress, AfterValidator(without_session)]
    """A board's entry page, a forum or a thread."""
    via: Choice[Literal["live", "wayback", "auto"]] = "live"
    """Where to read the board, if there are no `files`."""
    sitemap: Choice[Literal["auto", "never"]] | WebAddress = Field(
        "auto", union_mode="left_to_right"
    )
    """Where to find threads if listings are closed: `auto`, `never` or a URL."""
    engine: Annotated[Choice[str], AfterValidator(_known_engine)] | None = None
    """A profile or its software, such as `phpbb`, or `generic`."""
    timezone: ZoneName | None = None
    """The zone of the displayed dates, such as `Europe/Berlin`."""
    language: Choice[str] | None = Field(None, pattern="^[a-z]{2,3}$")
    """A code such as `de`, if the pages name none or a wrong one."""
    date_order: Choice[Literal["dmy", "mdy", "ymd"]] | None = None
    """The order in dates, if the board gives no evidence."""
    date_format: str | None = None
    """A `strptime` format, for dates that are not recognised."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """Such as `windows-1251`, if the pages name none or a wrong one."""
    rules: Annotated[dict[str, Any], AfterValidator(checked_overrides)] = {}
    """Your own entries, which replace the profile's."""
    include_forums: Many[str] = []
    """The forums to read, by id or name, with their sub-forums."""
    exclude_forums: Many[str] = []
    """The forums to leave out."""

    identity = ("url",)
    scope = ("include_forums", "exclude_forums")

    def wants(self, forums: list[Forum], meta: Meta) -> bool:
        return self.includes(forums)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.include_forums or self.exclude_forums)

    def includes(self, lineage: Lineage) -> bool:
        """Return whether a forum is wanted. Including or excluding one covers its sub-forums."""
        if _matching(self.exclude_forums, lineage):
            return False
        return not self.include_forums or bool(self.included_names(lineage))

    def included_names(self, lineage: Lineage) -> list[str]:
        return _matching(self.include_forums, lineage)

    def excludes(self, forum: ForumLink) -> bool:
        return bool(_matching(self.exclude_forums, [forum]))

    @classmethod
    def from_target(cls, target: str) -> dict[str, Any]:
        url = without_session(TypeAdapter(WebAddress).validate_python(target)).partition("#")[0]
        return {"name": url.partition("://")[2].rstrip("/"), "url": url}

    def profile_engines(self) -> list[ProfileEngine]:
        """Return an engine for every built-in profile, with the user's `rules` applied."""
        return [ProfileEngine(load_profile(name, self.rules)) for name in profile_names()]

    def new_reader(self) -> BoardReader:
        habits = DateHabits(self.language, self.date_order, self.date_format, self.timezone)
        habits.zone_from = "config" if self.timezone else None
        return BoardReader(only=self.engine or "", overrides=self.rules, dates=habits)
