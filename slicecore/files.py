"""Opening the user's files, compressed or not."""

import bz2
import glob
import gzip
import hashlib
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain, filterfalse
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

# Reddit's dumps declare a window of 2 GiB, which zstd refuses by default.
ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ": "xz",
    _ZSTD_MAGIC: "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd begins with a frame to be skipped.
}
_CORRUPTION = re.compile("checksum|CRC|[Cc]orrupt|Invalid data|while decompressing")
_ESCAPED = "percent-encoded:"
# Other hidden names are read: a Maildir keeps each of its folders under one.
_LITTER = re.compile(
    r"__MACOSX|Thumbs\.db|desktop\.ini"
    r"|\.(_.*|DS_Store|AppleDouble|Spotlight-V100|fseventsd|localized|directory|Trash(es|-\d+)?)"
    r"|\.(git(attributes|ignore|keep|modules)?|hg|svn|cache|venv|ipynb_checkpoints|snapshots?)"
    r"|\.(listing|overview|mh_sequences|[#~].*|.*\.(sw[op]|lock))"
)

# What reading a cut-off or corrupt file raises.
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)


def walk(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield the files among `paths` and under them, in order of name.

    Inside a folder, litter and links to folders are skipped. Only one folder's names are held at
    a time, since a news spool has a file for each article.
    """
    for path in paths:
        if path.is_dir():
            names = sorted(entry.name for entry in path.iterdir() if not is_litter(entry.name))
            inside = (path / name for name in names)
            yield from walk(each for each in inside if not (each.is_symlink() and each.is_dir()))
        elif path.is_file():
            yield path


def unread_links(paths: list[Path]) -> Iterator[str]:
    """Say of each link among or under `paths` that `walk` would miss, how to mend that.

    Links to folders are not followed, since a stranger's mirror could link to anything.
    """
    tops = [path.resolve() for path in paths if path.is_dir()]
    for link in filter(Path.is_symlink, chain(paths, *map(_entries_under, tops))):
        if not link.exists():
            yield f"{link} is a link to nothing: put back {link.readlink()}, or remove the link"
        elif link.is_dir() and not any(map(link.resolve().is_relative_to, tops)):
            advice = f"add {link.resolve()} to the files, or remove the link"
            yield f"{link} is a link to a folder that would not be read: {advice}"


def _entries_under(top: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(top):
        folders[:] = filterfalse(is_litter, folders)
        yield from (Path(parent, name) for name in chain(folders, filterfalse(is_litter, files)))


def is_litter(name: str) -> bool:
    """Return whether a system, an editor or another tool leaves this name in folders."""
    return bool(_LITTER.fullmatch(name))


def compression_of(path: Path) -> str | None:
    """Name a file's compression by its first bytes, since file names are often wrong."""
    with path.open("rb") as file:
        start = file.read(6)
    return next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None)


def zstd_window(path: Path) -> int:
    """Return the bytes of memory that a file's first zstd frame demands, or 0 for other files."""
    with path.open("rb") as file:
        header = file.read(18)
    if len(header) < 18 or not header.startswith(_ZSTD_MAGIC):
        return 0
    is_single_segment = header[4] & 0x20
    if is_single_segment:
        return zstd.get_frame_info(header).decompressed_size or 0
    # The library does not report the window. This is RFC 8878, section 3.1.1.1.2.
    exponent, mantissa = divmod(header[5], 8)
    return (8 + mantissa) << (7 + exponent)


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Open a file. Give its unpacked bytes, and the raw file, whose `tell()` measures progress."""
    openers: dict[str | None, Callable[[IO[bytes]], Any]] = {
        "gzip": gzip.open,
        "bz2": bz2.open,
        "xz": lzma.open,
        "zstd": lambda raw: zstd.open(raw, options=ZSTD_OPTIONS),
        None: nullcontext,
    }
    with path.open("rb") as raw, openers[compression_of(path)](raw) as plain:
        try:
            yield plain, raw
        except zstd.ZstdError as error:
            if "memory" in str(error):  # The file is sound, so this is no damage.
                raise MemoryError(str(error)) from error
            raise


def is_corruption(error: object) -> bool:
    """Return whether an error in unpacking means changed bytes, and not just an early end.

    What was unpacked before such an error may be false.
    """
    return bool(_CORRUPTION.search(str(error)))


def path_text(path: str | Path) -> str:
    """Return a path as text that any database can store. `path_from` reverses this."""
    text = str(path)
    try:
        text.encode()
    except UnicodeEncodeError:
        return _ESCAPED + quote_from_bytes(os.fsencode(text))
    return text


def path_from(text: str) -> Path:
    if text.startswith(_ESCAPED):
        return Path(os.fsdecode(unquote_to_bytes(text.removeprefix(_ESCAPED))))
    return Path(text)


def fingerprint(path: Path) -> str:
    """Name a file and its version. In a task's key, this has a replaced file read again."""
    return f"{path_text(path)}:{_version(path)}"


def files_digest(paths: Iterable[Path]) -> str:
    """Return a digest that changes when a file is added, removed, moved or changed."""
    digest = hashlib.sha256()
    for path in walk(paths):
        digest.update(os.fsencode(f"{path} {_version(path)}"))
    return digest.hexdigest()[:16]


def _version(path: Path) -> str:
    """Return a file's size and time of last change, which differ once it has been replaced."""
    facts = path.stat()
    return f"{facts.st_size} {facts.st_mtime_ns}"


def matching(pattern: str | Path) -> list[Path]:
    """Return a path that exists, or else what it matches as a glob, which Windows leaves to us."""
    path = Path(pattern).expanduser()
    if path.exists():
        return [path]
    return sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
