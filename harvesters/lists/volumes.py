"""Downloads volumes into temporary files, and reads their messages."""

import shutil
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from harvesters.kit.input_files import DAMAGE, members
from harvesters.kit.two_pass import Located, ParseError, batches
from harvesters.lists.server import ListServer, Volume
from harvesters.lists.settings import ListSettings
from harvesters.mail.mbox import CUT_OFF, messages_in
from harvesters.mail.message import Message
from slicecore.errors import Missed
from slicecore.records import Reason

_OK = 200


class VolumeFiles:
    """Keeps a run's volumes between its two readings of them. A resumed run downloads anew."""

    def __init__(self) -> None:
        self._folder: TemporaryDirectory[str] | None = None

    def path(self, volume: Volume) -> Path:
        self._folder = self._folder or TemporaryDirectory(prefix="threadslice-")
        return Path(self._folder.name, sha256(volume.url.encode()).hexdigest())

    def download(self, server: ListServer, volume: Volume, is_repair: bool = False) -> None:
        """Fetch a volume. It is not captured, since it holds messages that must not be kept."""
        replies, earlier = server.http.replies, len(server.http.replies)
        try:
            mbox = server.download(volume, is_repair)
        finally:
            replies[earlier:] = [each for each in replies[earlier:] if each.status != _OK]
        with mbox:
            mbox.seek(0)
            if mbox.read(1000).lstrip().startswith(b"<"):
                why = "a web page came in place of the mbox. If the list is private, give `cookies`"
                raise Missed(Reason.ERROR_PAGE, volume.url, why)
            mbox.seek(0)
            with self.path(volume).open("wb") as saved:
                shutil.copyfileobj(mbox, saved)

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
            self._folder = None


class VolumeReader:
    """Reads one downloaded volume. Afterwards, its attributes say how whole that was."""

    def __init__(self, volume: Volume, path: Path, settings: ListSettings) -> None:
        self._entries = 0
        self._seen: set[int] = set()
        self.is_cut_off = False
        self.flaws: list[ParseError] = []
        self._volume = volume
        self._path = path
        self._most_bytes = settings.max_reply_bytes
        is_given = "encoding" in settings.model_fields_set
        self._encoding = settings.encoding if is_given else volume.encoding or settings.encoding

    def count(self, promised: int | None) -> int:
        """Return the number of messages. Some files hold each twice, and indexes count it once."""
        is_doubled = self._entries >= 1.5 * len(self._seen)
        return len(self._seen) if is_doubled and self._entries != promised else self._entries

    def batches(self) -> Iterator[list[Message]]:
        for batch in batches(self._whole_entries(), lambda entry: entry.size):
            messages = []
            for entry in batch:
                message = Message(entry.value, self._encoding)
                # A list's own name counts, whichever list or newsgroup the headers name.
                message.groups = [self._volume.list.name]
                message.fields.pop("newsgroups", None)
                if message.is_message:
                    messages.append(message)
                    self._seen.add(hash(message.given_id))
                else:
                    self._note(entry.flaw("this is not a mail message"))
            yield messages

    def _whole_entries(self) -> Iterator[Located[bytes]]:
        """Yield each message once the next has begun, so that half of one is never stored."""
        held = None
        try:
            for member in members(self._path):
                for entry in messages_in(member, self._most_bytes):
                    if isinstance(entry, ParseError) and entry.why == CUT_OFF:
                        self.is_cut_off = True
                        return
                    self._entries += 1
                    if isinstance(entry, ParseError):
                        self._note(entry)
                        continue
                    if held:
                        yield held
                    held = entry
        except DAMAGE:
            self.is_cut_off = True
        if held:
            yield held

    def _note(self, flaw: ParseError) -> None:
        if all(flaw.reason != earlier.reason for earlier in self.flaws):
            self.flaws.append(flaw)
