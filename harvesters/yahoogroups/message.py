"""One message as Yahoo's API gave it."""

import html
import re
from base64 import b64decode
from datetime import datetime
from pathlib import PurePath
from typing import Any

from harvesters.kit.saved_responses import Saved
from harvesters.mail.message import Message, ids_in
from harvesters.mail.mime import Unreadable
from slicecore.records import Post
from slicecore.window import from_epoch

_GROUP_IN_URL = re.compile(r"(?:/api/v\d/groups|yahoogroups:v1/group)/([^/]+)/")
_PLAIN_FOLDERS = re.compile(r"e?mails?|messages?([-_]json)?|topics?|raw|json|\d+", re.IGNORECASE)
_TRUNCATED = "(Message over 64 KB, truncated)"
_WITHHELD = "[ Attachment content not displayed ]"
_MOST_ANCESTORS = 10
_WORDLESS = -1
_KEPT = ("profile", "spamInfo", "systemMessage", "numMessagesInTopic")


class GroupMessage:
    """A saved message, raw or as HTML. Other JSON raises KeyError, TypeError or ValueError."""

    def __init__(self, fields: dict[str, Any], saved: Saved, group: str | None) -> None:
        self.capture = saved.capture
        self.is_raw = "rawEmail" in fields
        self._fields = fields
        self._number = int(fields["msgId"])
        self._topic = int(fields.get("topicId") or self._number)
        self.promised = int(fields.get("numMessagesInTopic") or 0)
        self.message = Message(self._as_mail().encode(errors="replace"))
        self.group = (_named_in(saved.url) or group or _folder_of(saved.url)).lower()
        self.id, self.thread_id = f"{self.group}/{self._number}", f"{self.group}/{self._topic}"
        self.opens = self._number == self._topic
        stamp = str(fields.get("postDate"))
        self.stamp = stamp if re.fullmatch(r"[0-9]{9,10}", stamp) else None
        self.moment = self._moment()

    @property
    def form(self) -> int:
        """Rank this copy among others: raw is best, unless Yahoo took the words out of it."""
        return _WORDLESS if self.is_withheld else int(self.is_raw)

    @property
    def is_withheld(self) -> bool:
        if _WITHHELD not in self._fields.get("rawEmail", ""):
            return False
        try:
            return not self.message.post("", "").text.replace(_WITHHELD, "").strip()
        except Unreadable:
            return False

    @property
    def title(self) -> str | None:
        return self._text("subject") or self.message.title

    @property
    def group_url(self) -> str:
        return f"https://groups.yahoo.com/neo/groups/{self.group}"

    @property
    def thread_url(self) -> str:
        return f"{self.group_url}/conversations/topics/{self._topic}"

    @property
    def message_id(self) -> str | None:
        own = self._ids("messageIdInHeader", "message-id")
        return own[0] if own else None

    @property
    def ancestors(self) -> list[str]:
        """The ids of its ancestors, nearest first."""
        answered = self._ids("inReplyToHeader", "in-reply-to")
        references = self._ids("referencesHeader", "references")
        return [*answered[:1], *reversed(references[-_MOST_ANCESTORS:])]

    def post(self) -> Post:
        """Return the message as a post. Raises Unreadable."""
        fields = self._fields
        post = self.message.post(self.id, self.thread_id)
        post.created_at = self.moment
        post.date_precision = "second"
        if self.stamp:
            post.zone_error_hours = 0
        if post.body and _WITHHELD in post.text:
            post.meta["withheld"] = "text" if self.is_withheld else "attachment"
            post.text = post.body.text = post.text.replace(_WITHHELD, "").strip()
        post.date_text = str(fields.get("postDate") or post.date_text)
        post.opening = self.opens
        post.url = f"{self.group_url}/conversations/messages/{self._number}"
        post.author = self._text("authorName") or self._text("profile") or post.author
        # Yahoo cut the domain off addresses, so they no longer tell people apart.
        post.author_id = str(fields["userId"]) if fields.get("userId") else None
        post.meta |= {key: fields[key] for key in _KEPT if fields.get(key)}
        if _TRUNCATED in fields.get("rawEmail", "")[-200:]:
            post.meta["truncated"] = True
        return post

    def _as_mail(self) -> str:
        if self.is_raw:
            return html.unescape(self._fields["rawEmail"])
        sender = " ".join(self._text("from").split())
        return f"From: {sender}\nContent-Type: text/html\n\n" + str(self._fields["messageBody"])

    def _moment(self) -> datetime | None:
        """Return Yahoo's date for the message, which is more reliable than the sender's."""
        if self.stamp:
            return from_epoch(self.stamp)
        return self.message.dated.moment if self.message.dated else None

    def _ids(self, key: str, header: str) -> list[str]:
        """Return a header's ids up to the @, where Yahoo cut most. It kept some in base64."""
        try:
            whole = b64decode((self._fields.get("headers") or {}).get(key) or "").decode("latin-1")
        except (ValueError, TypeError):
            whole = ""
        ids = ids_in(whole or self.message.fields.get(header, ""))
        return [each.partition("@")[0] for each in ids]

    def _text(self, key: str) -> str:
        return html.unescape(str(self._fields.get(key) or "")).strip()


def _folder_of(file: str) -> str:
    """Return the folder named after the group. Headers cannot tell, as groups were renamed."""
    folders = reversed(PurePath(file).parent.parts)
    return next((name for name in folders if not _PLAIN_FOLDERS.fullmatch(name)), "group")


def _named_in(url: str) -> str | None:
    found = _GROUP_IN_URL.search(url)
    return found[1] if found else None
