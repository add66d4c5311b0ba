"""One task's view of a board: where its pages come from, and what is known of it."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from harvesters.forum.archived.archive import Archive, Found
from harvesters.forum.archived.catalogue import HeldPage
from harvesters.forum.archived.evidence import Evidence
from harvesters.forum.settings import ForumSettings
from indexwalk.engine import ListingOptions
from indexwalk.extract.engine import path_id
from indexwalk.generic.surroundings import ARCHIVE_ERROR, PARKED
from indexwalk.page import Kind, Page, Row
from indexwalk.reader import BoardReader
from indexwalk.records import unread_parts as unread_parts
from indexwalk.records import zone_note
from slicecore.adapter import Context, Task
from slicecore.archives.holdings import Held
from slicecore.errors import Missed
from slicecore.http.messages import Response
from slicecore.records import Note, Reason
from slicecore.urls import host_of
from slicecore.window import Selection

_READER = TypeAdapter(BoardReader)
_ADVICE: dict[str | None, str] = {
    None: "see what `threadslice inspect` makes of it",
    Reason.LOGIN: "guests may not read it, or it is gone; a member can set cookies",
    Reason.ERROR_PAGE: "the board answered with an error message",
    Reason.TOO_LARGE: "it has too many tags or attributes, too much text, or too deep a nesting",
    PARKED: "the board is gone, and --via wayback may find it",
    ARCHIVE_ERROR: "it is an archive's own message, and no page of the board",
}
_GENERIC_NOTE = (
    "The generic engine read pages of this board from their structure alone. "
    "Check a listing and a thread with `threadslice inspect`."
)
_GUESSED_ZONE = (
    " Its summer time is a guess: set timezone if the board has another zone, or dates of the "
    "other season are an hour off."
)


class Board:
    """`saved` is the files or the Wayback Machine, and None for a live board."""

    def __init__(
        self, settings: ForumSettings, selection: Selection, ctx: Context, saved: Archive | None
    ) -> None:
        self.settings = settings
        self.selection = selection
        self.state = ctx.state
        self.saved = saved
        self.evidence = Evidence(ctx.state)
        self._http = ctx.http
        self._reader: BoardReader | None = None
        self._learnt: Any = None
        self._has_learnt = False

    @property
    def archive(self) -> Archive:
        assert self.saved, "only an archived board has such tasks"
        return self.saved

    @property
    def reader(self) -> BoardReader:
        if self._reader is None:
            self._learnt = self.state.get("board")
            self._reader = (
                _READER.validate_python(self._learnt)
                if self._learnt
                else self.settings.new_reader()
            )
        return self._reader

    @property
    def options(self) -> ListingOptions:
        engine = self.reader.engine
        return engine.options if engine else ListingOptions()

    def task(self, key: str, url: str, phase: int = 0, **args: Any) -> Task:
        host = self.saved.host if self.saved else host_of(url)
        return Task(key, host, {"url": url, **args}, phase=phase)

    def thread_task(self, row: Row, forum_id: str | None) -> Task:
        """A thread's first page, with what its row promised."""
        meta = row.meta | ({"sticky": True} if row.sticky else {})
        last_post = row.last_post.span if row.last_post and not row.moved else None
        listed: dict[str, Any] = {
            "forum": forum_id,
            "title": row.title,
            "replies": row.replies,
            "meta": meta,
            "unchanged_since": last_post.latest if last_post else None,
        }
        return self.task(f"thread:{row.id}:1", row.url, thread=row.id, page=1, **listed)

    def can_get(self, url: str) -> bool:
        return self.saved.holds(url) if self.saved else self._http.allows(url)

    def fetch(self, url: str, *, is_walked: bool = True) -> Page:
        """The page, of whatever kind. Raises `Missed` if it is none that a board has."""
        if self.saved:
            return self._fetch_archived(url, is_walked)
        reply = self._http.get(url)
        return self._read(reply, reply.header_time("Date") or reply.captured_at)

    def fetch_held(self, captures: list[Held], kind: Kind | None = None) -> Found:
        """The best of a page's captures that is of this kind."""
        found = self.archive.best(captures[0].url, captures, partial(self._read, kind=kind))
        self._note_listing(found, captures[0].url, is_walked=False)
        return found

    def keep_what_was_learnt(self) -> Iterator[Note]:
        self.save_reader()
        if self._has_learnt and self.reader.used_generic:
            yield Note("engine", _GENERIC_NOTE)
        if self._has_learnt and (note := zone_note(self.reader.dates)):
            yield Note("zone", note + _GUESSED_ZONE * self.reader.dates.is_guessed)

    def fetch_text(self, url: str) -> tuple[str, datetime]:
        """A live reply as it is, and when it was served."""
        reply = self._http.get(url).expect_ok()
        return reply.text(self.settings.encoding), reply.header_time("Date") or reply.captured_at

    def _read(self, reply: Response, now: datetime | None, kind: Kind | None = None) -> Page:
        self._reader = None  # Other tasks may have learnt more while this one waited.
        if reply.status not in (200, 403):
            reply.expect_ok()
        page = self.reader.read(reply.text(self.settings.encoding), reply.url, now)
        if page.problem != Reason.LOGIN:
            reply.expect_ok()
        if page.kind not in ((kind,) if kind else (Kind.ENTRY, Kind.INDEX, Kind.THREAD)):
            reason = page.problem or Reason.NOT_UNDERSTOOD
            raise Missed(reason, reply.url, _ADVICE.get(page.problem, ""))
        self.save_reader()
        return page

    def save_reader(self) -> None:
        known = _READER.dump_python(self._reader, mode="json") if self._reader else None
        if known and known != self._learnt:
            self.state.set("board", known)
            self._learnt, self._has_learnt = known, True

    def _fetch_archived(self, url: str, is_walked: bool) -> Page:
        """A listing's further pages are taken from the time of its first, so that they join up."""
        spot = self.archive.catalogue.spot(url)
        is_listing = spot is not None and spot.kind == Kind.INDEX
        forum = self.evidence.forum(spot.id) if spot and is_listing and spot.paging else None
        try:
            found = self.archive.find(url, self._read, forum.first_page_at if forum else None)
        except Missed:
            if is_listing:
                self.evidence.note_holes()
            raise
        self._note_listing(found, url, is_walked and is_listing)
        return found.page

    def _note_listing(self, found: Found, url: str, is_walked: bool) -> None:
        page, spot = found.page, self.archive.catalogue.spot(url)
        if page.kind != Kind.INDEX:
            return
        forum_id = page.id or (spot.id if spot else path_id(page.pager.first_url or page.url))
        self.evidence.note_listing(page, forum_id, found.time, is_walked)
        if not self.options.stubs_link_to_thread:
            self.evidence.note_stubs(page)
        if spot:
            self.evidence.note_read(HeldPage(spot, []).key)
        if spot and is_walked and found.time:
            self.evidence.note_walked(page, forum_id, found.time, can_shift=not spot.view)
