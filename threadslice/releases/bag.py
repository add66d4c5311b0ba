"""Writes and checks the files that make a folder a BagIt bag (RFC 8493)."""

import os
import re
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NoReturn

from slicecore import __version__
from slicecore.errors import ThreadsliceError
from threadslice.exports.folder import entry, files_under
from threadslice.exports.manifest import LEFT_BY_FILE_MANAGERS
from threadslice.releases.layout import DESCRIPTION, LIMITS, MOST_BYTES, is_too_large

_DECLARATION = "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"
_MANIFEST, _TAG_MANIFEST = "manifest-sha256.txt", "tagmanifest-sha256.txt"
_REQUIRED = ("bagit.txt", "bag-info.txt", _MANIFEST, _TAG_MANIFEST, DESCRIPTION)
_LEFT_BY_DOWNLOADS = (".git/", ".gitattributes", ".cache/")
_LINE = re.compile(r"([0-9a-f]{64})[ \t]+([^\r]+)\r?")
_MOST_FILES = 100_000
_FAULTS_LISTED = 20


def seal(folder: Path) -> None:
    """Add the checksums. Until the last of them is written, no validator accepts the folder."""
    payload = sorted(name for name in files_under(folder) if name.startswith("data/"))
    info = f"Bag-Software-Agent: threadslice {__version__}\n{_oxum(folder, payload)}\n"
    (folder / "bag-info.txt").write_bytes(info.encode())
    _write_manifest(folder, _MANIFEST, payload)
    (folder / "bagit.txt").write_bytes(_DECLARATION.encode())
    _write_manifest(folder, _TAG_MANIFEST, sorted(set(files_under(folder)) - set(payload)))


def checked_files(folder: Path, *, allow_downloads: bool = True) -> list[str]:
    """Return the names of a bag's files. Raise ThreadsliceError unless all match their checksums.

    Only plain files that a walk of the folder finds are opened, whatever its manifests name.
    """
    names = _plain_files(folder, _LEFT_BY_DOWNLOADS if allow_downloads else ())
    if lacking := [name for name in _REQUIRED if name not in names]:
        refuse(folder, *(f"{name} is missing" for name in lacking))
    listed = dict(_checksums(folder, _MANIFEST)) | dict(_checksums(folder, _TAG_MANIFEST))
    faults = [f"{name} is missing" for name in sorted(listed.keys() - names)]
    for name in sorted(names - {_TAG_MANIFEST}):
        if name not in listed:
            faults.append(f"{name} is in no manifest")
        elif entry(folder, name)["sha256"] != listed[name]:
            faults.append(f"{name} does not match its checksum")
    if faults:
        refuse(folder, *faults)
    payload = [name for name in names if name.startswith("data/")]
    if _oxum(folder, payload) not in tag_text(folder, "bag-info.txt").split("\n", 100):
        refuse(folder, "bag-info.txt has the wrong size or number of files")
    return sorted(names)


def tag_text(folder: Path, name: str) -> str:
    with (folder / name).open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if is_too_large(content):
        refuse(folder, f"{name} has more than {LIMITS}")
    return content.decode(errors="replace")


def refuse(folder: Path, *faults: str) -> NoReturn:
    lines = [fault[:300] for fault in faults[:_FAULTS_LISTED]]
    if len(faults) > len(lines):
        lines.append(f"and {len(faults) - len(lines):,} more")
    raise ThreadsliceError("\n  ".join([f"{folder} is not an intact release:", *lines]))


def _plain_files(folder: Path, ignored: tuple[str, ...]) -> set[str]:
    found = (
        name
        for name in files_under(folder)
        if not name.startswith(ignored) and Path(name).name not in LEFT_BY_FILE_MANAGERS
    )
    try:
        names = set(islice(found, _MOST_FILES + 1))
    except RecursionError:
        refuse(folder, "its folders are nested too deeply")
    if len(names) > _MOST_FILES:
        refuse(folder, f"it has more than {_MOST_FILES:,} files")
    if others := [name for name in names if not stat.S_ISREG(os.lstat(folder / name).st_mode)]:
        refuse(folder, *(f"{name} is a link or a device, not a file" for name in sorted(others)))
    return names


def _checksums(folder: Path, manifest: str) -> Iterator[tuple[str, str]]:
    lines = tag_text(folder, manifest).split("\n", _MOST_FILES)
    seen = set()
    for number, line in enumerate(filter(None, lines), 1):
        found = _LINE.fullmatch(line)
        if not found or found[2] in seen:
            refuse(folder, f"{manifest}, line {number}, is not a checksum and a new file's name")
        if found[2].startswith("data/") != (manifest == _MANIFEST):
            refuse(folder, f"{manifest} names {found[2]}, which does not belong in it")
        seen.add(found[2])
        yield found[2], found[1]


def _write_manifest(folder: Path, manifest: str, names: list[str]) -> None:
    lines = [f"{entry(folder, name)['sha256']}  {name}\n" for name in names]
    (folder / manifest).write_bytes("".join(lines).encode())


def _oxum(folder: Path, payload: list[str]) -> str:
    size = sum((folder / name).stat().st_size for name in payload)
    return f"Payload-Oxum: {size}.{len(payload)}"
