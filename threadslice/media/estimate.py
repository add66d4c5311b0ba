"""Estimates what `--media` adds to a harvest, from a sample of posts and of their files."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from statistics import mean
from typing import Any

from slicecore.adapter import Adapter, Context, Estimate, Task
from slicecore.errors import ThreadsliceError
from slicecore.http.client import Client
from slicecore.media.addresses import files_of_post
from slicecore.records import Post
from slicecore.state import State

_SAMPLED_POSTS = 300
_MOST_TASKS = 25
_SAMPLED_FILES = 5
_LARGEST_SAMPLE = 20 << 20


def add_media(estimate: Estimate, adapter: Adapter[Any], http: Client) -> None:
    """Add the requests and bytes of the posts' files to an estimate, with a note on how."""
    settings = adapter.settings
    if settings.files:
        estimate.notes.append("Media comes on top of this, and is not estimated for saved files.")
        return
    posts = list(islice(_some_posts(adapter, http), _SAMPLED_POSTS))
    if not posts or not estimate.posts:
        estimate.notes.append("Media comes on top of this: no posts could be sampled or counted.")
        return
    with_images = settings.media == "images"
    found = (file.url for post in posts for file in files_of_post(post, post.links, with_images))
    urls = [url for url in dict.fromkeys(found) if url and url.startswith("http")]
    count = round(len(urls) / len(posts) * estimate.posts)
    sizes = list(_sizes(urls[:: max(len(urls) // _SAMPLED_FILES, 1)][:_SAMPLED_FILES], http))
    size = int(min(count * mean(sizes or [0]), settings.max_media_gb * 2**30))
    if estimate.requests and estimate.seconds is not None:
        estimate.seconds += count * estimate.seconds / estimate.requests
    if estimate.requests is not None:
        estimate.requests += count
    if span := estimate.ranges.get("requests"):
        estimate.ranges["requests"] = (span[0] + count, span[1] + count)
    if estimate.bytes is not None:
        estimate.bytes += size
    estimate.notes.append(
        f"Media adds about {count:,} requests and {size / 2**20:,.1f} MB. That is a rough figure, "
        f"from {len(urls):,} files in {len(posts):,} sampled posts and the sizes of {len(sizes)}."
        + (" Styles, icons and avatars come on top of it." if with_images else "")
    )


def _some_posts(adapter: Adapter[Any], http: Client) -> Iterator[Post]:
    """Run a few of the source's tasks in memory, the newest first, since those lead to posts."""
    ctx, tasks = Context(http, State()), list(adapter.first_tasks())
    seen: set[str] = set()
    while tasks and len(seen) < _MOST_TASKS:
        task = min(reversed(tasks), key=lambda each: each.phase)
        tasks.remove(task)
        if task.key in seen:
            continue
        seen.add(task.key)
        with suppress(ThreadsliceError):
            for output in adapter.run(task, ctx):
                if isinstance(output, Task):
                    tasks.append(output)
                elif isinstance(output, Post):
                    yield output
        http.replies.clear()


def _sizes(urls: list[str], http: Client) -> Iterator[int]:
    for url in urls:
        with (
            suppress(ThreadsliceError),
            closing(http.get(url, file_bytes=_LARGEST_SAMPLE)) as response,
        ):
            yield response.expect_ok().size
