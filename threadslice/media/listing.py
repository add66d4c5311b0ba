"""Reads a source's stored posts, pages and messages for the files that they name."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from harvesters.kit.input_files import DAMAGE, members
from harvesters.kit.two_pass import Located
from harvesters.mail.mbox import messages_in
from harvesters.mail.message import Message
from harvesters.mail.mime import Unreadable
from harvesters.mail.settings import MailSettings
from slicecore.body import Attachment
from slicecore.limits import TooLarge
from slicecore.media.addresses import IN_MESSAGE, files_of_post, page_resources, part_address
from slicecore.media.records import WantedFile
from slicecore.settings import SourceSettings
from storage.database import Database
from storage.schema import captures, files, links, posts
from storage.statements import in_pages
from storage.warc.reader import stored_responses

AT_ONCE = 100
_post, _file = posts.c, files.c


def files_of_posts(database: Database, source: str, with_images: bool) -> Iterator[WantedFile]:
    names = ("id", "thread_id", "opening", "url", "text", "html", "meta")
    query = sa.select(*_post[names]).where(_post.source == source, ~_post.deleted)
    for page in in_pages(database.rows, query, _post.id, AT_ONCE):
        linked = _links_of(database, source, page)
        for post in page:
            urls = linked[post.thread_id, post.id] + linked[post.thread_id, ""] * post.opening
            with suppress(TooLarge):
                for position, file in enumerate(files_of_post(post, urls, with_images)):
                    url = file.url or ""
                    yield WantedFile(
                        url, post.thread_id, post.id, position, file.is_inline, file.name
                    )


def files_of_pages(database: Database, source: str) -> Iterator[WantedFile]:
    """Yield what the pages of the source's posts need to replay. An address may come again."""
    cited = sa.select(_post.capture_id).where(_post.source == source)
    query = sa.select(captures).where(captures.c.source == source, captures.c.id.in_(cited))
    for rows in in_pages(database.rows, query, captures.c.id, AT_ONCE):
        found: dict[str, bool] = {}
        for page in stored_responses(database, rows):
            with suppress(TooLarge):
                found |= page_resources(page)
        yield from (WantedFile(url, "", inline=inline) for url, inline in found.items())


def parts_of_messages(
    database: Database, settings: SourceSettings
) -> Iterator[tuple[str, Attachment, bytes]]:
    """Yield the attachments of the messages that lack one, each with its address and content."""
    lacking = sa.select(_file.post_id).where(
        _file.source == settings.name, _file.digest.is_(None), _file.url.startswith(IN_MESSAGE)
    )
    if not database.rows(lacking.limit(1)):
        return
    messages = (
        saved_messages(settings) if settings.files else _captured(database, settings, lacking)
    )
    for message in messages:
        first = part_address(message.id, 0).rpartition("/")[0]
        is_its = _file.url.between(f"{first}/0", f"{first}/:")
        if not message.is_message or not database.rows(lacking.where(is_its).limit(1)):
            continue
        with suppress(Unreadable):
            for number, (part, content) in enumerate(message.attached_files()):
                yield part_address(message.id, number), part, content


def saved_messages(settings: SourceSettings) -> Iterator[Message]:
    if not isinstance(settings, MailSettings):
        return
    for path in settings.paths():
        with suppress(*DAMAGE):  # Reading the posts has reported it.
            for member in members(path):
                for each in messages_in(member, settings.max_reply_bytes):
                    if isinstance(each, Located):
                        yield Message(each.value, settings.encoding)


def _captured(database: Database, settings: SourceSettings, post_ids: Any) -> Iterator[Message]:
    # A list that was given only by its address has the settings of a board.
    encoding = getattr(settings, "encoding", None) or MailSettings.model_fields["encoding"].default
    cited = sa.select(_post.capture_id).where(_post.source == settings.name, _post.id.in_(post_ids))
    query = sa.select(captures).where(captures.c.source == settings.name, captures.c.id.in_(cited))
    for rows in in_pages(database.rows, query, captures.c.id, AT_ONCE):
        yield from (Message(each.body, encoding) for each in stored_responses(database, rows))


def _links_of(database: Database, source: str, page: list[Any]) -> dict[tuple[str, str], list[str]]:
    link = links.c
    query = sa.select(link.thread_id, link.post_id, link.url).where(
        link.source == source,
        link.thread_id.in_({post.thread_id for post in page}),
        link.post_id.in_(["", *(post.id for post in page)]),
    )
    found = defaultdict(list)
    for thread_id, post_id, url in database.rows(query.order_by(link.position)):
        found[thread_id, post_id].append(url)
    return found
