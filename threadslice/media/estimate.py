"""Estimates what `--media` adds to a harvest, from a sample of posts and of their files."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from statistics import mean
from typing import Any

from harvesters.mail.mime import Unreadable
from slicecore.adapter import Adapter, Context, Estimate, Task
from slicecore.errors import ThreadsliceError
from slicecore.http.client import Client
from slicecore.media.addresses import files_of_post, has_path_of_upload
from slicecore.records import Post
from slicecore.settings import SourceSettings
from slicecore.state import State
from threadslice.media.listing import saved_messages
from threadslice.media.saved import saved_sizes

_SAMPLED_POSTS = 300
_MOST_TASKS = 25
_SAMPLED_FILES = 5
_LARGEST_SAMPLE = 20 << 20
_MIRRORED_UPLOAD = re.compile(r"[0-9a-f]{4}\.(?!js$|css$)\w+$")  # As HTTrack renames one.


def add_media(estimate: Estimate, adapter: Adapter[Any], http: Client) -> None:
    """Add the requests and bytes of the posts' files to an estimate, with a note on how."""
    settings = adapter.settings
    if settings.files:
        _add_saved_media(estimate, settings)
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


def _add_saved_media(estimate: Estimate, settings: SourceSettings) -> None:
    """Add all that the saved files hold, since only a harvest tells which are wanted."""
    with_images = settings.media == "images"
    count = size = 0
    for length in _saved_lengths(settings, with_images):
        count, size = count + 1, size + length
    size = int(min(size, settings.max_media_gb * 2**30))
    if estimate.bytes is not None:
        estimate.bytes += size
    estimate.notes.append(
        f"Media adds up to {count:,} saved files and {size / 2**20:,.1f} MB, without a request."
        + (" Pictures that were not saved are asked of their hosts." if with_images else "")
    )


def _saved_lengths(settings: SourceSettings, with_images: bool) -> Iterator[int]:
    for address, size in saved_sizes(settings.files):
        if with_images or _MIRRORED_UPLOAD.search(address) or has_path_of_upload(address):
            yield size
    for message in saved_messages(settings):
        with suppress(Unreadable):
            yield from (len(content) for _, content in message.attached_files() if content)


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
