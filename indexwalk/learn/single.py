"""Reads one page of an unknown board, for `inspect` and crawls. Nothing here is verified."""

import re
from datetime import datetime
from itertools import pairwise

from indexwalk import members
from indexwalk.dates.reader import DateHabits
from indexwalk.dates.shapes import looks_like_date
from indexwalk.engine import Document
from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import GENERIC, Profile, load_profile, merged
from indexwalk.extract.rules import Rules
from indexwalk.learn import addresses, fields, rows, surroundings, trees
from indexwalk.learn.board import Entries, sampled_posts
from indexwalk.learn.fields import SampledPost
from indexwalk.learn.nodes import MEMBER_LINK
from indexwalk.learn.posts import post_rules
from indexwalk.learn.sample import Sample, SampleLink, SamplePage
from indexwalk.learn.sampler import title_columns
from indexwalk.notices import problem_of
from indexwalk.page import Kind, Member, Page
from indexwalk.urls.places import is_root, role_by_words, url_profile
from indexwalk.urls.shapes import own_id_of, tail_of
from slicecore.markup import words_of

# The model's score that makes a page a thread: with no sign of a board, with one, with enough,
# and with an address like a discussion's.
_SURE_WITHOUT_SIGNS = 0.8
_SURE_WITH_ONE_SIGN = 0.4
_SURE_OF_POSTS = 0.1
_SURE_BY_ADDRESS = 0.03
_SURELY_SIGNED = 0.5  # Posts with such sure authors and dates need less, on a board's page.
_LAST_LIKELY_PLACE = 1000
_FEWEST_ROWS = 3
_FEWEST_MEMBERS = 5
_ENOUGH_SIGNS = 2
_SIGNS_OF_A_BOARD = [
    re.compile(sign, re.IGNORECASE)
    for sign in (
        r"<title>[^<]*(?:f[oó]rum|\bforos?\b|форум|论坛|message ?board|\bbbs\b)",
        r">\s*(?:f[oó]rums?|foros?|форумы?|论坛)\s*<",
        r"class=.[^>]{0,40}(?:forum|thread|topic|discussions|postbit|last[-_]?post|signature|poster)",
        r">\s*(?:joined|registered|join date|last post|replies|topics|threads|themen|sujets)\b",
        r"class=.[^>]{0,40}(?:forum|topic|reply|discussion)s?[-_]?(?:count|author|title|name|list)",
        r"DiscussionForumPosting|schema\.org/(?:QAPage|Question)\b",
    )
]
_FORUM_URL = re.compile(r"forum|foro|board|bbs|community|discuss|talk|topic|thread", re.IGNORECASE)
_FORUM_PARAMETER = re.compile(r"[?&;](?:f|fid|forum\w*)=")
_DISCUSSION_URL = re.compile(
    r"/(?:comments/\w|(?:questions?|post|d)/\d|t/(?:[^/]+/)?\d|item\b|forums?/[^/]+/\d+-\w)"
)
_ARTICLE = re.compile(r'(?:Article|BlogPosting|Product)"')
# A sample is only a page's start, which an application's data must not fill.
_EMBEDDED_DATA = re.compile(r'(?<==")[^"<]{5000,}+(?=")|(?<=>)\s*+[{\[][^<]{5000,}+(?=</script)')
_BLOG_COMMENTS = re.compile(r"wp-comments-post|id=.commentform|class=.comment-?list")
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
    may_list = role != Kind.THREAD and _is_of_a_board(document)
    entries = thread or (_listing_entries(page, dates) if may_list else None)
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
    signs, has_address = _signs_of_a_board(document), _DISCUSSION_URL.search(document.url)
    if signs >= _ENOUGH_SIGNS:
        if role_by_words(document.url) == Kind.THREAD:
            return 0
        return _SURE_BY_ADDRESS if has_address else _SURE_OF_POSTS
    if _ARTICLE.search(document.text) or _BLOG_COMMENTS.search(document.text):
        return None
    if has_address:
        return _SURE_BY_ADDRESS
    return _SURE_WITH_ONE_SIGN if signs else _SURE_WITHOUT_SIGNS


def _is_of_a_board(document: Document) -> bool:
    return _signs_of_a_board(document) >= _ENOUGH_SIGNS


def _signs_of_a_board(document: Document) -> int:
    """Comments under an article look like posts too, so a page needs other signs of a board."""
    signs = sum(bool(sign.search(document.text)) for sign in _SIGNS_OF_A_BOARD)
    signs += bool(_FORUM_URL.search(document.url))
    signs += role_by_words(document.url) in (Kind.THREAD, Kind.INDEX)
    return signs - 2 * bool(_BLOG_COMMENTS.search(document.text))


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
    posts = sampled_posts(rules, [page])
    if proposed.score < _SURE_WITH_ONE_SIGN and least_score and _are_rows(page, posts, rules):
        return None
    rules["post_id"], scope = fields.id_rule(posts)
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
    authors = {post.value(source) for post in posts for source in rules.get("author", ())}
    titles = {link.words for link in links if not MEMBER_LINK.search(link.url)} - authors
    titles = {title for title in titles if title.removeprefix("Re: ") not in page.title}
    shown = [titles.intersection(map(words_of, post.element.iter("a"))) for post in posts]
    # A button such as "Quote" is on every post, but a row's title is its own.
    own = [words - set.intersection(*shown) for words in shown]
    lists_threads = not _is_discussion(page.url) and any(_is_discussion(k.url) for k in links)
    is_lone_row = len(posts) == 1 and lists_threads
    return is_lone_row or sum(map(bool, own)) > len(posts) / 2


