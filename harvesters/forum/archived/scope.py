"""The part of a board that the source's address and settings ask for."""

from harvesters.forum.archived.board import SavedBoard
from indexwalk.page import ForumLink

_FORUM = "only forum"


def limit_to(board: SavedBoard, forum_id: str) -> None:
    board.state.set(_FORUM, forum_id)


def is_limited(board: SavedBoard) -> bool:
    return bool(board.state.get(_FORUM)) or board.settings.is_narrowed


def covers(board: SavedBoard, lineage: list[ForumLink]) -> bool:
    only = board.state.get(_FORUM)
    is_inside = not only or any(forum.id == only for forum in lineage)
    return is_inside and board.settings.includes(lineage)


def covers_forum(board: SavedBoard, forum_id: str | None) -> bool:
    """Return whether a forum is asked for. One of which nothing is known counts as such."""
    forum = board.evidence.forum(forum_id) if forum_id and is_limited(board) else None
    return forum is None or covers(board, forum.lineage)
