"""Reads one page of an unknown board, for `inspect` and crawls. Nothing here is verified."""

import re
from datetime import datetime
from itertools import pairwise

from indexwalk import members
from indexwalk.dates.reader import DateHabits
from indexwalk.engine import Document
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import GENERIC, Profile, load_profile, merged
from indexwalk.learn import addresses, post_ids, surroundings
from indexwalk.learn.authors import author_rules
from indexwalk.learn.board import Entries
from indexwalk.learn.board_signs import (
    DISCUSSION_URL,
    ENOUGH_SIGNS,
    is_article,
    is_discussion,
    is_of_a_board,
    signs_of_a_board,
)
from indexwalk.learn.fields import MOST_EXAMPLES, SampledPost, sampled_posts
from indexwalk.learn.nodes import MEMBER_LINK
from indexwalk.learn.posts import post_rules
from indexwalk.learn.sample import Sample, SamplePage
from indexwalk.learn.sampler import title_columns
from indexwalk.learn.single_listing import listing_entries
from indexwalk.notices import problem_of
from indexwalk.page import Kind, Member, Page
from indexwalk.urls.places import is_root, role_by_words, url_profile
from indexwalk.urls.shapes import own_id_of, tail_of
from slicecore.markup import Element, words_of
from slicecore.urls import url_key

# The model's score that makes a page a thread: with no sign of a board, with one, with enough,
# and with an address like a discussion's.
_SURE_WITHOUT_SIGNS = 0.8
_SURE_WITH_ONE_SIGN = 0.4
_SURE_OF_POSTS = 0.1
_SURE_BY_ADDRESS = 0.03
_SURELY_SIGNED = 0.5  # Posts with such sure authors and dates need less, on a board's page.
_LAST_LIKELY_PLACE = 1000
_FEWEST_MEMBERS = 5
# A sample is only a page's start, which styles, scripts and their data must not fill.
_EMBEDDED_DATA = re.compile(r'(?<==")[^"<]{5000,}+(?=")|(?<=>)[^<]{5000,}+(?=</s(?:cript|tyle))')
_JOINED = re.compile(r"join|regist|member since|anmeld|dabei seit|inscri|регистр|注册", re.I)


def read_alone(document: Document, given: Entries, dates: DateHabits, now: datetime | None) -> Page:
    """Return the page as a thread, a listing or an entry page, by rules made for it alone."""
    least_score = _least_score(document)
    if least_score is None:
        return Page(document.url)
    sample = Sample(
        [SamplePage(_EMBEDDED_DATA.sub("", document.text), document.url, now)], dates.language
    )
    page, role = sample.pages[0], role_by_words(document.url)
    is_listing = role == Kind.INDEX or (is_root(document.url) and document.url)
    thread = None if is_listing else _thread_entries(sample, least_score)
    may_list = role != Kind.THREAD and is_of_a_board(document)
    entries = thread
    if not thread and may_list:
        entries = listing_entries(page, dates, signs_of_a_board(page.document))
    if entries is None:
        return Page(document.url)
    host = url_profile(document.url)
    threads, forums = entries["urls"]["thread"], entries["urls"]["forum"]
    forums = forums + [link.url for link in page.links if role_by_words(link.url) == Kind.INDEX]
    entries["urls"] |= {
        "thread": addresses.shapes_of(threads, forums, host.thread, False),
        "forum": addresses.shapes_of(forums, threads, host.forum, True),
    }
    profile = Profile(GENERIC, entries)
    records = [*entries.get("thread", {}).get("post", []), "self::none"][0]
    trail = surroundings.trail_rules({page: None}, lambda url: profile.id_in("forum", url))
    entries["page"] = surroundings.clock_rules(sample, records) | {"trail": trail}
    profile = Profile(GENERIC, merged(entries | {"engine": host.engine or GENERIC}, given))
    return ProfileEngine(profile, keeps_undated=True).read(Document(document.text, document.url))


def _least_score(document: Document) -> float | None:
    """Return the score at which the page's posts are believed, or None if it is no board's."""
    signs, has_address = signs_of_a_board(document), DISCUSSION_URL.search(document.url)
    if signs >= ENOUGH_SIGNS:
        if role_by_words(document.url) == Kind.THREAD:
            return 0
        return _SURE_BY_ADDRESS if has_address else _SURE_OF_POSTS
    if is_article(document):
        return None
    if has_address:
        return _SURE_BY_ADDRESS
    return _SURE_WITH_ONE_SIGN if signs else _SURE_WITHOUT_SIGNS


