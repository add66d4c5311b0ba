"""Learns a board's profile from a sample: proposes rules, verifies them, and tries the next."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from indexwalk.dates.reader import DateHabits
from indexwalk.extract.loose_text import LOOSE
from indexwalk.extract.profile import GENERIC, Profile, entries_of, load_profile, merged
from indexwalk.extract.rules import Rules
from indexwalk.learn import addresses, authors, furniture, post_dates, post_ids, surroundings
from indexwalk.learn.board_signs import is_discussion
from indexwalk.learn.bodies import PostKind, candidate_layouts, pages_of, undated_layouts
from indexwalk.learn.fields import SampledPost, sampled_posts
from indexwalk.learn.loose_text import unwrapped_posts, within_bodies
from indexwalk.learn.misreading import TAKES_HEADING
from indexwalk.learn.paths import paths_to_all, rule
from indexwalk.learn.records import column_of
from indexwalk.learn.rows import (
    Listing,
    count_rules,
    find_listing,
    row_date_rules,
    thread_count_rules,
    titled_links,
)
from indexwalk.learn.sample import Sample, SamplePage
from indexwalk.learn.verdict import Verdict
from indexwalk.learn.verify import read_dates, read_pages, verify
from indexwalk.page import Kind, Page
from indexwalk.urls.places import is_root, role_by_words, url_profile
from slicecore.markup import words_of

log = logging.getLogger("threadslice")

Entries = dict[str, Any]  # A profile's, in sections, as a source's `rules` has them.

_MOST_CANDIDATES = 3
_TELLING_REPLIES = 6
_WITH_EMPTY_POSTS = 1.1
_ROW_NUMBER = r". @id ~ (?i)(?:topic|thread|discussion|post)[-_]?(\d+)$"


class Learnt(NamedTuple):
    """`entries` are what has to be laid over the profile `name`. `order` is that of its dates."""

    name: str
    entries: Entries
    verdict: Verdict
    order: str | None


class Learner:
    """`known` are entries learnt before, and `given` are the user's, which always hold.

    With `numbers_rows`, a thread whose address has only a slug gets the number on its row.
    """

    def __init__(
        self,
        pages: list[SamplePage],
        name: str,
        known: Entries,
        given: Entries,
        dates: DateHabits,
        numbers_rows: bool = False,
    ) -> None:
        self._sample = Sample(pages, dates.language)
        self._name, self._known, self._given = name, known, given
        self._dates = replace(dates, language=self._sample.language)
        self._numbers_rows = numbers_rows
        self._last_profile: Profile | None = None
        self._readings: dict[SamplePage, Page] = {}

    def learn(self) -> Learnt:
        """Return the first candidate that passes, or else the one that comes nearest."""
        results: list[Learnt] = []
        for entries in self._candidates():
            dates = replace(self._dates)
            read = self._read(entries, self._sample.pages, dates)
            verdict = verify(self._profile(entries), read, self._sample)
            log.debug("Tried %s for posts: %s", entries.get("thread", {}).get("post"), verdict)
            if results and verdict.invents_posts(beside=results[0].verdict):
                continue
            rivals = (each.verdict for each in results if TAKES_HEADING not in each.verdict.faults)
            if any(verdict.lacks_posts(beside=rival) for rival in rivals):
                verdict.faults.append("other rules find many more posts")
            results.append(Learnt(self._name, entries, verdict, dates.order))
            # Without a fault, only evidence can be lacking, and other rules would not bring any.
            is_sound = not verdict.faults and (verdict.rows or entries is not self._known)
            can_mend = entries is self._known and verdict.whole_posts < verdict.posts
            if is_sound and not can_mend:
                break
        best = max(results, key=lambda each: each.verdict.rank)
        best.verdict.tried = len(results)
        return best

    def verified(self, learnt: Learnt, pages: list[SamplePage]) -> Learnt:
        """Return the same profile, with its verdict on other pages."""
        dates = replace(self._dates)
        read = self._read(learnt.entries, pages, dates)
        verdict = verify(self._profile(learnt.entries), read, self._sample)
        verdict.tried = learnt.verdict.tried
        return learnt._replace(verdict=verdict, order=dates.order)

    def read(self, learnt: Learnt, page: SamplePage) -> Page:
        return read_pages(self._profile(learnt.entries), [page])[page]

    def is_thread(self, learnt: Learnt, page: Page) -> bool:
        """Return whether a page is a thread's, by its posts or else by its address."""
        is_addressed = self._profile(learnt.entries).id_in("thread", page.url)
        return bool(page.posts or (is_addressed and page.kind == Kind.OTHER and not page.problem))

    def listed_threads(self, learnt: Learnt) -> list[str]:
        """Return the addresses in the sample's listings, first those with a few replies."""
        read = self._read(learnt.entries, self._sample.pages)
        rows = [row for page in read.values() for row in page.rows]
        rows.sort(key=lambda row: abs((row.replies or 0) - _TELLING_REPLIES))
        return [row.url for row in rows if not row.moved]

    def _profile(self, entries: Entries) -> Profile:
        return load_profile(self._name, merged(entries, self._given))

    def _read(
        self, entries: Entries, pages: list[SamplePage], dates: DateHabits | None = None
    ) -> dict[SamplePage, Page]:
        """Read pages, or take the readings that the same profile made last."""
        profile = self._profile(entries)
        if profile is not self._last_profile:
            self._last_profile, self._readings = profile, {}
        self._readings |= read_pages(profile, [p for p in pages if p not in self._readings])
        read = {page: self._readings[page] for page in pages}
        read_dates(read, dates or replace(self._dates))
        return read

    def _entries(self, section: str) -> dict[str, list[str]]:
        """Return a section as it stands before this learning."""
        laid = merged(merged(entries_of(self._name), self._known), self._given)[section]
        return {
            entry: [rules] if isinstance(rules, str) else rules for entry, rules in laid.items()
        }

    def _candidates(self) -> Iterator[Entries]:
        """Yield the known rules, then those with their holes mended, and then new ones."""
        if self._entries("thread")["post"]:
            yield self._known
            if mended := self._mended():
                yield mended
        has_layout = False
        dated = islice(candidate_layouts(self._sample), _MOST_CANDIDATES)
        for kinds in chain(dated, undated_layouts(self._sample)):
            has_layout = True
            yield self._from_layout(kinds)
        if not has_layout:
            yield self._known

    def _mended(self) -> Entries | None:
        """Keep the known rules for posts, and learn the fields and listings that they miss."""
        rules = self._entries("thread")
        posts = sampled_posts(rules, self._sample.pages)
        if not posts:
            return None
        threads = list(dict.fromkeys(post.page for post in posts))
        listing = self._listing(threads)
        bylines = self._bylines(posts, listing, rules)
        changed = {entry: found for entry, found in bylines.items() if found != rules[entry]}
        return self._with_listing(merged(self._known, {"thread": changed}), threads, listing)

    def _from_layout(self, kinds: list[PostKind]) -> Entries:
        sample, threads = self._sample, pages_of(kinds)
        parts = [part for kind in kinds for part in _parts_of(kind, len(kinds) > 1)]
        records = (_by_own_name(kind.post, sample.pages) for kind in kinds)
        rules = {"post": [" | ".join(records)], "post_parts": parts}
        posts = sampled_posts(rules, threads, " | ".join(kind.body for kind in kinds))
        if not posts:
            return self._known
        listing = self._listing(threads)
        rules["body"] = paths_to_all([(post.element, post.body) for post in posts])
        rules["body"] = furniture.past_notices(posts, rules["body"][0]) + rules["body"]
        rules |= self._bylines(posts, listing, {"author": [], "date": []})
        rules["author_link"] = authors.author_link_rules(posts, rules["author"])
        rules["post_id"], scope = post_ids.id_rule(posts)
        usual = entries_of(GENERIC)["thread"]
        boxes = [box for kind in kinds for box in furniture.boxes_at_edges(sample, kind.bodies)]
        shared = within_bodies(posts, rules, sample.language) if len(kinds) == 1 else {}
        if not shared:
            boxes += furniture.bylines_in_text(posts, rules["author"][:1] + rules["date"][:1])
        if boxes or self._name != GENERIC:
            own = self._entries("thread")["furniture"]
            rules["furniture"] = list(dict.fromkeys([*own, *usual["furniture"], *boxes]))
        if rulers := furniture.signature_starts(sample, kinds[0].bodies):
            rules["text_end"] = usual["text_end"] + rulers
        titles = (
            {row.thread: row.link.words for row in listing.rows if row.thread} if listing else {}
        )
        rules["title"] = surroundings.title_rules(titles, threads)
        entries = merged(self._known, {"post_ids": scope, "thread": rules})
        if shared:
            entries = merged(entries, {"thread": {"body": [f"./{LOOSE}"]}, "loose_text": shared})
        elif len(kinds) == 1 and (loose := unwrapped_posts(sample, kinds[0])):
            wider = {"post": [loose[0]], "body": [*rules["body"], f"./{LOOSE}"]}
            entries = merged(entries, {"thread": wider, "loose_text": loose[1]})
        if self._name == GENERIC:
            entries = merged(entries, {"page": surroundings.clock_rules(sample, rules["post"][0])})
            if host := url_profile(threads[0].url).engine:
                entries["engine"] = host
        links = (
            post.page.document.link(post.value(s)) for s in rules["author_link"] for post in posts
        )
        members = addresses.shapes_of(
            [*filter(None, links)], [], self._entries("urls")["member"], False
        )
        return self._with_listing(merged(entries, {"urls": {"member": members}}), threads, listing)

    def _listing(self, threads: list[SamplePage]) -> Listing | None:
        return find_listing([page for page in self._sample.pages if page not in threads], threads)

    def _bylines(
        self, posts: list[SampledPost], listing: Listing | None, known: dict[str, list[str]]
    ) -> dict[str, list[str]]:
        rows = {row.thread: row for row in listing.rows} if listing else {}
        for post in posts:
            if post.is_first and (row := rows.get(post.page)):
                post.row = words_of(row.element).replace(row.link.words, "", 1)
        language = self._sample.language
        author = authors.author_rules(posts, known["author"], language)
        date = post_dates.date_rules(posts, known["date"], language, author)
        return {"author": author, "date": date}

    def _with_listing(
        self, entries: Entries, threads: list[SamplePage], listing: Listing | None
    ) -> Entries:
        """Add the rules for addresses and listings, unless the known ones read these rows."""
        rows = listing.rows if listing else []
        listings = list(dict.fromkeys(row.page for row in rows))
        others = [page for page in self._sample.pages if page not in threads]
        read = self._read(entries, others if self._entries("listing")["row"] else [])
        known_rows = {row.url for page in read.values() for row in page.rows}
        if known_rows and sum(row.link.url in known_rows for row in rows) >= 0.8 * len(rows):
            return entries
        # Rows with one title are usually one thread, whose id need not tell their addresses apart.
        linked = {row.link.words: row.link.url for row in rows}
        urls = self._urls([*linked.values()], threads, listings, others)
        entries = merged(entries, {"urls": urls})
        if listing is None:
            return entries
        dates = replace(self._dates)
        listed = list(dict.fromkeys(row.thread for row in rows if row.thread))
        read = {
            page: each for page, each in self._read(entries, listed, dates).items() if each.posts
        }
        blank: dict[str, list[str]] = {
            e: [] for e in ("replies", "started", "last_post") if self._name != GENERIC
        }
        rules = blank | listing.rules | count_rules(rows, read) | row_date_rules(rows, read, dates)
        profile = self._profile(entries)
        ids = [profile.id_in("thread", row.link.url) for row in rows]
        if all(own_id.isdecimal() for own_id in ids if own_id):
            # A thread that was given an address of its own is known by that.
            rules["id"] = [rf"{path} @href ~ ([^/#]+)/?$" for path in rules["link"] if not all(ids)]
        elif self._numbers_rows and Rules(_ROW_NUMBER).value(rows[0].element):
            rules["id"] = [_ROW_NUMBER]
        if bare := surroundings.bare_table_rules(rows[0].element):
            rules["empty"] = list(dict.fromkeys([*self._entries("listing")["empty"], *bare]))
        names = {to: link.words for _, link, to in titled_links(others, listings)}
        rules["name"] = surroundings.title_rules(names, listings)
        rules["other_link"] = [addresses.downward_links(urls["forum"], others, threads)]
        forums = {row.thread: profile.id_in("forum", row.page.url) for row in rows if row.thread}
        trail = surroundings.trail_rules(forums, lambda url: profile.id_in("forum", url))
        page = {"trail": [*self._entries("page")["trail"], *trail]}
        options = addresses.listing_options(listings) if self._name == GENERIC else {}
        entries = merged(entries, {"listing": rules, "page": page, "options": options})
        return self._with_thread_counts(entries, others, listings)

    def _with_thread_counts(
        self, entries: Entries, others: list[SamplePage], listings: list[SamplePage]
    ) -> Entries:
        """A forum's count checks its listing, and spares a second reading of it."""
        if self._name != GENERIC:
            return entries
        read = self._read(entries, listings)
        entry_pages = [page for page in others if page not in listings]
        links = {to: link for _, link, to in reversed([*titled_links(entry_pages, listings)])}
        counts = thread_count_rules({link.anchor: read[to] for to, link in links.items()})
        return merged(entries, {"listing": {"forum_threads": counts}})

    def _urls(
        self,
        linked: list[str],
        threads: list[SamplePage],
        listings: list[SamplePage],
        others: list[SamplePage],
    ) -> dict[str, list[str]]:
        known, host = self._entries("urls"), url_profile(threads[0].url)
        forums = [link.url for link in addresses.forum_links(others, listings, threads)]
        named = [link.url for link in addresses.named_forum_links(others)]
        unlinked = [page.url for page in listings if not is_root(page.url)]
        links = (link.url for page in threads[:5] for link in page.links)
        members = [url for url in links if role_by_words(url) == Kind.PROFILE]
        linked = [url for url in linked if url not in forums + named] or [
            page.url for page in threads
        ]
        unlike = [
            *forums,
            *unlinked,
            *members,
            *(p.url for p in others if is_root(p.url)),
        ]
        thread = addresses.shapes_of(linked, unlike, known["thread"] + host.thread, False)
        # A mirror can link to a thread under another address that once led to it.
        own = {page.title: page.url for page in threads if is_discussion(page.url)}
        thread = addresses.shapes_of([*own.values()], unlike, thread, False)
        forum = known["forum"] + host.forum
        for urls in (forums, named, [] if forums else unlinked):  # The surest go first.
            forum = addresses.shapes_of(urls, linked[:50] + members, forum, True)
        return {"thread": list(dict.fromkeys(thread)), "forum": list(dict.fromkeys(forum))}


def _by_own_name(post: str, pages: list[SamplePage]) -> str:
    """Select posts by their own class if that finds the same, so one without text is noticed."""
    if step := re.search(r"/ancestor::([^/]+\])\[1\]$", post):
        named = f".//{step[1]}"
        found, known = (sum(map(len, column_of(path, pages).values())) for path in (named, post))
        return named if found <= known * _WITH_EMPTY_POSTS else post
    return post


def _parts_of(kind: PostKind, is_one_of_several: bool) -> list[str]:
    """Return the rules for a kind's siblings, so that they apply to no other kind's posts."""
    if not kind.parts:
        return []
    step = re.search(r"/(ancestor::([^/]+)\[\d+\])$", kind.post)
    guard = ""
    if step and is_one_of_several:
        bodies = next(iter(kind.bodies.values()))
        pairs = [(post, body) for body in bodies for post in rule(step[1]).elements(body)]
        is_named = "[" in step[2] or not pairs
        guard = f"self::{step[2]}" + ("/" if is_named else f"[{paths_to_all(pairs)[0]}]/")
    return [guard + part for part in kind.parts.split(" | ")]
