"""`threadslice.inspect`, and the details of a reading that the command prints."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from indexwalk.engine import Document
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import Profile, load_profile, profile_names
from indexwalk.page import Page
from indexwalk.reader import BoardReader
from slicecore.errors import UsageError
from slicecore.http.messages import decode
from slicecore.records import Reason

if TYPE_CHECKING:
    from harvesters.forum.settings import ForumSettings

_NO_ADDRESS = "https://unknown.invalid/"


class RuleUse(NamedTuple):
    """`rule` is None for an entry that was looked for, and found nothing."""

    entry: str
    rule: str | None
    matches: int
    is_overridden: bool


@dataclass
class Inspection:
    page: Page
    text: str
    reader: BoardReader

    def profile_name(self) -> str | None:
        """Return the profile that read the page, or else the one that came nearest."""
        if self.reader.engine_name in profile_names():
            return self.reader.engine_name
        only = self.reader.only
        names = [name for name in profile_names() if name.startswith(only)]
        likeness = {name: load_profile(name).likeness(self.text) for name in names}
        nearest = max(likeness, key=lambda name: likeness[name], default=None)
        return nearest if nearest and (only or likeness[nearest] > 1) else None

    def rule_uses(self) -> list[RuleUse]:
        """Return how often each rule matched, by reading the page again with a new profile."""
        name, overrides = self.profile_name(), self.reader.overrides
        if name is None or self.page.problem == Reason.TOO_LARGE:
            return []
        profile = Profile(name, overrides)
        ProfileEngine(profile).read(Document(self.text, self.page.url))
        uses = []
        for entry, rules in profile.used_rules():
            section, _, key = entry.partition(".")
            is_own = key in overrides.get(section, ())
            hits = [RuleUse(entry, r.source, r.matches, is_own) for r in rules.rules if r.matches]
            uses += hits or [RuleUse(entry, None, 0, is_own)]
        return uses


def inspect(content: bytes | str, url: str | None = None, encoding: str | None = None) -> Page:
    """Return what a page is and holds, offline. `encoding` stands for the HTTP header's."""
    text = content if isinstance(content, str) else decode(content, encoding)
    return BoardReader().read(text, url or "")


def board_settings(
    config: str | None = None, source: str | None = None, engine: str | None = None
) -> "ForumSettings":
    """Return the settings of a config's forum source, or the defaults, with `engine` applied."""
    from harvesters.forum.settings import ForumSettings
    from threadslice.config.job import load_job

    targets = [] if config or source else [_NO_ADDRESS]
    job = load_job(targets, config, [source] if source else [], all_dates=True, engine=engine)
    forums = [settings for settings in job.sources if isinstance(settings, ForumSettings)]
    if not forums:
        raise UsageError("inspect reads a board's pages: name a source of type forum with --source")
    if len(forums) > 1:
        names = ", ".join(forum.name for forum in forums[:10])
        raise UsageError(f"the config has several boards: choose one with --source ({names})")
    return forums[0]


def inspect_location(
    location: str, settings: "ForumSettings", url: str | None = None, encoding: str | None = None
) -> Inspection:
    """Read a file, or fetch a page, as a harvest with these settings would."""
    from w3lib.encoding import resolve_encoding

    if encoding and not resolve_encoding(encoding):
        raise UsageError(f"--encoding: {encoding!r} is unknown. Use one such as windows-1251.")
    url = url and _address(url)
    reader, encoding = settings.new_reader(), encoding or settings.encoding
    if location.lower().startswith(("http://", "https://")):
        return _fetched(location, settings, reader, url, encoding)
    text = decode(_file(Path(location), settings.max_reply_mb), encoding)
    return Inspection(reader.read(text, url or ""), text, reader)


def _fetched(
    location: str,
    settings: "ForumSettings",
    reader: BoardReader,
    url: str | None,
    encoding: str | None,
) -> Inspection:
    from slicecore.http.client import Client

    address = _address(location)
    # As the source's own address, it may be a private one: the user asked for it by name.
    response = Client(settings.model_copy(update={"url": address, "retries": 1})).get(address)
    text = response.text(encoding)
    page = reader.read(text, url or response.url, response.header_time("Date"))
    if page.problem is None:
        response.expect_ok()
    return Inspection(page, text, reader)


def _address(typed: str) -> str:
    from pydantic import TypeAdapter, ValidationError

    from slicecore.settings import WebAddress

    try:
        return TypeAdapter(WebAddress).validate_python(typed)
    except ValidationError:
        raise UsageError(
            "That address cannot be used. Give one such as "
            "https://forum.example/viewtopic.php?t=7, without a login."
        ) from None


def _file(path: Path, most_mb: float) -> bytes:
    most = int(most_mb * 2**20)
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Name a saved page, or a URL.") from None
    if len(content) > most:
        raise UsageError(
            f"{path}: the file is too large, since a page may have {most_mb:g} MB. Set "
            "max_reply_mb in a config."
        )
    return content
