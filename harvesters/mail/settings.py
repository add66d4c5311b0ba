"""The config keys that every source of mail or news has."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator
from w3lib.encoding import resolve_encoding

from harvesters.kit.input_files import FileSettings
from slicecore.records import Forum, Meta
from slicecore.settings import Names


def _groups(names: list[str]) -> list[str]:
    for name in names:
        if not re.fullmatch(r"!?[^\s\0!,\[\]\\]{1,400}", name.strip()):
            raise ValueError(f"{name!r} is not a group such as comp.lang.lisp or comp.lang.*")
    return [name.strip().lower() for name in names]


def _encoding(name: str) -> str:
    if not (known := resolve_encoding(name)):
        raise ValueError(f"unknown encoding {name!r}: use one such as koi8-r or windows-1251")
    return known


class MailSettings(FileSettings):
    groups: Annotated[Names, AfterValidator(_groups)] = []
    """Names with `*` and `?`. `!` leaves out, and the last match decides."""
    encoding: Annotated[str, AfterValidator(_encoding)] = "cp1252"
    """For text that names no character set and is not UTF-8."""

    scope: ClassVar[tuple[str, ...]] = ("groups",)

    @property
    def patterns(self) -> list[str]:
        """The entries of `groups` that include groups, and do not exclude them."""
        return [name for name in self.groups if not name.startswith("!")]

    def patterns_matching(self, groups: Collection[str]) -> list[str]:
        """Return the patterns that some group matches. Mail of no group, "", matches all."""
        if "" in groups:
            return self.patterns
        return [each for each in self.patterns if any(fnmatchcase(name, each) for name in groups)]

    def wants_group(self, group: str) -> bool:
        """As in NNTP's wildcards, the last pattern that matches decides."""
        for pattern in reversed(self.groups):
            if fnmatchcase(group, pattern.removeprefix("!")):
                return not pattern.startswith("!")
        return not self.patterns

    def forum_of_file(self, path: Path) -> str | None:
        """Return the forum of a file's messages that name no group or list, if it is wanted."""
        return self.name

    def wants(self, forums: list[Forum], meta: Meta) -> bool:
        """Mail that names no group is filed under the source's name, whatever `groups` says."""
        return any(forum.id == self.name or self.wants_group(forum.id) for forum in forums)
