"""Shows the page that a post was read from."""

from typing import Any

import sqlalchemy as sa
from markupsafe import Markup

from slicecore.errors import UsageError
from storage.database import Database
from storage.read.taken_down import capture_check
from storage.schema import all_posts, captures, posts
from storage.warc.reader import captured_response
from threadslice.web.pages.bodies import safe_html


def shown_capture(
    database: Database, source: str, post_id: str, keep_deleted: bool
) -> dict[str, Any]:
    """Return what `capture.html` needs. Raise `UsageError` if the capture cannot be shown."""
    post = posts.c
    read_from = (captures.c.source == post.source) & (captures.c.id == post.capture_id)
    query = sa.select(captures, post.thread_id).join_from(posts, captures, read_from)
    found = database.rows(query.where(post.source == source, post.id == post_id))
    if not found:
        raise UsageError("The snapshot holds no capture of this post.")
    [row] = found
    if not keep_deleted and _may_show_deleted_post(database, row):
        raise UsageError(
            "This capture may show a post that has since been deleted, so it is withheld. "
            "To see it, start browse with --keep-deleted."
        )
    response = captured_response(database, row)
    if response is None:
        raise UsageError("This capture cannot be read: its file was not kept, or has been moved.")
    text = response.text()
    is_page = "html" in (response.header("content-type") or "html") and text.lstrip()[:1] == "<"
    body = safe_html(text, row.url) if is_page else Markup("<pre>{}</pre>").format(text)
    return {"capture": row, "body": body}


def _may_show_deleted_post(database: Database, row: Any) -> bool:
    """Any page of a thread can quote its deleted posts, or repeat its title."""
    post = all_posts.c
    in_thread = (post.source == row.source, post.thread_id == row.thread_id)
    if database.rows(sa.select(post.id).where(*in_thread, post.deleted, post.text != "").limit(1)):
        return True
    with capture_check(database) as is_clear:
        return not is_clear(row, True)
