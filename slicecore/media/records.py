"""The tasks and records of `harvest --media`."""

from dataclasses import dataclass
from hashlib import sha256

from slicecore.adapter import LOCAL, Task, TaskArgs
from slicecore.http.messages import Response

NOT_YET = "not fetched yet"
REMOVED = "removed picture"
OVER_BUDGET = "over the budget"
_AFTER_ALL_POSTS = 1000


@dataclass
class ListFiles(TaskArgs):
    """Find the files of the source's stored posts, and get or queue those that are missing."""

    kind = "media: list"


@dataclass
class FetchFile(TaskArgs):
    """Get the file that is listed under `url` from `address`, or from the archive's copy of it."""

    kind = "media: fetch"
    url: str
    address: str
    archived: bool = False


@dataclass
class FindPlaceholders(TaskArgs):
    """Find the pictures that a host sends in place of many others."""

    kind = "media: placeholders"


MEDIA_KINDS = (ListFiles.kind, FetchFile.kind, FindPlaceholders.kind)
KEY_PREFIX = "media: "


def first_media_tasks() -> list[Task]:
    return [
        Task.of(args, args.kind, LOCAL, phase=phase)
        for phase, args in enumerate([ListFiles(), FindPlaceholders()], _AFTER_ALL_POSTS)
    ]


def fetch_key(url: str, archived: bool) -> str:
    return f"{KEY_PREFIX}{sha256(url.encode()).hexdigest()[:32]}{' archived' * archived}"


@dataclass(slots=True)
class WantedFile:
    """A file that a post shows or has attached. Without a `post_id`, a page needs it."""

    url: str
    thread_id: str
    post_id: str = ""
    position: int = 0
    inline: bool = False
    name: str | None = None


@dataclass(slots=True)
class FoundFile:
    """The content of an address. The response's id follows from the `digest`."""

    url: str
    response: Response
    digest: str
    media_type: str
    name: str | None


@dataclass(slots=True)
class MissingFile:
    """Why an address has no content. `digest` names stored content that proved not to be it."""

    url: str
    reason: str
    digest: str | None = None


FileRecord = WantedFile | FoundFile | MissingFile