def _is_discussion(url: str) -> bool:
    return role_by_words(url) == Kind.THREAD or bool(_DISCUSSION_URL.search(url))


def _are_places(numbers: list[str | None], page: SamplePage) -> bool:
    """Return whether the posts' numbers may count from their thread's start, and so recur."""
    known = [int(number) for number in numbers if number]
    is_later_page = not page.url.endswith(tail_of(page.url))
    is_run = all(two == one + 1 for one, two in pairwise(known))
    return is_run and min(known) <= (_LAST_LIKELY_PLACE if is_later_page else 1)


def _listing_entries(page: SamplePage, dates: DateHabits) -> Entries | None:
    """The heaviest column of titles has the rows, unless its addresses are those of forums."""
    rules = {"other_link": [".//a"], "name": surroundings.title_rules({}, [page])}
    if tree := trees.tree_rules(page):
        return {"listing": rules | tree[0], "urls": {"thread": tree[1], "forum": []}}
    columns = [links for _, links in sorted(title_columns(page).values(), key=lambda c: -c[0])]
    columns = [c for c in columns if not all(_is_a_date(link.words) for link in c)]
    at_root = is_root(page.url)
    # A news site's front page has a column of titles too, and may link to its forum.
    is_entry = at_root and _signs_of_a_board(page.document) > _ENOUGH_SIGNS
    is_entry |= at_root and bool(_FORUM_URL.search(page.title + page.url))
    forums = [links for links in columns if _are_forums(links, is_entry and links is columns[0])]
    others = [links for links in columns if links not in forums]
    # In a forum with one thread, the breadcrumbs can outweigh its title.
    titled = (links for links in others if _is_titled_as_thread(links[0]))
    threads = others[0] if others else []
    if len(threads) < _FEWEST_ROWS:
        threads = next(titled, threads)
    forum_urls = [link.url for links in forums for link in links]
    if not at_root and role_by_words(page.url) == Kind.INDEX:
        forum_urls.append(page.url)
    titles = {link.words for link in threads}
    replies = [link for link in threads if link.words[:4] == "Re: " and link.words[4:] in titles]
    is_named = threads and _is_titled_as_thread(threads[0])
    if is_named or (len(threads) >= _FEWEST_ROWS and is_entry == at_root):
        listing = rows.listing_of(rows.link_path([page], threads), [page], {})
        dated = rows.date_columns(listing.rows, DateHabits(dates.language, dates.order))
        if is_named or dated:
            fits = dict.fromkeys(dated, 1.0)
            rules |= listing.rules | rows.choose_dates(dated, fits, fits)
            rules["replies"] = rows.labelled_replies(listing.rows)
            if at_root and _lists_loose_threads(page, threads):
                rules["marker"] = rules["row"]
            if replies:  # Each post has a row, so a thread's row has the date of its start.
                threads = [link for link in threads if link not in replies]
                rules["link"] = [f'({link})[not(starts-with(., "Re: "))]' for link in rules["link"]]
                rules["started"] = rules.pop("last_post", [])
    if not Rules(rules.get("row")) and not forum_urls:
        return None
    thread_urls = [link.url for link in threads] if "row" in rules else []
    if thread_urls and not forum_urls and not at_root and page.document.url:
        forum_urls.append(page.url)  # Its sub-forums are addressed as it is.
    return {"listing": rules, "urls": {"thread": thread_urls, "forum": forum_urls}}


def _lists_loose_threads(page: SamplePage, threads: list[SampleLink]) -> bool:
    """A front page with a pager is a listing, unless its threads' addresses name their forums."""
    has_pager = any(link.words == "2" and is_root(link.url) for link in page.links)
    return has_pager and not any(_FORUM_PARAMETER.search(link.url) for link in threads)


def _is_a_date(words: str) -> bool:
    return words[:1].isdigit() and looks_like_date(words)


def _is_titled_as_thread(link: SampleLink) -> bool:
    return _is_discussion(link.url) or bool(re.search("topic|thread", link.anchor.get("class", "")))


def _are_forums(links: list[SampleLink], heads_entry_page: bool) -> bool:
    role = role_by_words(links[0].url)
    is_named = "forum" in links[0].anchor.get("class", "") and role is None
    return role == Kind.INDEX or is_named or (heads_entry_page and role is None)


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
    if page.members and not (role == Kind.MEMBERLIST or _is_of_a_board(document)):
        return Page(document.url)
    page.engine = GENERIC if page.members else None
    page.websites = list(dict.fromkeys(m.website for m in page.members if m.website))
    return page
