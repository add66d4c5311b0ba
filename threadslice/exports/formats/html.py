"""A static site, which opens from a folder or from any web server."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib import resources
from typing import Any

from storage.read.stored import StoredPost, StoredThread
from storage.read.summary import source_statuses
from storage.scratch import SortedFile
from threadslice.exports.corpus import Corpus
from threadslice.exports.folder import Folder
from threadslice.web.pages.missing import MOST_GAPS_LISTED, selection_in_words, thread_gaps
from threadslice.web.pages.paging import PageLinks, page_count
from threadslice.web.pages.threads import Addresses, ThreadPages, source_types
from threadslice.web.rendering import shortened, templates
from threadslice.web.site.addresses import (
    ROOT,
    LocalCopies,
    SiteAddresses,
    author_page,
    forum_page,
    numbered,
    page_name,
)
from threadslice.web.site.files import FileCopies
from threadslice.web.site.lists import Lists
from threadslice.web.site.search import SearchData

_AUTHORS = "authors/index.html"
_MENU = {
    "Forums": "index.html",
    "Authors": _AUTHORS,
    "Search": "search/index.html",
    "Missing": "missing.html",
}
_POLICY = "default-src 'none'; style-src {0}; script-src {0}; img-src {0} data:".format(
    "'self' file:"
)
_EXCERPT = 200


def write(corpus: Corpus, folder: Folder) -> None:
    with SortedFile() as index, SortedFile() as entries, SortedFile() as written:
        copies, files = LocalCopies(index), FileCopies(corpus.database, folder, written)
        addresses = partial(SiteAddresses, copies, files)
        if not corpus.pseudonymiser:  # That leaves no link to the board.
            for thread in corpus.filters.threads(corpus.database):
                copies.add(thread, addresses(ROOT))
        site = _Site(corpus, folder, addresses, Lists(entries))
        for thread in corpus.threads():
            site.write_thread(thread)
        site.write_lists()
        site.write_front_pages()
    if files.unreadable:
        corpus.notes.append(
            f"Files left out because their WARC file is gone or damaged: {files.unreadable:,}."
        )


class _Site:
    """`addresses` takes the way from a page to the site's folder."""

    def __init__(
        self, corpus: Corpus, folder: Folder, addresses: Callable[[str], Addresses], lists: Lists
    ) -> None:
        self._corpus = corpus
        self._folder = folder
        self._addresses = addresses
        self._lists = lists
        self._search = SearchData(folder)
        self._forums: dict[str, dict[str, Any]] = {}
        self._sources = _sources(corpus)
        self._has_gaps = any(source["state"] != "complete" for source in self._sources)
        self._gaps = {} if corpus.pseudonymiser else thread_gaps(corpus.database)
        self._types = source_types(corpus.database)

    def write_thread(self, thread: StoredThread) -> None:
        gaps = self._gaps.get((thread.source, thread.id), [])
        source_type = self._types.get(thread.source, "")
        pages = ThreadPages(thread, self._addresses(ROOT), gaps, source_type)
        for number in range(1, page_count(len(thread.posts)) + 1):
            page = pages.page(number)
            self._write(page_name("threads", thread.source, thread.id, page=number), "thread", page)
            for shown in page["posts"]:
                self._list_post(thread, shown.post, shown.address)
        forum = forum_page(thread.source, thread.forum_id)
        about = {"source": thread.source, "id": thread.forum_id, "name": thread.forum, "threads": 0}
        self._forums.setdefault(forum, about)["threads"] += 1
        entry = _fields(thread, "source id title forum forum_id started_at")
        self._lists.add(forum, str(thread.started_at), entry | {"posts": len(thread.posts)})

    def _list_post(self, thread: StoredThread, post: StoredPost, address: str) -> None:
        """Add a post to its author's page and to the search."""
        if post.author or post.author_id:
            entry = _fields(post, "source author author_id created_at date_precision deleted")
            excerpt = shortened(post.own_text, _EXCERPT)
            entry |= {"title": thread.title, "address": address, "excerpt": excerpt}
            page = author_page(post.source, post.author_id, post.author)
            self._lists.add(page, str(post.created_at), entry)
        day = post.created_at and post.created_at.date()
        words = {"title": thread.title, "author": post.author, "text": post.own_text}
        self._search.add(words | {"day": day, "opening": post.opening, "address": address})

    def write_lists(self) -> None:
        with SortedFile() as entries:
            authors = Lists(entries)
            for name, pager, items in self._lists.pages():
                first = items[0]
                if name in self._forums:
                    self._write_list(
                        name, "thread", first["forum"] or first["source"], pager, items
                    )
                    continue
                self._write_list(name, "post", first["author"], pager, items)
                if pager.number == 1:
                    author = {key: first[key] for key in ("source", "author", "author_id")}
                    order = (first["author"] or "").casefold()
                    authors.add(_AUTHORS, order, author | {"posts": pager.total})
            nobody: tuple[str, PageLinks, list[Any]] = (_AUTHORS, PageLinks(1, 0, str), [])
            for name, pager, items in authors.pages() if authors.sizes else [nobody]:
                self._write_list(name, "author", "Authors", pager, items)

    def _write_list(
        self, name: str, kind: str, heading: str | None, pager: PageLinks, items: list[Any]
    ) -> None:
        values = {"kind": kind, "heading": heading, "pager": pager, "items": items}
        self._write(numbered(name, pager.number), "list", values)

    def write_front_pages(self) -> None:
        self._search.flush()
        forums = sorted(self._forums.values(), key=lambda forum: (forum["name"] or "").casefold())
        about = selection_in_words(self._corpus.database)
        totals: Counter[str] = Counter()
        for forum in forums:
            totals[forum["source"]] += forum["threads"]
        self._write(_MENU["Forums"], "forums", {"forums": forums, "totals": totals, "about": about})
        self._write(_MENU["Search"], "search", {"parts": self._search.parts})
        filters = self._corpus.description()["filters"].keys() - {"keep_deleted"}
        self._write(_MENU["Missing"], "missing", {"sources": self._sources, "filters": filters})
        for name in ("style.css", "search.js"):
            with self._folder.file(name) as file:
                file.write(
                    (resources.files("threadslice.web") / "templates/pages" / name).read_bytes()
                )

    def _write(self, name: str, template: str, values: dict[str, Any]) -> None:
        root = ROOT if "/" in name else ""
        site = {
            "name": self._sources[0]["name"] if len(self._sources) == 1 else "Discussion archive",
            "root": root,
            "menu": {label: root + page for label, page in _MENU.items()},
            "has_gaps": self._has_gaps,
            "policy": _POLICY,
        }
        page = templates.get_template(f"pages/{template}.html")
        text = page.render(values, site=site, addresses=self._addresses(root))
        with self._folder.file(name) as file:
            file.write(text.encode())


def _sources(corpus: Corpus) -> list[dict[str, Any]]:
    """Return how each source stands. A gap's address and detail can name people."""
    described = corpus.description()["sources"]
    if corpus.pseudonymiser:
        return [source | {"gaps_by_reason": source["gaps"]} for source in described]
    names = {source["name"] for source in described}
    statuses = source_statuses(corpus.database, MOST_GAPS_LISTED)
    return [asdict(status) for status in statuses if status.name in names]


def _fields(record: object, names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names.split()}
