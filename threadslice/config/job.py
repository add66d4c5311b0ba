"""Turns a config file, targets and flags into a checked job, without writing anything."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TypedDict, TypeVar, Unpack

from pydantic import BeforeValidator, Field, ValidationError

from harvesters.kit.probes import PROBES
from slicecore.errors import UsageError
from slicecore.search import parse_search
from slicecore.settings import Choice, LocalPath, Many, NetworkSettings, Settings, SourceSettings
from slicecore.typed_dates import When, span_of
from slicecore.window import Select, Selection, Window
from storage.database import is_url
from threadslice.config.adapters import source_of_target
from threadslice.config.checker import WINDOW_KEYS, Checker
from threadslice.config.file import read_config

DEFAULT_CONFIG = "config.yaml"
DEFAULT_DB = "snapshot.db"
_FORUM_FLAGS = ("timezone", "engine", "via", "url")
_Start = Annotated[datetime, BeforeValidator(lambda value: span_of(value)[0])]
_End = Annotated[datetime, BeforeValidator(lambda value: span_of(value)[1])]


S = TypeVar("S", bound=SourceSettings)


class _WindowSettings(Settings):
    start: _Start | None = Field(None, alias="from")
    end: _End | None = Field(None, alias="to")


class _TopSettings(NetworkSettings):
    window: _WindowSettings = _WindowSettings.model_validate({})
    """The period, as `{from: DATE, to: DATE}`."""
    all_dates: bool = False
    """Have no window."""
    select: Choice[Select] = Select.STARTED
    """Which threads and posts belong to the window."""
    replies_until: _End | None = None
    """Leave out the replies after this day."""
    match: Many[str] = []
    """Keep the threads in which a post answers one of these searches."""
    db: str = DEFAULT_DB
    """A SQLite file, or a `postgresql://` URL."""
    warc: bool = True
    """Whether to keep captures."""
    warc_dir: LocalPath | None = None
    """Where captures go. The default is `NAME.warcs/` beside `NAME.db`."""
    sources: list[dict[str, Any]] = []
    """A list of the sources to harvest."""


class JobFlags(TypedDict, total=False):
    """The arguments that override a config. `start` and `end` are its window's ends."""

    start: When | None
    end: When | None
    select: str | None
    all_dates: bool | None
    replies_until: When | None
    match: str | Sequence[str]
    db: str | Path | None
    warc: bool | None
    warc_dir: str | Path | None
    contact: str | None
    delay: float | None
    concurrency: int | None
    allow_private: str | Sequence[str]
    timezone: str | None
    engine: str | None
    via: str | None
    url: str | None
    thorough: bool | None
    media: str | None
    max_file_mb: float | None
    max_media_gb: float | None


@dataclass(frozen=True)
class Job:
    """What to harvest. `entries` are the sources by name, with `${VARIABLES}` still in them."""

    selection: Selection
    sources: list[SourceSettings]
    entries: dict[str, dict[str, Any]]
    db: str
    warc: bool
    warc_dir: Path | None


def load_job(
    targets: Sequence[str | Path],
    config: str | Path | None = None,
    only: str | Sequence[str] = (),
    *,
    variables: Mapping[str, str] = os.environ,
    **given: Unpack[JobFlags],
) -> Job:
    """Return the job for the targets, or else for the config's sources that `only` names.

    Raise UsageError, naming the flag or key, if anything is wrong.
    """
    path = Path(config or DEFAULT_CONFIG) if config or not targets else None
    written = read_config(path) if path else {}
    flags = {key: value for key, value in given.items() if value not in (None, (), [])}
    checker = Checker(path, flags, variables)
    written_sources = written.pop("sources", [])
    top = checker.check(_TopSettings, _overridden(written, flags), "")
    selection = _selection(top, checker)
    listed = list(dict.fromkeys(targets)) or written_sources
    shared = _network_keys(written)
    named = _by_name(listed, checker, given.get("url"), Path() if targets else checker.folder)
    chosen = _chosen(named, only)
    if "url" in flags and (len(chosen) > 1 or not any(e.get("files") for e in chosen.values())):
        raise UsageError("--url is the address of a saved board: give it with one file or folder")
    entries = {name: shared | entry | _source_flags(entry, flags) for name, entry in chosen.items()}
    for entry in entries.values():
        if str(entry.get("type")).lower() == "amazon" and "select" not in top.model_fields_set:
            entry["select_is_default"] = True
    db = top.db if is_url(top.db) or "db" in flags else str(checker.folder / top.db)
    sources = list(map(checker.source, entries.values()))
    if not top.warc and any(source.media != "none" for source in sources):
        raise checker.error("media", "files are kept in the WARC files, so leave out --no-warc")
    return Job(selection, sources, entries, db, top.warc, top.warc_dir)


def _network_keys(written: dict[str, Any]) -> dict[str, Any]:
    """Return the top-level keys of a config that apply to every source, such as `proxy`."""
    return {key: written[key] for key in NetworkSettings.model_fields if key in written}


def network_settings(
    kind: type[S], config: str | Path | None, flags: dict[str, Any], name: str, source_type: str
) -> S:
    """Check the flags of a command that takes only the network keys of a config."""
    path = Path(config) if config else None
    shared = _network_keys(read_config(path)) if path else {}
    given = {key: value for key, value in flags.items() if value not in (None, (), [])}
    # A flag is no config, so a `${NAME}` in it is not replaced.
    checker = Checker(path, given)
    own = given | {"name": name, "type": source_type}
    return checker.validate(kind, checker.with_variables(shared, "") | own, "")


