"""Makes the rules for one page of an unknown board that lists forums or threads."""

import re

from indexwalk.dates.reader import DateHabits
from indexwalk.dates.shapes import looks_like_date
from indexwalk.extract.rules import Rules
from indexwalk.learn import rows, surroundings, trees
from indexwalk.learn.board import Entries
from indexwalk.learn.board_signs import ENOUGH_SIGNS, is_discussion, is_named_a_forum
from indexwalk.learn.sample import SampleLink, SamplePage
from indexwalk.learn.sampler import title_columns
from indexwalk.page import Kind
from indexwalk.urls.places import is_root, role_by_words

_FEWEST_ROWS = 3
_FORUM_PARAMETER = re.compile(r"[?&;](?:f|fid|forum\w*)=")


def listing_entries(page: SamplePage, dates: DateHabits, board_signs: int) -> Entries | None:
    """The heaviest column of titles has the rows, unless its addresses are those of forums."""
    rules = {"other_link": [".//a"], "name": surroundings.title_rules({}, [page])}
    if tree := trees.tree_rules(page):
        return {"listing": rules | tree[0], "urls": {"thread": tree[1], "forum": []}}
    at_root = is_root(page.url)
    # A news site's front page has a column of titles too, and may link to its forum.
    is_entry = at_root and (board_signs > ENOUGH_SIGNS or is_named_a_forum(page.title + page.url))
    forum_urls, threads = _forums_and_threads(page, is_entry)
    if not at_root and role_by_words(page.url) == Kind.INDEX:
        forum_urls.append(page.url)
    row_rules, thread_urls = _row_rules(page, threads, dates, may_list=is_entry == at_root)
    if not Rules(row_rules.get("row")) and not forum_urls:
        return None
    if thread_urls and not forum_urls and not at_root and page.document.url:
        forum_urls.append(page.url)  # Its sub-forums are addressed as it is.
    return {"listing": rules | row_rules, "urls": {"thread": thread_urls, "forum": forum_urls}}


def _forums_and_threads(page: SamplePage, is_entry: bool) -> tuple[list[str], list[SampleLink]]:
    """Return the addresses of the forums on the page, and the column of the threads' titles."""
    by_weight = sorted(title_columns(page).values(), key=lambda column: -column[0])
    columns = [links for _, links in by_weight if not all(_is_a_date(each.words) for each in links)]
    forums = [links for links in columns if _are_forums(links, is_entry and links is columns[0])]
    others = [links for links in columns if links not in forums]
    threads = others[0] if others else []
    if len(threads) < _FEWEST_ROWS:  # The breadcrumbs can outweigh the title of a lone thread.
        threads = next((links for links in others if _is_titled_as_thread(links[0])), threads)
    return [link.url for links in forums for link in links], threads


def _row_rules(
    page: SamplePage, threads: list[SampleLink], dates: DateHabits, may_list: bool
) -> tuple[dict[str, list[str]], list[str]]:
    """Return the rules for the rows of these titles, and the addresses of their threads.

    Titles that are not marked as those of threads need to be many, and to have dates.
    """
    is_marked = bool(threads) and _is_titled_as_thread(threads[0])
    if not is_marked and not (may_list and len(threads) >= _FEWEST_ROWS):
        return {}, []
    listing = rows.listing_of(rows.link_path([page], threads), [page], {})
    dated = rows.date_columns(listing.rows, DateHabits(dates.language, dates.order))
    if not is_marked and not dated:
        return {}, []
    fits = dict.fromkeys(dated, 1.0)
    rules = listing.rules | rows.choose_dates(dated, fits, fits)
    rules["replies"] = rows.labelled_replies(listing.rows)
    if is_root(page.url) and _lists_loose_threads(page, threads):
        rules["marker"] = rules["row"]
    reply_titles = {f"Re: {link.words}" for link in threads}
    openings = [link for link in threads if link.words not in reply_titles]
    if len(openings) < len(threads):  # Each post has a row, so a thread's row shows its start.
        rules["link"] = [f'({link})[not(starts-with(., "Re: "))]' for link in rules["link"]]
        rules["started"] = rules.pop("last_post", [])
    return rules, [link.url for link in openings] if "row" in rules else []


def _lists_loose_threads(page: SamplePage, threads: list[SampleLink]) -> bool:
    """A front page with a pager is a listing, unless its threads' addresses name their forums."""
    has_pager = any(link.words == "2" and is_root(link.url) for link in page.links)
    return has_pager and not any(_FORUM_PARAMETER.search(link.url) for link in threads)


def _is_a_date(words: str) -> bool:
    return words[:1].isdigit() and looks_like_date(words)


def _is_titled_as_thread(link: SampleLink) -> bool:
    return is_discussion(link.url) or bool(re.search("topic|thread", link.anchor.get("class", "")))


def _are_forums(links: list[SampleLink], heads_entry_page: bool) -> bool:
    role = role_by_words(links[0].url)
    is_named = "forum" in links[0].anchor.get("class", "") and role is None
    return role == Kind.INDEX or is_named or (heads_entry_page and role is None)
