"""Plain threads as Reddit's rows and dump files."""

import bz2
import gzip
import json
import lzma
from html import escape

from harvesters.reddit.things import base36
from slicecore.files import zstd

PACKERS = {
    "zst": zstd.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "gz": gzip.compress,
    "ndjson": bytes,
}


def rows(threads, escaped=True):
    """The submissions and the comments, each in order of time."""
    submissions, comments = [], []
    for thread in threads:
        link = base36(thread.opening.id)
        for post in thread.posts:
            text = escape(post.text, quote=False) if escaped else post.text
            row = {"id": base36(post.id), "created_utc": post.at, "author": post.author}
            row |= {"subreddit": thread.forum, "score": post.id % 7}
            if post is thread.opening:
                row |= {"title": f"Thread {link}", "selftext": text, "is_self": True}
                submissions.append(row | {"num_comments": len(thread.posts) - 1})
            else:
                parent = f"t{3 if post.parent is thread.opening else 1}_{base36(post.parent.id)}"
                comments.append(row | {"body": text, "link_id": f"t3_{link}", "parent_id": parent})
    return [sorted(kind, key=lambda row: int(row["id"], 36)) for kind in (submissions, comments)]


def lines(things):
    return "".join(json.dumps(thing) + "\n" for thing in things).encode()


def write_dumps(folder, threads, packing="zst"):
    paths = [folder / f"all_{kind}.{packing}" for kind in ("submissions", "comments")]
    for path, things in zip(paths, rows(threads), strict=True):
        path.write_bytes(PACKERS[packing](lines(things)))
    return paths