def _thread_entries(sample: Sample, least_score: float) -> Entries | None:
    page = sample.pages[0]
    proposed = post_rules(page.root, sample.language)
    if proposed is None:
        return None
    is_signed = proposed.signed > _SURELY_SIGNED
    if proposed.score < (
        least_score / 10 if is_signed and least_score <= _SURE_OF_POSTS else least_score
    ):
        return None
    if proposed.score < _SURE_OF_POSTS and not is_signed and problem_of(page.root):
        return None
    rules = proposed.rules | {"title": surroundings.title_rules({}, [page])}
    if "furniture" in rules:
        rules["furniture"] += load_profile(GENERIC).thread.sources["furniture"]
    posts = sampled_posts(rules, [page], most=MOST_EXAMPLES)
    if proposed.score < _SURE_WITH_ONE_SIGN and least_score and _are_rows(page, posts, rules):
        return None
    # A guest's name can be bare words in a line, which only comparing lines can find.
    rules["author"] = author_rules(posts, rules.get("author", []), sample.language)
    rules["post_id"], scope = post_ids.id_rule(posts)
    if rules["post_id"] and _are_places([post.value(rules["post_id"][0]) for post in posts], page):
        scope = "thread"
    links = (
        page.document.link(post.value(s)) for s in rules.get("author_link", ()) for post in posts
    )
    urls = {"thread": [page.url] if page.document.url else [], "forum": []}
    urls["member"] = addresses.shapes_of([*filter(None, links)], [], [], False)
    return {"thread": rules, "post_ids": scope, "urls": urls}


def _are_rows(page: SamplePage, posts: list[SampledPost], rules: dict[str, list[str]]) -> bool:
    """Return whether most of the posts have a title that leads to another page, as rows do."""
    links = [link for _, column in title_columns(page).values() for link in column]
    links = [link for link in links if url_key(link.url) not in page.keys]  # A post's own subject.
    authors = {post.value(source) for post in posts for source in rules.get("author", ())}
    titles = {link.words for link in links if not MEMBER_LINK.search(link.url)} - authors
    titles = {title for title in titles if title.removeprefix("Re: ") not in page.title}
    shown = [titles.intersection(map(words_of, _links_to_end_of_text(post))) for post in posts]
    # A button such as "Quote" is on every post, but a row's title is its own.
    own = [words - set.intersection(*shown) for words in shown]
    lists_threads = not is_discussion(page.url) and any(is_discussion(k.url) for k in links)
    is_lone_row = len(posts) == 1 and lists_threads
    return is_lone_row or sum(map(bool, own)) > len(posts) / 2


def _links_to_end_of_text(post: SampledPost) -> list[Element]:
    """A row's title comes before its excerpt. After a post come its tags and comments."""
    elements = list(post.element.iter())
    end = elements.index([*post.body.iter()][-1]) + 1 if post.body in elements else None
    return [element for element in elements[:end] if element.tag == "a"]


def _are_places(numbers: list[str | None], page: SamplePage) -> bool:
    """Return whether the posts' numbers may count from their thread's start, and so recur."""
    known = [int(number) for number in numbers if number]
    is_later_page = not page.url.endswith(tail_of(page.url))
    is_run = all(two == one + 1 for one, two in pairwise(known))
    return is_run and min(known) <= (_LAST_LIKELY_PLACE if is_later_page else 1)


def read_members(document: Document) -> Page:
    """Return a member list or a member's profile, on a board that has no rules for them."""
    page, role = Page(document.url), role_by_words(document.url)
    if role == Kind.PROFILE:
        member_id, title = own_id_of(document.url), document.root.findtext(".//title") or ""
        if member_id and _JOINED.search(words_of(document.root)) and not problem_of(document.root):
            name = re.split(r"\s[-–|•]\s", " ".join(title.split()))[0]
            page.members = [
                Member(member_id, document.url, name, members.profile_website(document))
            ]
            page.kind, page.title = Kind.PROFILE, name
    elif role == Kind.MEMBERLIST or (role is None and members.is_called_a_list(document)):
        listed = members.listed_members(document)
        is_sure = role and listed and not problem_of(document.root)
        if is_sure or len(listed) >= _FEWEST_MEMBERS:
            page.kind, page.members = Kind.MEMBERLIST, listed
            page.pager = members.member_list_pager(document, None)
    if page.members and not (role == Kind.MEMBERLIST or is_of_a_board(document)):
        return Page(document.url)
    page.engine = GENERIC if page.members else None
    page.websites = list(dict.fromkeys(m.website for m in page.members if m.website))
    return page
