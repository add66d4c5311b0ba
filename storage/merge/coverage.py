"""Compares the pieces of a source with the whole that they are parts of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from itertools import combinations
from pathlib import PurePath
from typing import Any

from slicecore.records import Forum
from slicecore.settings import SourceSettings
from slicecore.window import Select, Selection, Window
from storage.columns import to_json
from storage.write.narrowing import bare_name, lineage

Settings = dict[str, Any]
_OTHERS = "every other forum"


@dataclass
class Piece:
    """One harvest of a part of a source. Of two harvests of one part, the higher `rank` counts."""

    start: str
    end: str
    settings: Settings
    rank: list[int]
    requests: int
    bytes: int
    began_at: float | None

    @property
    def window(self) -> Window:
        return Window(datetime.fromisoformat(self.start), datetime.fromisoformat(self.end))

    @property
    def key(self) -> str:
        part = to_json([self.start, self.end, sorted(self.settings.items())])
        return sha256(part.encode()).hexdigest()[:12]

    def names(self, key: str) -> list[str]:
        """Return a setting's values, whether it takes one or many."""
        value = self.settings.get(key) or []
        return value if isinstance(value, list) else [value]


def differing_scope(kind: type[SourceSettings], pieces: Sequence[Piece]) -> list[str]:
    """Return the settings by which the pieces chose different forums."""
    return [key for key in kind.scope if len({frozenset(p.names(key)) for p in pieces}) > 1]


def whole_settings(kind: type[SourceSettings], pieces: Sequence[Piece]) -> Settings:
    """Return the settings under which one harvest would read the whole."""
    whole = dict(pieces[0].settings)
    for key in differing_scope(kind, pieces):
        lists = [piece.names(key) for piece in pieces]
        named = sorted({name for names in lists for name in names})
        if key == "exclude_forums":
            whole[key] = [name for name in named if all(name in names for names in lists)]
        else:
            takes_many = isinstance(whole.get(key), list)
            whole[key] = named if takes_many and all(lists) and not _is_board(pieces) else []
    # Machines keep the same file in different folders.
    files = {_file_name(path): path for piece in pieces for path in piece.names("files")}
    whole["files"] = list(files.values())
    return {key: value for key, value in whole.items() if value != []}


def shortfalls(
    kind: type[SourceSettings],
    pieces: Sequence[Piece],
    forums: dict[str, Forum],
    selection: Selection,
) -> Iterator[tuple[str, str]]:
    """Yield the name of each part of the whole that the pieces lack, and what it lacks.

    The pieces come in the order of their windows.
    """
    for name, readers in _parts(kind, pieces, forums):
        for hole in _holes(selection.window, readers):
            yield (
                f"{name}, {hole}",
                "none of the merged snapshots read this: merge one that did, or harvest it",
            )
        for earlier, later in combinations(readers, 2):
            if cause := _why_not_joined(earlier, later, selection):
                yield f"{name}, between windows", f"{cause}: harvest the whole window"


def _is_board(pieces: Sequence[Piece]) -> bool:
    return bool(pieces[0].settings["type"] == "forum")


def _parts(
    kind: type[SourceSettings], pieces: Sequence[Piece], forums: dict[str, Forum]
) -> Iterator[tuple[str, list[Piece]]]:
    """Yield each forum of the whole, with the pieces that read it.

    A board shows all its forums. Of other sites, the whole is what any of the pieces asked for.
    """
    keys = differing_scope(kind, pieces)
    if not keys:
        yield "all forums", list(pieces)
        return
    if _is_board(pieces):
        candidates = [list(lineage(forums, forum.id)) for forum in _with_threads(forums)]
    else:
        names = {name.lstrip("!") for piece in pieces for key in keys for name in piece.names(key)}
        candidates = [[Forum(name, name)] for name in [*sorted(names), _OTHERS]]
    whole = kind.model_construct(**whole_settings(kind, pieces))
    choices = [(piece, kind.model_construct(**piece.settings)) for piece in pieces]
    for candidate in candidates:
        forum = candidate[0]
        meta = {"tags": [forum.id]}  # Stack Exchange is divided by tags.
        readers = [piece for piece, choice in choices if choice.wants(candidate, meta)]
        if readers or (_is_board(pieces) and whole.wants(candidate, meta)):
            yield forum.name or forum.id, readers


def _with_threads(forums: dict[str, Forum]) -> list[Forum]:
    """Leave out empty forums, and categories. A snapshot of the first release marks neither."""
    is_marked = any("has_threads" in forum.meta for forum in forums.values())
    parents = {forum.parent_id for forum in forums.values()} if is_marked else set()
    return [f for f in forums.values() if f.meta.get("has_threads", f.id not in parents)]


def _holes(whole: Window, pieces: Sequence[Piece]) -> Iterator[Window]:
    reached = whole.start
    for piece in pieces:
        if piece.window.start > reached:
            yield Window(reached, piece.window.start)
        reached = max(reached, piece.window.end)
    if reached < whole.end:
        yield Window(reached, whole.end)


def _why_not_joined(earlier: Piece, later: Piece, selection: Selection) -> str | None:
    """Say why threads that span two pieces' windows may lack posts."""
    if earlier.window == later.window:
        return None
    if earlier.settings.get("timezone") != later.settings.get("timezone"):
        return "the pieces read dates in different time zones, so their windows may not meet"
    if selection.mode == Select.POSTS:
        return "a thread may match in one window alone" if selection.match else None
    if _lacks_files(earlier, later) and selection.horizon > earlier.window.end:
        return "a piece did not read a later piece's files, which may hold replies to its threads"
    if _lacks_files(later, earlier) and selection.mode == Select.ACTIVE:
        return "a piece did not read an earlier piece's files, in which its threads may begin"
    return None


def _lacks_files(piece: Piece, other: Piece) -> bool:
    own = set(map(_file_name, piece.names("files")))
    return bool(own) and not own.issuperset(map(_file_name, other.names("files")))


def _file_name(path: str) -> str:
    return bare_name(PurePath(path))
