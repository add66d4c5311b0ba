"""A ConvoKit corpus. Its JSON is ASCII, since ConvoKit reads in the system's encoding."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from typing import IO, Any

from slicecore.window import iso
from storage.read.stored import StoredPost, StoredThread
from storage.scratch import SortedFile
from threadslice.exports.corpus import Corpus
from threadslice.exports.folder import Folder
from threadslice.exports.rows import author_node, global_id

_META_TYPES: dict[str, dict[str, type]] = {
    "utterances": {
        "post_id": str,
        "url": str,
        "position": int,
        "in_window": bool,
        "zone_error_hours": int,
        "deleted": bool,
        "stand_in": bool,
        "links": list,
        "site": dict,
        "own_text": str,
        "quotes": list,
    },
    "speakers": {"name": str, "source": str},
    "conversations": {
        "source": str,
        "thread_id": str,
        "title": str,
        "forum": str,
        "url": str,
        "started_at": str,
        "links": list,
        "site": dict,
    },
}


def write(corpus: Corpus, folder: Folder) -> None:
    with SortedFile() as speakers:
        with folder.file("utterances.jsonl") as lines, folder.file("conversations.json") as file:
            _write_object(file, (_conversation(each, lines, speakers) for each in corpus.threads()))
        with folder.file("speakers.json") as file:
            _write_object(file, speakers)
    described = corpus.description()
    with folder.file("corpus.json") as file:
        file.write(json.dumps(described).encode())
    with folder.file("index.json") as file:
        file.write(json.dumps(_index(described)).encode())


def _conversation(thread: StoredThread, lines: IO[bytes], speakers: SortedFile) -> tuple[str, str]:
    """Write a thread's utterances, and return its entry in conversations.json."""
    root = None
    for utterance, name in _utterances(thread):
        root = root or utterance["id"]
        speakers.add(utterance["speaker"], _with_meta(name=name, source=thread.source))
        lines.write(json.dumps(utterance | {"conversation_id": root}).encode() + b"\n")
    return str(root), _with_meta(
        source=thread.source,
        thread_id=thread.id,
        title=thread.title,
        forum=thread.forum,
        url=thread.url,
        started_at=thread.started_at and iso(thread.started_at),
        links=[link.url for link in thread.links],
        site=thread.meta,
    )


def _utterances(thread: StoredThread) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Yield each utterance and its author, as one tree: an orphan replies to the root."""
    root, seen = None, set()
    for post in thread.posts:
        if root is None and not post.opening:
            root = global_id(thread.source, "thread", thread.id)
            yield _stand_in(thread, root), None
        parent = global_id(post.source, post.parent_id or "") if post.parent_id in seen else root
        yield (utterance := _utterance(post, parent)), post.author
        root = root or utterance["id"]
        seen.add(post.id)


def _utterance(post: StoredPost, parent: str | None) -> dict[str, Any]:
    meta = {
        "post_id": post.id,
        "url": post.url,
        "position": post.position,
        "in_window": post.in_window,
        "zone_error_hours": post.zone_error_hours,
        "deleted": post.deleted,
        "stand_in": False,
        "links": [link.url for link in post.links],
        "site": post.meta,
        "own_text": post.own_text,
        "quotes": list(map(asdict, post.quotes)),
    }
    speaker = author_node(post) or _nobody(post.source)
    return _line(global_id(post.source, post.id), speaker, parent, post.created_at, post.text, meta)


def _stand_in(thread: StoredThread, root: str) -> dict[str, Any]:
    meta = dict.fromkeys(_META_TYPES["utterances"]) | {"stand_in": True}
    return _line(root, _nobody(thread.source), None, thread.started_at, thread.title or "", meta)


def _line(
    key: str, speaker: str, parent: str | None, at: datetime | None, text: str, meta: dict[str, Any]
) -> dict[str, Any]:
    seconds = int(at.timestamp()) if at else None
    line = {"id": key, "speaker": speaker, "reply-to": parent, "timestamp": seconds, "text": text}
    return line | {"meta": meta, "vectors": []}


def _nobody(source: str) -> str:
    return f"{global_id(source)}:[unknown]"


def _with_meta(**meta: Any) -> str:
    return json.dumps({"meta": meta, "vectors": []})


def _write_object(file: IO[bytes], members: Iterable[tuple[str, str]]) -> None:
    file.write(b"{")
    for number, (key, value) in enumerate(members):
        file.write(f"{',' if number else ''}\n{json.dumps(key)}: {value}".encode())
    file.write(b"\n}\n")


def _index(described: dict[str, Any]) -> dict[str, Any]:
    kinds = _META_TYPES | {"overall": {key: type(value) for key, value in described.items()}}
    indexes = {
        f"{name}-index": {key: [str(kind)] for key, kind in types.items()}
        for name, types in kinds.items()
    }
    return indexes | {"version": 1, "vectors": []}
