"""Read one board's pages, and learn its engine and its dates along the way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.engine import Document, Engine
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import load_profile, profile_names
from indexwalk.generic.engine import GENERIC, GenericEngine
from indexwalk.generic.habits import Habits
from indexwalk.page import Kind, Page
from indexwalk.reviews import read_reviews
from slicecore.limits import TooLarge
from slicecore.records import Reason

_CLOSING_TAG = re.compile(r"</(html|body)\s*>", re.IGNORECASE)
_SURE_LIKENESS = 2


@dataclass
class BoardReader:
    """Reads a board's pages. Its fields are what it has learnt, and are stored with the source.

    `only` limits the engines tried to those whose name starts with it. `used_generic` says whether
    any page was read from its structure alone.
    """

    only: str = ""
    overrides: dict[str, Any] = field(default_factory=dict)
    engine_name: str | None = None
    pages_are_closed: bool = False
    dates: DateHabits = field(default_factory=DateHabits)
    habits: Habits = field(default_factory=Habits)
    used_generic: bool = False

    @property
    def engine(self) -> Engine | None:
        if self.engine_name == GENERIC:
            return self._generic()
        return self._profile_engine(self.engine_name) if self.engine_name else None

    def read(self, text: str, url: str, now: datetime | None = None) -> Page:
        """Return what a page holds. `now` is when it was served, for dates like "Yesterday"."""
        document = Document(text, url)
        try:
            page = self._recognise(document)
        except TooLarge:
            return Page(url, problem=Reason.TOO_LARGE)
        if page.kind != Kind.OTHER:
            self._read_dates(document, page, now)
            self._check_ending(text, page)
        return page

    def _recognise(self, document: Document) -> Page:
        """Try the readers in turn. Each returns the reading so far, or a better one."""
        page = Page(document.url)
        for reader in (self._by_profile, read_reviews, self._by_structure):
            page = reader(document, page)
            if page.kind != Kind.OTHER and not _is_listing_without_rows(page):
                break
        return page

    def _by_profile(self, document: Document, unread: Page) -> Page:
        """Return the reading of the first profile that fits, and remember its engine."""
        fallback = None
        for name, is_sure in self._candidates(document.text):
            page = self._profile_engine(name).read(document)
            # One fingerprint and no content is too little to overrule the generic engine.
            has_content = page.rows or page.posts or page.members
            is_usable_entry = page.kind == Kind.ENTRY and self.engine_name != GENERIC
            if page.kind != Kind.OTHER and (is_sure or has_content or is_usable_entry):
                self.engine_name = name
                return page
            if is_sure and fallback is None:
                fallback = page
        return fallback or unread

    def _by_structure(self, document: Document, profiled: Page) -> Page:
        """Try the generic engine, unless a profile has found a login wall or an error."""
        if profiled.problem:
            return profiled
        candidates = self._candidates(document.text) if profiled.engine else ()
        fitting = next((name for name, is_sure in candidates if is_sure), None)
        page = self._generic(fitting).read(document)
        if page.kind == Kind.OTHER or (profiled.kind == Kind.INDEX and not page.rows):
            return profiled if fitting else page
        page.engine = profiled.engine or page.engine
        self.engine_name, self.used_generic = self.engine_name or fitting or GENERIC, True
        return page

    def _candidates(self, text: str) -> Iterator[tuple[str, bool]]:
        """Yield the profiles to try, each with whether the board surely runs that engine."""
        known = None if self.engine_name == GENERIC else self.engine_name
        if known:
            yield known, True
        names = (name for name in profile_names() if name.startswith(self.only) and name != known)
        likeness = {name: load_profile(name, self.overrides).likeness(text) for name in names}
        for name in sorted(likeness, key=lambda name: -likeness[name]):
            if likeness[name] or self.only:
                yield name, likeness[name] >= _SURE_LIKENESS or bool(self.only)

    def _profile_engine(self, name: str) -> ProfileEngine:
        return ProfileEngine(load_profile(name, self.overrides))

    def _generic(self, profile: str | None = None) -> GenericEngine:
        locate = self._profile_engine(profile).locate if profile else None
        return GenericEngine(self.habits, self.overrides.get("urls"), locate, self.dates.language)

    def _read_dates(self, document: Document, page: Page, now: datetime | None) -> None:
        engine = self.engine
        self.dates.follows_summer_time = bool(engine and engine.options.follows_summer_time)
        declared = document.root.get("lang") or document.root.get("xml:lang") or ""
        if not self.dates.language and (code := re.match(r"[a-z]{2,3}\b", declared.lower())):
            self.dates.language = code[0]
        own = list(page.own_dates())
        DateReader(self.dates, now).read(own + page.other_dates, page.clock, page.footer)
        posted = (post.created for post in page.posts if post.created)
        self.dates.zone_matters |= any(not s.machine and not s.text.isdecimal() for s in posted)

    def _check_ending(self, text: str, page: Page) -> None:
        """Flag a page that is cut off. A script that dies half-way still answers 200."""
        if _CLOSING_TAG.search(text[-200:]) or _CLOSING_TAG.search(text):  # The end is quicker.
            self.pages_are_closed = True
        elif self.pages_are_closed:
            page.unread += 1


def _is_listing_without_rows(page: Page) -> bool:
    """Return whether this is an empty forum, or one whose rows a profile does not know."""
    return page.kind == Kind.INDEX and not page.rows


def engine_names() -> list[str]:
    """Return the values of `--engine`: each profile, and each engine without its version."""
    unversioned = (name.rstrip("0123456789") for name in profile_names())
    return sorted({GENERIC, *profile_names(), *unversioned})
