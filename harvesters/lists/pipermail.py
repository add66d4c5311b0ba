"""Pipermail, the archive of Mailman 2."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urljoin

from w3lib.encoding import html_body_declared_encoding

from harvesters.lists.adapter import ListAdapter
from harvesters.lists.server import (
    ARCHIVING_LAG,
    ListServer,
    MailingList,
    Volume,
    links_of,
    mbox_in,
    not_understood,
)
from harvesters.lists.settings import ListSettings
from harvesters.mail.pipermail_files import VOLUME_NAME, period_of
from slicecore.errors import Missed
from slicecore.records import Reason

_TEXT = re.compile(rf"(?P<folder>.*/)(?P<name>{VOLUME_NAME})\.txt(?:\.gz)?")
_PAGE = re.compile(rf"(?P<folder>.*/)(?P<name>{VOLUME_NAME})/(?:\w+\.html)?(?:#\w*)?")
_ARCHIVE = re.compile(r".*/(?:pipermail|archives?|private)/[^/?#]+/")
_LIST_INFO = re.compile(r".*/listinfo(?:\.cgi)?/(?P<name>[^/?#]+)/?")
_MESSAGE_LINK = re.compile(rb'<li><a href="(\d+)\.html"', re.IGNORECASE)


class Pipermail(ListServer):
    REQUESTS_TO_COUNT = 1

    def lists(self, url: str) -> list[MailingList]:
        if inside := _PAGE.fullmatch(url) or _TEXT.fullmatch(url):
            return [_list_at(inside["folder"])]
        if _ARCHIVE.fullmatch(url):
            return [_list_at(url)]
        page = self.http.get(url).expect_ok()
        links = links_of(page)
        folder = urljoin(page.url, ".")
        if any((found := _PAGE.fullmatch(link)) and found["folder"] == folder for link in links):
            return [_list_at(folder)]
        if archives := list(filter(_ARCHIVE.fullmatch, links)):
            return list(map(_list_at, archives))
        # The server's index links each list's own page, which says where its archive is.
        pages = filter(None, map(_LIST_INFO.fullmatch, links))
        return [MailingList(unquote(each["name"]).lower(), each[0]) for each in pages]

    def volumes(self, mailing_list: MailingList) -> Iterator[Volume]:
        index = self.http.get(mailing_list.url).expect_ok()
        if _LIST_INFO.fullmatch(mailing_list.url):
            if not (archive := next(filter(_ARCHIVE.fullmatch, links_of(index)), None)):
                raise Missed(Reason.NOT_FOUND, index.url, "the list has no archive")
            index = self.http.get(archive).expect_ok()
        links = links_of(index)
        # A volume whose text is not linked may have one still. If not, that is its gap.
        pages = filter(None, map(_PAGE.fullmatch, links))
        urls = {each["name"]: f"{each['folder']}{each['name']}.txt" for each in pages}
        urls |= {each["name"]: each[0] for each in filter(None, map(_TEXT.fullmatch, links))}
        if not urls and b"password" in index.body.lower():
            raise Missed(Reason.LOGIN, index.url, "the archive is for members: give `cookies`")
        if not urls and b"no archives" not in index.body and b"currently empty" not in index.body:
            raise not_understood(index.url, "it lists no volumes")
        encoding = html_body_declared_encoding(index.body)
        for name, url in urls.items():
            yield Volume(
                mailing_list,
                url,
                period_of(name),
                encoding=None if encoding == "utf-8" else encoding,
            )

    def download(self, volume: Volume, is_repair: bool) -> IO[bytes]:
        """The packed text is made once a night, so the plain one can be ahead of it."""
        is_open = volume.period.end + ARCHIVING_LAG > datetime.now(UTC)
        if volume.url.endswith(".gz") and (is_repair or is_open):
            with suppress(Missed):
                return mbox_in(self.request_mbox(volume.url.removesuffix(".gz")))
        return super().download(volume, is_repair)

    def count(self, volume: Volume) -> int | None:
        with suppress(Missed):
            page = self.http.get(re.sub(r"\.txt(\.gz)?$", "/date.html", volume.url)).expect_ok()
            self.http.replies.remove(page)  # It names every author, and no post would cite it.
            return len(set(_MESSAGE_LINK.findall(page.body))) or None
        return None


def _list_at(folder: str) -> MailingList:
    return MailingList(unquote(folder.rstrip("/").rpartition("/")[2]).lower(), folder)


class PipermailSettings(ListSettings):
    def forum_of_file(self, path: Path) -> str | None:
        """In a mirror, each list's folder has its name."""
        name = path.parent.name.lower()
        return name if self.wants_group(name) else None


class PipermailAdapter(ListAdapter):
    Settings = PipermailSettings
    Server = Pipermail
