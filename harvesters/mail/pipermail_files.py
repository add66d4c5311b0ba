"""The names that Pipermail gives to its volumes and pages."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harvesters.kit.coverage import start_of_next_month
from harvesters.mail.dates import MONTHS
from slicecore.files import READ_ERRORS, unpacked
from slicecore.window import Window

VOLUME_NAME = r"\d{4}(?:-[^\W\d]+|q[1-4]|\d{4})?|Week-of-Mon-\d{8}"
_TEXT_ENDINGS = (".txt", ".txt.gz")
_PAGE = re.compile(rf"(?:^|/)(?:{VOLUME_NAME})/(?:\d+|thread|subject|author|date|index)\.html$")
_OTHER_FILE = re.compile(
    r"(?P<name>index\.html[^/]*|pipermail\.pck|database/[^/]+|attachments/\d{8}/\w+/[^/]+)$"
)


def period_of(volume: str) -> Window:
    """Return the dates that a volume's name stands for, or all dates for an unknown name."""
    with suppress(ValueError):
        if day := re.fullmatch(r"(Week-of-Mon-)?(\d{8})", volume):
            start = datetime.strptime(day[2], "%Y%m%d").replace(tzinfo=UTC)
            return Window(start, start + timedelta(days=7 if day[1] else 1))
        year, rest = int(volume[:4]), volume[4:].lower()
        if rest.startswith("q"):
            first, last = 3 * int(rest[1:]) - 2, 3 * int(rest[1:])
        elif rest:
            first = last = MONTHS.index(rest[1:4]) + 1
        else:
            first, last = 1, 12
        end = start_of_next_month(datetime(year, last, 1, tzinfo=UTC))
        return Window(datetime(year, first, 1, tzinfo=UTC), end)
    return Window()


def is_volume(path: Path) -> bool:
    """Return whether a file has the name of a text volume, and begins as an mbox does."""
    if re.fullmatch(rf"(?:{VOLUME_NAME})\.txt(?:\.gz)?", path.name):
        with suppress(*READ_ERRORS), unpacked(path) as (plain, _):
            return b"From " in plain.read(16)
    return False


def volume_of_page(path: Path) -> Path | None:
    """Return the volume's folder, if this is one of the HTML pages in it."""
    return path.parent if _PAGE.search(path.as_posix()) else None


def is_beside_volumes(path: Path) -> bool:
    """Return whether a mirror's file only repeats or indexes what its text volumes hold.

    Inside a zip or tar, the name alone decides.
    """
    name = path.as_posix()
    if volume := volume_of_page(path):
        texts = (Path(f"{volume}{ending}") for ending in _TEXT_ENDINGS)
        return not path.exists() or any(text.exists() for text in texts)
    if other := _OTHER_FILE.search(name):
        folder = Path(name[: other.start()])
        is_index = other["name"].startswith("index")
        has_volumes = any(folder.glob("*[0-9]*.txt*"))
        return has_volumes or not path.exists() or (is_index and any(folder.glob("*/*.txt*")))
    return False
