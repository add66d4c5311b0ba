"""Read one board's pages, and learn its engine and its dates along the way."""

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.engine import Document
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import GENERIC, entries_of, load_profile, merged, profile_names
from indexwalk.learn.misreading import signs_of_misreading
from indexwalk.learn.verdict import Verdict
from indexwalk.members import member_list_url
from indexwalk.notices import problem_of
from indexwalk.page import Kind, Page
from indexwalk.post_order import shows_newest_first
from indexwalk.urls.shapes import repeats_itself
from slicecore.limits import TooLarge
from slicecore.records import Reason

if TYPE_CHECKING:
    from indexwalk.learn.board import Learner, Learnt
    from indexwalk.learn.sample import SamplePage

_MOST_BARREN = 100
_CLOSING_TAG = re.compile(r"</(html|body)\s*>", re.IGNORECASE)
_SURE_LIKENESS = 2
_LEAD_TO_SETTLE_ORDER = 3


@dataclass
class BoardReader:
    """Reads a board's pages. Its fields are what it has learnt, and are stored with the source.

    `only` limits the engines tried to those whose name starts with it. `learnt` is laid over the
    engine's profile, and the user's `overrides` over both. `verdict` says how that profile did on
    a sample, and `proven` lists the kinds of page that it has read whole. `barren` counts the
    listings in a row that led only to more listings. `newest_first_lead` is how many more threads
    began with their newest post than with their oldest.
    """

    only: str = ""
    overrides: dict[str, Any] = field(default_factory=dict)
    engine_name: str | None = None
    pages_are_closed: bool = False
    dates: DateHabits = field(default_factory=DateHabits)
    learnt: dict[str, Any] = field(default_factory=dict)
    verdict: Verdict | None = None
    proven: list[Kind] = field(default_factory=list)
    barren: int = 0
    newest_first_lead: int = 0
    habits: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Format 0005 has `habits`. Its shapes are kept, because stored ids came from them."""
        if self.habits.get("thread_shapes") or self.habits.get("forum_shapes"):
            shapes = {kind: self.habits[f"{kind}_shapes"] for kind in ("thread", "forum")}
            built_in = entries_of(self.engine_name or GENERIC)["urls"]
            self.learnt = {"urls": {kind: built_in[kind] + shapes[kind] for kind in shapes}}
        self.habits = {}

    @property
    def engine(self) -> ProfileEngine | None:
        return self._profile_engine(self.engine_name) if self.engine_name else None

    @property
    def is_built_in(self) -> bool:
        return self.engine_name not in (None, GENERIC) and not self.learnt

    def read(self, text: str, url: str, now: datetime | None = None, guess: bool = True) -> Page:
        """Return what a page holds. `now` is when it was served, for dates like "Yesterday".

        With `guess`, a page that no profile reads is read by rules made for it alone.
        """
        document = Document(text, url)
        try:
            page = self._recognise(document, now, guess)
        except TooLarge:
            return Page(url, problem=Reason.TOO_LARGE)
        if page.kind != Kind.OTHER:
            self._read_dates(document, page, now)
            self._check_ending(text, page)
            self._learn_order_of_posts(page)
        if page.kind not in self.proven and is_whole(page):
            self.proven.append(page.kind)
        return page

    def is_defeated_by(self, text: str, url: str) -> bool:
        """Return whether a page shows that rules have to be learnt. This changes nothing."""
        place = self.engine and self.engine.locate(url)
        if all(
            kind in self.proven for kind in ([place[0]] if place else [Kind.THREAD, Kind.INDEX])
        ):
            return False
        page = deepcopy(self).read(text, url, guess=False)
        if page.kind == Kind.THREAD:
            is_right = is_whole(page) and not signs_of_misreading([page])
            return Kind.THREAD not in self.proven and not is_right
        # An entry page can tell guests to register, so words alone do not make it a login wall.
        lacks_rules = {self.engine_name, page.engine} <= {None, GENERIC} and not self.verdict
        is_in_doubt = page.problem in (Reason.LOGIN, Reason.ERROR_PAGE) and lacks_rules
        return page.kind == Kind.OTHER and (not page.problem or is_in_doubt)

    def learner(self, pages: "list[SamplePage]", numbers_rows: bool) -> "Learner":
        """Return a learner that starts from the profile that fits most of these pages."""
        from indexwalk.learn.board import Learner

        fitting = Counter(filter(None, map(self._fitting_profile, pages)))
        usual = next(
            (name for name, count in fitting.most_common(1) if count > len(pages) / 4), GENERIC
        )
        known = self.learnt if usual == self.engine_name else {}
        return Learner(pages, usual, known, self.overrides, self.dates, numbers_rows)

    def adopt(self, learnt: "Learnt") -> None:
        self.verdict = learnt.verdict
        if learnt.verdict.is_usable:
            self.engine_name, self.learnt = learnt.name, learnt.entries
        self.dates.order = self.dates.order or learnt.order

    def verify_on(self, threads: list[Page]) -> None:
        """Judge a built-in profile by pages that it has read, which takes no sample."""
        if faults := signs_of_misreading(threads):
            posts = sum(len(page.posts) for page in threads)
            self.verdict = Verdict(len(threads), posts, faults=faults)

    def doubt(self) -> str | None:
        """Return why the board's profile cannot be relied on, if it cannot."""
        verdict, is_built_in = self.verdict, self.is_built_in
        if (
            verdict is None
            or verdict.passed
            or (is_built_in and not (verdict.posts and verdict.faults))
        ):
            return None
        return (
            f"no profile that fits the board could be learnt ({verdict.describe()}). See "
            "docs/generic.md"
        )

    def _fitting_profile(self, page: "SamplePage") -> str | None:
        """Return the page's likeliest profile, if it is sure or else reads the page whole.

        A theme can remove nearly all of an engine's fingerprints and keep its markup.
        """
        for name, is_sure in islice(self._candidates(page.text), 1):
            if is_sure or is_whole(self._profile_engine(name).read(Document(page.text, page.url))):
                return name
        return None

    def _recognise(self, document: Document, now: datetime | None, guess: bool) -> Page:
        page = self._by_profile(document)
        if page.kind == Kind.OTHER:
            from indexwalk.reviews import read_reviews

            page = read_reviews(document, page)
        if page.kind != Kind.OTHER:
            return page
        if page.problem and page.engine != GENERIC:
            # A theme that its profile cannot read may show a login form beside its posts.
            guessed = self._guess(document, page, now) if guess else page
            return guessed if sum(bool(post.created) for post in guessed.posts) > 2 else page
        if guess:
            page = self._guess(document, page, now)
        if page.kind == Kind.OTHER:
            page.problem = problem_of(document.root)
        return page

    def _by_profile(self, document: Document) -> Page:
        """Return the reading of the first profile that fits, and remember its engine."""
        fallback = None
        for name, is_sure in self._candidates(document.text):
            page = self._profile_engine(name).read(document)
            has_content = page.rows or page.posts or page.members
            if page.kind != Kind.OTHER and (is_sure or has_content or page.kind == Kind.ENTRY):
                self.engine_name = self.engine_name if self.learnt else name
                return self._without_traps(page) if name == GENERIC else page
            if is_sure and fallback is None:
                fallback = page
            if self.learnt or name == GENERIC:  # Such rules may have regrouped the elements.
                document = Document(document.text, document.url)
        return fallback or Page(document.url)

    def _guess(self, document: Document, profiled: Page, now: datetime | None) -> Page:
        from indexwalk.learn import single

        page = single.read_members(document)
        if page.kind == Kind.OTHER:
            page = single.read_alone(document, self.overrides, self.dates, now)
        if page.kind == Kind.OTHER:
            return profiled
        if page.kind == Kind.ENTRY:
            page.member_list_url = member_list_url(document)
        page.engine = profiled.engine or page.engine
        self.engine_name = self.engine_name or (None if profiled.engine else GENERIC)
        return page

    def _without_traps(self, page: Page) -> Page:
        """Paths that repeat, and listings that only ever lead to listings, end here with a gap."""
        if page.rows or page.forums:
            self.barren = 0 if page.rows else self.barren + 1
        forums = [
            f for f in page.forums if self.barren <= _MOST_BARREN and not repeats_itself(f.url)
        ]
        page.unread += len(forums) < len(page.forums)
        page.forums = forums
        return page

    def _candidates(self, text: str) -> Iterator[tuple[str, bool]]:
        """Yield the profiles to try, each with whether the board surely runs that engine."""
        has_rules = self.learnt or "post" in self.overrides.get("thread", {})
        known = self.engine_name or (GENERIC if self.only == GENERIC else None)
        known = None if known == GENERIC and not has_rules else known
        if known:
            yield known, True
        names = (name for name in profile_names() if name.startswith(self.only) and name != known)
        likeness = {name: load_profile(name, self.overrides).likeness(text) for name in names}
        for name in sorted(likeness, key=lambda name: -likeness[name]):
            if likeness[name] or self.only:
                yield name, likeness[name] >= _SURE_LIKENESS or bool(self.only)

    def _profile_engine(self, name: str) -> ProfileEngine:
        learnt = self.learnt if name == self.engine_name else {}
        return ProfileEngine(load_profile(name, merged(learnt, self.overrides)))

    def _read_dates(self, document: Document, page: Page, now: datetime | None) -> None:
        engine = self.engine
        self.dates.follows_summer_time = bool(engine and engine.options.follows_summer_time)
        declared = document.root.get("lang") or document.root.get("xml:lang") or ""
        if not self.dates.language and (code := re.match(r"[a-z]{2,3}\b", declared.lower())):
            self.dates.language = code[0]
        self.dates.is_layout_learnt = self.engine_name == GENERIC
        own = list(page.own_dates())
        DateReader(self.dates, now).read(own + page.other_dates, page.clock, page.footer)
        for post in page.posts:
            if post.created and post.created.is_of_edit:
                post.edited = post.edited or replace(post.created)
                post.created.withdraw("the post shows only when it was edited")
        self.dates.has_local_dates |= any(stamp.zone_error_hours for stamp in own)
        posted = (post.created for post in page.posts if post.created)
        self.dates.zone_matters |= any(not s.machine and not s.text.isdecimal() for s in posted)

    def _learn_order_of_posts(self, page: Page) -> None:
        is_open = abs(self.newest_first_lead) < _LEAD_TO_SETTLE_ORDER and page.pager.number == 1
        if is_open and (shown := shows_newest_first(page.posts)) is not None:
            self.newest_first_lead += 1 if shown else -1
        if self.newest_first_lead:
            page.board_is_newest_first = self.newest_first_lead > 0

    def _check_ending(self, text: str, page: Page) -> None:
        """Flag a page that is cut off. A script that dies half-way still answers 200."""
        if _CLOSING_TAG.search(text[-200:]) or _CLOSING_TAG.search(text):  # The end is quicker.
            self.pages_are_closed = True
        elif self.pages_are_closed:
            page.unread += 1


def is_whole(page: Page) -> bool:
    """Return whether a page has rows, or else posts that all have an author and a date."""
    return bool(page.rows or (page.posts and all(p.author and p.created for p in page.posts)))


def engine_names() -> list[str]:
    """Return the values of `--engine`: each profile, and each engine without its version."""
    unversioned = (name.rstrip("0123456789") for name in profile_names())
    return sorted({GENERIC, *profile_names(), *unversioned})
