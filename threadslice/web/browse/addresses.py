"""The addresses of `browse`, and the query that an address stands for.

Every page lies directly under the secret path, so that all links can be relative.
"""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote, urlencode

from slicecore.errors import UsageError
from storage.database import Database
from storage.read.files import StoredFile
from storage.read.query import PostQuery, checked_query, forum_and_below
from storage.read.stored import StoredPost
from threadslice.exports.rows import global_id
from threadslice.web.pages.files import saved_name
from threadslice.web.pages.threads import Addresses

# `forum` and `member` are a source and an id, joined by a colon. `author` is a name.
FILTERS = ("q", "source", "forum", "author", "member", "from", "to")


def address(view: str, /, **params: object) -> str:
    given = {
        name: value for name, value in params.items() if value and (name, value) != ("page", 1)
    }
    return f"{view}?{urlencode(given, safe=':*')}" if given else view


class BrowseAddresses(Addresses):
    def thread(self, source: str, thread_id: str, page: int = 1) -> str:
        return address("thread", source=source, id=thread_id, page=page)

    def forum(self, source: str, forum_id: str | None) -> str:
        if forum_id is None:
            return address("threads", source=source)
        return address("threads", forum=global_id(source, forum_id))

    def author(self, source: str, author_id: str | None, name: str | None) -> str:
        if author_id is None:
            return address("posts", source=source, author=name)
        return address("posts", member=global_id(source, author_id))

    def file(self, file: StoredFile) -> str | None:
        return f"files/{saved_name(file)}"

    def capture(self, post: StoredPost) -> str | None:
        return post.capture_id and address("capture", source=post.source, id=post.id)


def query_of(database: Database, asked: Mapping[str, str], keep_deleted: bool) -> PostQuery:
    """Return the query for the filters in an address. Raise `UsageError` for a malformed one."""
    forum_source, _, forum_id = map(unquote, asked.get("forum", "").partition(":"))
    member_source, _, member_id = map(unquote, asked.get("member", "").partition(":"))
    sources = {asked.get("source", ""), forum_source, member_source} - {""}
    if len(sources) > 1:
        raise UsageError("That forum or author belongs to another source. Choose all sources.")
    query = checked_query(
        database,
        source=list(sources),
        author=asked.get("author", ()),
        start=asked.get("from"),
        end=asked.get("to"),
        match=asked.get("q", ()),
        keep_deleted=keep_deleted,
    )
    if forum_id:
        query = replace(query, forums=forum_and_below(database, forum_source, forum_id))
    return replace(query, author_ids=(member_id,)) if member_id else query
