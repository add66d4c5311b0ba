"""The Discourse adapter: seeks the window in the list of topics, and reads each wanted one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import ceil
from statistics import fmean
from typing import Any

from harvesters.discourse import records
from harvesters.discourse.categories import Category, ListedTopics, categories_under
from harvesters.discourse.listing import Topic, TopicWalk, may_want, times_of, topics_on, version_of
from harvesters.discourse.site import DiscourseSite
from harvesters.discourse.tasks import (
    CheckCategories,
    ListNewest,
    ListOldest,
    ReadCategories,
    ReadTopic,
)
from harvesters.kit.checks import count_check
from harvesters.kit.sites import SiteSettings, is_standing
from harvesters.kit.updates import ReadLog
from slicecore import codec
from slicecore.adapter import (
    Adapter,
    Checkpoint,
    Context,
    Estimate,
    Output,
    PostAddresses,
    Task,
    TaskArgs,
)
from slicecore.errors import Missed
from slicecore.http.messages import Response
from slicecore.records import Check, Gap, Note, Post, Reason
from slicecore.urls import host_of
from slicecore.window import Select, Selection, from_epoch, iso

_WALK = "topic walk"
_POSTS_PER_CALL = 20
_PAGES_FOR_A_PLAN = 30
_BYTES_PER_POST = 3000
_UNLISTED = "Unlisted topics, and those with a muted tag, are not seen."
_TOPIC_COUNTS = "topics in category"
_POST_COUNTS = "posts in topic"
_COVERS = "list covers the window"
_TRANSLATED = "it comes translated: turn on 'show original content' in the member's preferences"


@dataclass
class _TopicProgress:
    """The post ids or pages still to fetch, and the id of each post read, by its number.

    `missed` are the ids that did not come when first asked for, and `counted` is how many posts
    should come, if that is known.
    """

    ids: list[int] = field(default_factory=list)
    pages: list[int] = field(default_factory=list)
    numbers: dict[str, str] = field(default_factory=dict)
    missed: list[int] = field(default_factory=list)
    counted: int | None = None
    version: list[Any] | None = None


class DiscourseAdapter(Adapter[SiteSettings]):
    Settings = SiteSettings

    def __init__(self, settings: SiteSettings, selection: Selection) -> None:
        super().__init__(settings, selection)
        self._site = DiscourseSite.at(settings.url)

    def first_tasks(self) -> Iterator[Task]:
        yield self._task(ReadCategories(), "")
        if self._site.topic:
            yield self._task(ReadTopic(self._site.topic), self._site.topic)
        else:
            yield self._list_task(ListOldest(1))

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        match task.args_as(ReadCategories, ListOldest, ListNewest, CheckCategories, ReadTopic):
            case ReadCategories():
                yield from self._categories(ctx)
            case ListOldest(page, category):
                yield from self._list_oldest(ctx, page, category)
            case ListNewest() as args:
                yield from self._list_newest(ctx, args)
            case CheckCategories() as args:
                yield from self._check_categories(ctx, args)
            case ReadTopic(topic_id):
                yield from self._topic(ctx, topic_id)

    def estimate(self, ctx: Context) -> Estimate:
        """Walk the list as a harvest would, and scale up what a long window leaves unread."""
        walk, wanted, host = TopicWalk(), [], host_of(self._site.root)
        page: int | None = 1
        if self._site.topic:
            return Estimate(threads=1, host=host)
        while page and ctx.http.requests < _PAGES_FOR_A_PLAN:
            listed = topics_on(ctx.http, self._site, page)
            walk.observe(page, listed)
            wanted.append([topic for topic in listed.topics if may_want(self.selection, topic)])
            page = walk.next_page(self.selection)
        unread = self._pages_left(ctx, walk) if page else 0
        sizes = [topic.get("posts_count") or 1 for topics in wanted for topic in topics]
        threads = len(sizes) + round(unread * fmean(map(len, wanted[-10:])))
        posts = round(threads * fmean(sizes or [0]))
        calls = threads * fmean([ceil(size / _POSTS_PER_CALL) for size in sizes] or [0])
        ranges = {"threads": (len(sizes), 2 * threads)} if unread else {}
        requests = round(calls) + len(wanted) + unread + 2
        estimate = Estimate(threads, posts, requests, None, posts * _BYTES_PER_POST, host, ranges)
        if walk.falls_short(self.selection):
            estimate.notes.append("Topics beyond the last page that the forum lists are uncounted.")
        return estimate

    def standing_posts(self, posts: PostAddresses, ctx: Context) -> set[str]:
        root = self._site.root
        return {each for each in posts if is_standing(ctx.http, f"{root}/posts/{each}.json")}

    def _pages_left(self, ctx: Context, walk: TopicWalk) -> int:
        """Seek the window's end, and count the pages between it and those already read."""
        end = self.selection.window.end.timestamp()
        reached = walk.next_page(self.selection) or 1
        while page := walk.page_towards(end, end):
            walk.observe(page, topics_on(ctx.http, self._site, page))
        return max(walk.seek.bounds(end, end)[1] - reached + 1, 0)

    def _task(self, args: TaskArgs, name: str, priority: int = 0, phase: int = 0) -> Task:
        key = f"discourse:{args.kind}:{name}"
        return Task.of(args, key, host_of(self._site.root), priority=priority, phase=phase)

    def _list_task(self, args: ListOldest | ListNewest) -> Task:
        """The list goes before the topics, since it shifts when one is deleted."""
        name = f"{args.page} of {args.category}" if args.category else str(args.page)
        return self._task(args, name, priority=-1)

    def _categories(self, ctx: Context) -> Iterator[Output]:
        try:
            site, _ = self._site.read(ctx.http, "/site.json", "categories")
        except Missed:
            yield Note("categories", "The categories' names could not be read, so they have ids.")
            yield Check(_TOPIC_COUNTS, None, detail="the categories could not be read")
            return
        yield from records.forums(self._site.root, site["categories"])
        if self._site.topic:
            return
        categories = categories_under(self._site.category, site["categories"])
        for category in categories:
            if category.is_muted and category.id != self._site.category:
                yield self._list_task(ListOldest(1, category.id))
        yield from self._about_topics(ctx, categories)
        yield self._task(CheckCategories(categories), "", phase=1)

    def _about_topics(self, ctx: Context, categories: list[Category]) -> Iterator[Task]:
        """Queue the categories' descriptions. An update skips those that cannot be wanted."""
        ids = [category.about for category in categories if category.about]
        unwanted = ReadLog(ctx, "unwanted").versions(ids) if ctx.is_update else {}
        return (self._task(ReadTopic(each), each) for each in ids if each not in unwanted)

    def _check_categories(self, ctx: Context, args: CheckCategories) -> Iterator[Output]:
        short = []
        for category in args.categories:
            own_walk = ctx.state.load(_WALK + category.id, TopicWalk)
            walk = own_walk or ctx.state.load(_WALK, TopicWalk)
            counted, found = category.topics, ListedTopics(ctx.state).count(category)
            if counted is None or not walk or not walk.has_seen_all:
                why = "the forum gives no count, or only the window's part of its list was read"
                yield Check(_TOPIC_COUNTS, None, detail=why, subject=category.id)
            elif found < counted and not own_walk and not args.is_repeat:
                short.append(category)
                yield self._list_task(ListOldest(1, category.id))
            else:
                url = f"{self._site.root}/c/{category.id}"
                advice = "Its list leaves topics out: try --refresh, or a member's cookies"
                yield from count_check(
                    _TOPIC_COUNTS, category.id, counted, found, url=url, advice=advice, retry=False
                )
        if short:
            yield self._task(CheckCategories(short, is_repeat=True), "again", phase=2)

    def _list_oldest(self, ctx: Context, page: int, category: str | None) -> Iterator[Output]:
        listed = topics_on(ctx.http, self._site, page, category)
        walk_key = _WALK + (category or "")
        walk = ctx.state.load(walk_key, TopicWalk) or TopicWalk()
        if not walk.observe(page, listed):
            yield Gap(Reason.LISTING_CAP, listed.url, "it repeats the first page")
        ctx.state.save(walk_key, walk)
        yield from self._wanted(ctx, listed.topics)
        if following := walk.next_page(self.selection):
            yield self._list_task(ListOldest(following, category))
        elif walk.falls_short(self.selection) and walk.is_ordered:
            yield self._list_task(ListNewest(1, walk.reached(), category))
        elif walk.falls_short(self.selection):
            detail = "the list ends early, and follows no order: harvest each category by its URL"
            yield Gap(Reason.LISTING_CAP, listed.url, detail, retry=False)
        elif walk.reached():
            yield Check(_COVERS, True, subject=category or "")
        if page == 1:
            yield Note("unlisted", _UNLISTED)

    def _list_newest(self, ctx: Context, args: ListNewest) -> Iterator[Output]:
        """Read the list from its other end. New topics push the rest along, so skip no page."""
        page, reached = args.page, args.reached
        listed = topics_on(ctx.http, self._site, page, args.category, oldest_first=False)
        if listed.is_refused:
            detail = (
                f"it lists only {page - 1:,} pages from either end, so topics begun after "
                f"{iso(from_epoch(reached))} may be missing: harvest each category by its URL"
            )
            raise Missed(Reason.LISTING_CAP, listed.url, detail, retry=False)
        yield from self._wanted(ctx, listed.topics)
        is_started = self.selection.mode == Select.STARTED
        floor = max(reached, self.selection.window.start.timestamp() if is_started else 0)
        if listed.has_more and min(times_of(listed.topics), default=floor) >= floor:
            yield self._list_task(replace(args, page=page + 1))
        else:
            yield Check(_COVERS, True, subject=args.category or "")

    def _wanted(self, ctx: Context, topics: list[Topic]) -> Iterator[Task]:
        ListedTopics(ctx.state).add(topics)
        wanted = {str(topic["id"]): topic for topic in topics if may_want(self.selection, topic)}
        changed = ReadLog(ctx).changed({key: version_of(topic) for key, topic in wanted.items()})
        return (self._topic_task(topic) for key, topic in wanted.items() if key in changed)

    def _topic_task(self, topic: Topic) -> Task:
        last = topic.get("last_posted_at")
        since = datetime.fromisoformat(last).timestamp() if last else None
        topic_id = str(topic["id"])
        return self._task(ReadTopic(topic_id, since), topic_id)

    def _topic(self, ctx: Context, topic_id: str) -> Iterator[Output]:
        """Read a topic, committing after each request if it is a long one."""
        if ctx.checkpoint is None:
            progress = _TopicProgress()
            yield from self._first_posts(ctx, topic_id, progress)
        else:
            progress = codec.decode(ctx.checkpoint, _TopicProgress)
        while progress.ids or progress.pages:
            yield Checkpoint(codec.encode(progress))
            yield from self._further_posts(ctx, topic_id, progress)
        counted, found = progress.counted, len(progress.numbers)
        if found >= (counted or 0):
            ReadLog(ctx).remember(topic_id, progress.version)
        if counted is not None:
            url = f"{self._site.root}/t/{topic_id}"
            advice = "Some of the posts that it lists did not come: run again"
            yield from count_check(_POST_COUNTS, topic_id, counted, found, url=url, advice=advice)

    def _first_posts(
        self, ctx: Context, topic_id: str, progress: _TopicProgress
    ) -> Iterator[Output]:
        topic, response = self._site.read(ctx.http, f"/t/{topic_id}.json", "post_stream")
        thread = records.thread(self._site.root, topic)
        progress.version = version_of(topic)
        if not ReadLog(ctx).changed({topic_id: progress.version}):
            return
        yield thread
        posts, all_ids = topic["post_stream"]["posts"], topic["post_stream"].get("stream")
        is_wanted = self.selection.may_want(thread.started_at)
        if is_wanted:
            progress.counted = len(all_ids) if all_ids else topic.get("posts_count")
        else:
            ReadLog(ctx, "unwanted").remember(topic_id, True)
        if is_wanted and all_ids:
            seen = {post["id"] for post in posts}
            progress.ids = [post_id for post_id in all_ids if post_id not in seen]
        elif is_wanted:
            # The very longest topics come without their list of ids, and are read by page.
            last_page = ceil((topic.get("posts_count") or 0) / _POSTS_PER_CALL)
            progress.pages = list(range(2, last_page + 1))
        yield from self._posts(topic_id, posts, response, progress)

    def _further_posts(
        self, ctx: Context, topic_id: str, progress: _TopicProgress
    ) -> Iterator[Output]:
        asked = progress.ids[:_POSTS_PER_CALL]
        del progress.ids[:_POSTS_PER_CALL]
        params: dict[str, Any]
        if asked:
            path, params = f"/t/{topic_id}/posts.json", {"post_ids[]": asked}
        else:
            path, params = f"/t/{topic_id}.json", {"page": progress.pages.pop(0)}
        data, response = self._site.read(ctx.http, path, "post_stream", **params)
        posts = data["post_stream"]["posts"]
        lost = sorted(set(asked) - {post["id"] for post in posts} - set(progress.missed))
        progress.missed += lost
        progress.ids += lost
        yield from self._posts(topic_id, posts, response, progress)

    def _posts(
        self, topic_id: str, posts: list[Any], response: Response, progress: _TopicProgress
    ) -> Iterator[Output]:
        """Yield the posts' records, and drop from `progress` what lies beyond the horizon."""
        if any(post.get("is_localized") for post in posts):
            raise Missed(Reason.NOT_UNDERSTOOD, response.url, _TRANSLATED)
        # A reply names its parent by number, not by id.
        progress.numbers |= {str(post["post_number"]): str(post["id"]) for post in posts}
        for post in posts:
            parent_id = progress.numbers.get(str(post.get("reply_to_post_number")))
            for record in records.post_records(self._site.root, topic_id, post, parent_id):
                yield record.cite(response) if isinstance(record, Post) else record
        horizon = self.selection.horizon
        late = [p["id"] for p in posts if datetime.fromisoformat(p["created_at"]) >= horizon]
        if late:
            # Posts merged in from another topic come last, but keep their dates and lower ids.
            earlier = [post_id for post_id in progress.ids if post_id < max(late)]
            if progress.counted is not None:
                skipped = len(progress.ids) - len(earlier)
                progress.counted = None if progress.pages else progress.counted - skipped
            progress.ids = earlier
            progress.pages = []
