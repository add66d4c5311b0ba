"""HyperKitty, the archive of Mailman 3: its mbox export, or its API where the export is off."""

import re
from base64 import b32encode
from collections.abc import Iterator
from datetime import datetime, timedelta
from email.mime.base import MIMEBase
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime
from hashlib import sha1
from io import BytesIO
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from harvesters.lists.adapter import ListAdapter
from harvesters.lists.server import (
    ALL_MAIL,
    ListServer,
    MailingList,
    Volume,
    links_of,
)
from slicecore.errors import Missed
from slicecore.records import Reason
from slicecore.window import Select, Window

_LIST = re.compile(r"(?P<base>.*/)list/(?P<name>[^/@]+(?:@|%40)[^/@]+)(?:/.*)?")
_EXPORT_IS_OFF = 400
_FORBIDDEN = 403
_PAGE_SIZE = 500


class HyperKitty(ListServer):
    def lists(self, url: str) -> Iterator[MailingList]:
        if found := _LIST.fullmatch(url):
            yield _list_at(found["base"], found["name"])
            return
        pages, names = [url], set()
        for page_url in pages:
            page = self.http.get(page_url).expect_ok()
            for link in links_of(page):
                if (found := _LIST.fullmatch(link)) and found["name"] not in names:
                    names.add(found["name"])
                    yield _list_at(found["base"], found["name"])
                elif re.search(rf"[?&]page={len(pages) + 1}(?!\d)", link):
                    pages.append(link)

    def volumes(self, mailing_list: MailingList) -> Iterator[Volume]:
        no_days = _export(mailing_list, Window(ALL_MAIL.start, ALL_MAIL.start))
        trial = self.http.get(no_days.url)
        if trial.status == _EXPORT_IS_OFF:
            return self._threads(mailing_list)
        if trial.status == _FORBIDDEN:
            raise Missed(Reason.LOGIN, mailing_list.url, "the list is private: give `cookies`")
        trial.expect_ok()
        return (_export(mailing_list, period) for period in self.periods())

    def download(self, volume: Volume, is_repair: bool) -> IO[bytes]:
        if not volume.has_whole_threads:
            return super().download(volume, is_repair)
        listed = list(self._rows(volume.url))
        ids = {_hash_in(row["url"]): row["message_id"] for row in listed}
        emails = (self._json(f"{_api(volume.list)}email/{each}/") for each in ids)
        name = volume.list.name
        messages = (_as_mbox(each, name, ids.get(_hash_in(each["parent"]))) for each in emails)
        return BytesIO(b"".join(messages))

    def message_url(self, mailing_list: MailingList, message_id: str) -> str:
        digest = sha1(message_id.strip("<>").encode(), usedforsecurity=False).digest()
        return f"{mailing_list.url}message/{b32encode(digest).decode()}/"

    def _threads(self, mailing_list: MailingList) -> Iterator[Volume]:
        """Yield each wanted thread as a volume. The API cannot filter, so all dates are listed."""
        api = _api(mailing_list)
        window = self.selection.window
        wanted = set()
        last_dates: dict[str, datetime] = {}
        for row in self._rows(f"{api}emails/"):
            thread, moment = _hash_in(row["thread"]), datetime.fromisoformat(row["date"])
            last_dates[thread] = max(moment, last_dates.get(thread, moment))
            if moment in window and (self.selection.mode != Select.STARTED or not row["parent"]):
                wanted.add(thread)
        for thread in sorted(wanted):
            # A new reply changes the period, which tells an update to read the thread again.
            period = Window(window.start, last_dates[thread] + timedelta(seconds=1))
            url = f"{api}thread/{thread}/emails/"
            yield Volume(mailing_list, url, period, has_whole_threads=True)

    def _rows(self, url: str) -> Iterator[dict[str, Any]]:
        """Yield a listing's rows. Whether and how it is paged depends on the site's settings."""
        page_url = f"{url}?limit={_PAGE_SIZE}"
        while True:
            page = self._json(page_url)
            yield from page if isinstance(page, list) else page["results"]
            if isinstance(page, list) or not page["next"]:
                return
            page_url = f"{url}?{urlsplit(page['next']).query}"

    def _json(self, url: str) -> Any:
        response = self.http.get(url, headers={"Accept": "application/json"})
        self.http.replies.remove(response)  # A long listing would otherwise stay in memory.
        if response.status >= _EXPORT_IS_OFF:
            why = f"the mbox export is off, and the API answers HTTP {response.status}"
            raise Missed(Reason.REFUSED, url, why)
        return response.json()


def _list_at(base: str, name: str) -> MailingList:
    return MailingList(unquote(name).lower(), f"{base}list/{name}/")


def _export(mailing_list: MailingList, period: Window) -> Volume:
    dates = f"start={period.start:%Y-%m-%d}&end={period.end:%Y-%m-%d}"
    return Volume(mailing_list, f"{mailing_list.url}export/mail.mbox.gz?{dates}", period)


def _api(mailing_list: MailingList) -> str:
    base, _, name = mailing_list.url.rpartition("/list/")
    return f"{base}/api/list/{name}"


def _hash_in(url: str | None) -> str:
    return urlsplit(url or "").path.rstrip("/").rpartition("/")[2]


def _as_mbox(fields: dict[str, Any], list_address: str, parent_id: str | None) -> bytes:
    """Rebuild a message from the API's fields, as the export would."""
    address = fields["sender"]["address"].replace(" (a) ", "@")
    headers = {
        "From": f"{fields['sender_name'] or ''} <{address}>",
        "To": list_address,
        "Subject": fields["subject"],
        "Date": format_datetime(datetime.fromisoformat(fields["date"])),
        "Message-ID": f"<{fields['message_id']}>",
        "In-Reply-To": f"<{parent_id}>" if parent_id else "",
    }
    body = MIMEMultipart(_subparts=[MIMEText(fields["content"], _charset="utf-8")])
    for attachment in fields["attachments"]:
        part = MIMEBase(*attachment["content_type"].partition("/")[::2])
        part.add_header("Content-Disposition", "attachment", filename=attachment["name"])
        part.set_payload("")
        body.attach(part)
    head = "".join(f"{name}: {' '.join(value.split())}\n" for name, value in headers.items())
    return b"From hyperkitty\n" + head.encode() + body.as_bytes() + b"\n"


class HyperKittyAdapter(ListAdapter):
    Server = HyperKitty
