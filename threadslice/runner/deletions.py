"""Runs the tasks that tell a deleted post from one that was split off or merged away."""

from collections.abc import Iterator
from typing import Any

from slicecore.adapter import Adapter, Context, Output, Task
from slicecore.deletions import ListMissingPosts, LookUpPosts
from slicecore.records import MissingPost
from storage.database import Database
from storage.statements import chunks
from storage.write.refresh import keep_first_openings, missing_posts


def run(task: Task, ctx: Context, adapter: Adapter[Any], database: Database) -> Iterator[Output]:
    match task.args_as(ListMissingPosts, LookUpPosts):
        case ListMissingPosts(thread):
            source, host = adapter.settings.name, next(iter(adapter.first_tasks())).host
            keep_first_openings(database, source)  # Or a thread could seem to begin later.
            for some in chunks(missing_posts(database, source, thread), adapter.posts_per_lookup):
                yield Task.of(LookUpPosts(dict(some)), f"{task.key} from {some[0][0]}", host)
        case LookUpPosts(posts):
            try:
                standing = adapter.standing_posts(posts, ctx)
            finally:
                ctx.http.replies.clear()  # These pages are of threads outside the selection.
            yield from (MissingPost(each, is_deleted=each not in standing) for each in posts)