def source_settings(entry: dict[str, Any]) -> SourceSettings:
    """Check one source that comes from no file."""
    return Checker(None, {}).source(entry)


def checked_window(start: When | None, end: When | None) -> Window:
    flags = {key: value for key, value in (("start", start), ("end", end)) if value}
    checker = Checker(None, flags)
    return _selection(checker.check(_TopSettings, _overridden({}, flags), ""), checker).window


def _overridden(written: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Return the config's top-level keys with the flags applied."""
    not_top_level = (*WINDOW_KEYS, *_FORUM_FLAGS, "thorough")
    merged = written | {key: value for key, value in flags.items() if key not in not_top_level}
    edges = {key: flags[flag] for flag, key in WINDOW_KEYS.items() if flag in flags}
    window = merged.get("window", {})
    if edges and isinstance(window, dict):
        merged |= {"window": window | edges, "all_dates": flags.get("all_dates", False)}
    elif flags.get("all_dates"):
        merged.pop("window", None)
    if "db" in flags:
        merged["db"] = str(flags["db"])
    if "warc_dir" in flags:
        merged["warc_dir"] = Path(flags["warc_dir"]).expanduser().resolve()
    return merged


def _source_flags(entry: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    is_forum = str(entry.get("type", "forum")).lower() == "forum"
    keys = (*NetworkSettings.model_fields, "thorough", *(_FORUM_FLAGS if is_forum else ()))
    return {key: flags[key] for key in keys if key in flags}


def _selection(top: _TopSettings, checker: Checker) -> Selection:
    window = _window(top, checker)
    if top.replies_until and top.replies_until <= window.start:
        raise checker.error("replies_until", "it must come after the start of the window")
    terms = tuple(sorted(set(map(str.strip, top.match))))
    try:
        parse_search(*terms)
    except UsageError as error:
        raise checker.error("match", str(error)) from None
    return Selection(window, top.select, top.replies_until, terms)


def _window(top: _TopSettings, checker: Checker) -> Window:
    start, end = top.window.start, top.window.end
    if top.all_dates:
        if start or end:
            raise checker.error("all_dates", "give either this or a window, not both")
        return Window()
    if not start or not end:
        raise checker.error(
            "window", "give both --from and --to (in a config, window: {from, to}), or --all-dates"
        )
    if start >= end:
        raise checker.error("window", "it is reversed: from must come before to. Swap them.")
    return Window(start, end)


def source_of(target: str | Path, url: str | None = None, folder: Path = Path()) -> dict[str, Any]:
    """Return the config entry for a target that the user typed. A `Path` is never an address."""
    if isinstance(target, Path):
        target = str(target.expanduser().absolute())
    if Path(target).suffix.lower() in (".yaml", ".yml") and "://" not in target:
        raise UsageError(f"{target} looks like a config: pass it as --config {target}")
    try:
        if _is_path(target, folder):
            from threadslice.config.file_targets import source_of_path  # It loads many readers.

            return source_of_path((folder / Path(target).expanduser()).resolve(), url)
        return source_of_target(target.strip())
    except ValueError as error:
        raise UsageError(f"Target: {_first_message(error)}") from None


def _is_path(target: str, folder: Path) -> bool:
    """A folder named like a host, as wget makes one, is taken for the site unless `./` leads."""
    if "://" in target:
        return False
    if target.startswith(("./", "../", "/", "~", ".\\")) or target in (".", ".."):
        return True
    with suppress(OSError):
        is_like_host = "." in target.partition("/")[0]
        return (folder / target).is_file() or ((folder / target).is_dir() and not is_like_host)
    return False


def _by_name(
    listed: object, checker: Checker, url: str | None, folder: Path
) -> dict[str, dict[str, Any]]:
    """Return the entry of each source. One that is listed as text is a target."""
    example = "- {name: board, type: forum, url: 'https://forum.example/'}"
    if not listed or not isinstance(listed, list):
        raise checker.error("sources", f"list at least one, such as {example}")
    entries = {}
    for number, item in enumerate(listed, 1):
        entry = source_of(item, url, folder) if isinstance(item, str | Path) else item
        name = entry.get("name") if isinstance(entry, dict) else None
        if not isinstance(name, str):
            raise checker.error(f"sources, entry {number}: name", f"missing, as in {example}")
        if name in entries:
            raise checker.error("sources", f"two have the name {name!r}: rename one")
        entries[name] = _with_saved_pages_as_board(entry)
    return entries


def _with_saved_pages_as_board(entry: dict[str, Any]) -> dict[str, Any]:
    """The forum adapter reads the saved pages of sites such as Discourse's, which have no dumps."""
    probe = PROBES.get(str(entry.get("type")).lower())
    has_saved_pages = entry.get("files") and probe and probe.page_reader
    return entry | {"type": "forum"} if has_saved_pages else entry


def _chosen(entries: dict[str, Any], only: str | Sequence[str]) -> dict[str, Any]:
    wanted = {only} if isinstance(only, str) else set(only or entries)
    if unknown := wanted - entries.keys():
        names = ", ".join(entries)
        raise UsageError(f"--source: there is no {min(unknown)!r}. The sources are {names}.")
    return {name: entry for name, entry in entries.items() if name in wanted}


def _first_message(error: ValueError) -> str:
    if isinstance(error, ValidationError):
        return error.errors()[0]["msg"].removeprefix("Value error, ")
    return str(error)
