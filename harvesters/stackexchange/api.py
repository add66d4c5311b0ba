"""Harvests a window from the Stack Exchange API."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import islice
from math import ceil

from harvesters.kit.checks import count_check
from harvesters.kit.id_set import IdSet
from harvesters.kit.two_pass import batches
from harvesters.kit.updates import ReadLog
from harvesters.stackexchange.api_client import PAGE, REPEAT_AFTER, WHERE_KEYS_ARE, SiteClient
from harvesters.stackexchange.items import Item, RecordBuilder, kind_of, number_of
from harvesters.stackexchange.settings import ALL, StackExchangeSettings
from harvesters.stackexchange.tasks import FindOlderQuestions, ListItems, StartSite
from slicecore.adapter import Adapter, Checkpoint, Context, Estimate, Output, Task, TaskArgs
from slicecore.errors import Later, Missed, SourceError, Unavailable
from slicecore.http.messages import Response
from slicecore.records import Check, Gap, Reason
from slicecore.urls import host_of
from slicecore.window import END, Select, Selection, from_epoch

_LAST_PAGE_WITHOUT_KEY = 25
_CALLS_A_DAY = {False: 300, True: 10_000}
_REPLY_COUNTS = "replies to post"
_FEW_QUESTIONS = 300  # Listing these again costs no more than asking what is new.


class StackExchangeWalk(Adapter[StackExchangeSettings]):
    """Questions come with their replies nested. Replies that fall short are asked for apart."""

    def __init__(self, settings: StackExchangeSettings, selection: Selection) -> None:
        super().__init__(settings, selection)
        self._builder = RecordBuilder(settings.site, selection)

    def first_tasks(self) -> Iterable[Task]:
        return [self._task(StartSite(), "start")]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        api = SiteClient(ctx.http, self.settings)
        match task.args_as(StartSite, ListItems, FindOlderQuestions):
            case StartSite():
                return self._start(api, ctx)
            case ListItems() as page:
                return self._page(page, api, ctx)
            case _:
                return self._older_threads(api, ctx)

    def estimate(self, ctx: Context) -> Estimate:
        api, estimate = SiteClient(ctx.http, self.settings), Estimate()
        estimate.host = host_of(self.settings.base_url)
        if self.settings.site == ALL:
            return estimate
        try:
            self._count(api, estimate)
        except (Missed, Unavailable, Later) as fault:
            estimate.notes.append(f"Stack Exchange gave no counts: {fault}")
        if (estimate.requests or 0) > (quota := _CALLS_A_DAY[bool(self.settings.api_key)]):
            estimate.seconds = (estimate.requests or 0) // quota * 86400.0
            estimate.notes.append(f"The quota is {quota:,} calls a day.")
        return estimate

    def _count(self, api: SiteClient, estimate: Estimate) -> None:
        def total(path: str, tag: str | None = None) -> int:
            return api.total(path, api.filter(), tagged=tag, **self._dates())

        counts = [total("questions", tag) for tag in self._tags()]
        estimate.threads = sum(counts)
        estimate.requests = 1 + sum(count // PAGE + 1 for count in counts)
        is_started = self.selection.mode == Select.STARTED
        if len(counts) > 1:
            estimate.notes.append("A question counts once for each of its wanted tags.")
        if self.settings.tags and is_started:
            return
        replies = total("answers") + total("comments")
        if not self.settings.tags:
            estimate.posts = estimate.threads + replies
            estimate.notes.append("Counts what is dated in the window, whichever thread it is in.")
        if not is_started:
            estimate.requests += 2 * ceil(replies / PAGE)

    def _task(self, args: TaskArgs, key: str, priority: int = 0, phase: int = 0) -> Task:
        return Task.of(args, key, host_of(self.settings.base_url), priority=priority, phase=phase)

    def _tags(self) -> list[str | None]:
        """The API wants every tag that it is given, so each needs a list of its own."""
        return [*self.settings.tags] or [None]

    def _dates(self, since: int = 0) -> dict[str, int]:
        """Return the window with a second to spare, in case the API excludes its edges."""
        window = self.selection.window
        if window.end == END:
            return {"fromdate": since} if since else {}
        start, end = int(window.start.timestamp()), int(window.end.timestamp())
        return {"fromdate": max(start - 1, since), "todate": max(end, since)}

    def _new_reply_dates(self, since: int) -> dict[str, int]:
        horizon = self.selection.horizon
        if horizon == END:
            return {"fromdate": since}
        return {"fromdate": since, "todate": max(int(horizon.timestamp()), since)}

    def _list(self, args: ListItems, not_before: float = 0) -> Task:
        digest = sha256(f"{args.path} {sorted(args.query.items())}".encode()).hexdigest()[:20]
        key = f"{args.path.rpartition('/')[2]} {digest}" + " again" * args.is_repeat
        host, priority = host_of(self.settings.base_url), int(args.threads is None)
        return Task.of(args, key, host, priority=priority, not_before=not_before)

    def _start(self, api: SiteClient, ctx: Context) -> Iterator[Output]:
        if self.settings.site == ALL:
            api.sites()
            raise SourceError(
                "Stack Exchange's list of sites could not be fetched. Run the same command again."
            )
        filter_id = ctx.knowledge.get("filter") or api.filter()
        ctx.knowledge.set("filter", filter_id)
        ctx.state.set("filter", filter_id)
        yield from self._builder.forum()
        since = ReadLog(ctx).looks_back_to
        lists_new_only = ctx.is_update and self._has_few_new_replies(api, ctx)
        dates = self._dates(since if lists_new_only else 0)
        for tag in self._tags():
            yield self._list(ListItems("questions", dates | ({"tagged": tag} if tag else {})))
        if lists_new_only or self.selection.mode != Select.STARTED:
            dates = self._new_reply_dates(since) if ctx.is_update else self._dates()
            yield self._list(ListItems("answers", dates))
            yield self._list(ListItems("comments", dates))

    def _has_few_new_replies(self, api: SiteClient, ctx: Context) -> bool:
        """Return whether listing the site's new replies beats listing the questions again.

        Nothing else shows new comments, which do not change a question's date of activity.
        """
        log = ReadLog(ctx)
        held = sum(1 for _ in log.ids())
        if held <= _FEW_QUESTIONS:
            return False
        dates = self._new_reply_dates(log.looks_back_to)
        return 2 * api.total("comments", ctx.state.get("filter"), **dates) < held

    def _page(self, args: ListItems, api: SiteClient, ctx: Context) -> Iterator[Output]:
        usual = {"filter": ctx.state.get("filter"), "sort": "creation", "order": "asc"}
        wrapper, response = api.call_site(args.path, **usual | args.query, pagesize=PAGE)
        items, window = wrapper["items"], self.selection.window
        if threads := args.threads:
            yield from self._store(
                [(item, threads[_parent(item)]) for item in items], response, ctx
            )
        elif args.path == "questions":
            dated = [item for item in items if from_epoch(item["creation_date"]) in window]
            yield from self._store_questions(dated, response, ctx)
        else:
            yield from self._note_active(items, ctx)
        if "page" not in args.query:
            totals = [total for total in (wrapper.get("total"), args.total) if total is not None]
            args = replace(args, total=max(totals, default=None), first_query=args.query)
        new = [item for item in items if number_of(item) not in args.overlap]
        args = replace(args, found=args.found + len(new))
        if wrapper.get("has_more"):
            yield from self._next_page(args, items, response)
        else:
            yield from self._check_list(args, response, ctx)

    def _next_page(
        self, args: ListItems, items: list[Item], response: Response
    ) -> Iterator[Output]:
        """Go on by date where possible: a deletion shifts numbered pages, and they are capped."""
        query = args.query
        page, since = query.get("page", 1), query.get("fromdate", 0)
        last = max((item["creation_date"] for item in items), default=since)
        is_capped = page >= _LAST_PAGE_WITHOUT_KEY and not self.settings.api_key
        if last - 1 > since and (is_capped or not args.threads):
            query = query | {"fromdate": last - 1, "page": 1}
        elif not is_capped:
            query = query | {"page": page + 1}
        else:
            detail = f"over {page * PAGE:,} posts share a second: set api_key. {WHERE_KEYS_ARE}"
            yield Gap(Reason.LISTING_CAP, response.url, detail)
            query = query | {"fromdate": last + 1, "page": 1}
            args = replace(args, total=None)
        overlap = [number_of(item) for item in items if item["creation_date"] >= last - 1]
        if len(overlap) == len(items):
            overlap += args.overlap
        yield self._list(replace(args, query=query, overlap=overlap))

    def _check_list(self, args: ListItems, response: Response, ctx: Context) -> Iterator[Output]:
        """Compare a finished list with its total. Read it once more if it falls short."""
        name = f"{args.path} listed" + " by the last update" * ctx.is_update
        subject = args.query.get("tagged", "")
        if args.threads:
            name, subject = _REPLY_COUNTS, f"{args.path.rpartition('/')[2]} of {min(args.threads)}"
        if args.total is None:
            yield Check(name, None, detail="the API gave no total", subject=subject)
        elif args.found < args.total and not args.is_repeat:
            total = args.total if args.threads else None
            again = ListItems(args.path, args.first_query, args.threads, total, is_repeat=True)
            yield self._list(again, not_before=time.time() + REPEAT_AFTER)
        else:
            advice = "The API's list is shorter than its count: try --refresh later"
            yield from count_check(
                name, subject, args.total, args.found, url=response.url, advice=advice, retry=False
            )

    def _store_questions(
        self, questions: list[Item], response: Response, ctx: Context
    ) -> Iterator[Output]:
        """Store questions with their replies. An update skips those that have not changed."""
        versions = {str(number_of(each)): _version(each) for each in questions}
        changed = ReadLog(ctx).take_changed(versions)
        IdSet(ctx.state, "stored").add(map(number_of, questions))
        if questions:
            self._builder.follow_link(questions[0])
        wanted = [(each, number_of(each)) for each in questions if str(number_of(each)) in changed]
        return self._store(wanted, response, ctx)

    def _store(
        self, items: list[tuple[Item, int]], response: Response, ctx: Context
    ) -> Iterator[Output]:
        """Yield the records of items, each given with its question, and of their nested replies."""
        short: dict[str, list[tuple[Item, int]]] = {"answers": [], "comments": []}
        for item, question in items:
            yield from self._builder.records(item, question, response)
            if "user_id" in (item.get("owner") or {}):
                yield self._builder.author(item["owner"])
            if "body" not in item and "body_markdown" not in item:
                detail = "the API left out the bodies of posts: try --refresh"
                yield Gap(Reason.NOT_UNDERSTOOD, response.url, detail, retry=not ctx.is_update)
            for replies in _reply_lists(item):
                if not _holds_all(item, replies):
                    short[replies].append((item, question))
                elif nested := item.get(replies):
                    items += [(reply, question) for reply in nested]
                    counted, subject = _counted(item, replies), f"{replies} of {number_of(item)}"
                    yield Check(_REPLY_COUNTS, True, counted, len(nested), subject=subject)
        posts = [number_of(item) for item, _ in items if kind_of(item) != "comment"]
        IdSet(ctx.state, "stored").add(posts)
        IdSet(ctx.knowledge, "held").add(posts)
        yield from self._reply_tasks("questions", "answers", short["answers"])
        yield from self._reply_tasks("posts", "comments", short["comments"])

    def _reply_tasks(
        self, parents: str, replies: str, items: list[tuple[Item, int]]
    ) -> Iterator[Task]:
        for some in batches(items, most=PAGE):
            threads = {str(number_of(item)): question for item, question in some}
            total = sum(_counted(item, replies) or 0 for item, _ in some)
            path = f"{parents}/{';'.join(threads)}/{replies}"
            yield self._list(ListItems(path, {}, threads, total))

    def _note_active(self, replies: list[Item], ctx: Context) -> Iterator[Task]:
        """Note the replies that make a thread wanted, or that are new to a stored one.

        Their threads are looked up once the lists end, so that each call is a full one.
        """
        held = IdSet(ctx.knowledge, "held").among(int(_parent(reply)) for reply in replies)
        window, selects_active = self.selection.window, self.selection.mode != Select.STARTED
        replies = [
            reply
            for reply in replies
            if (selects_active and from_epoch(reply["creation_date"]) in window)
            or (ctx.is_update and int(_parent(reply)) in held)
        ]
        if not replies:
            return
        for reply in replies:
            if kind_of(reply) == "answer":
                ctx.state.set(f"question:{reply['question_id']}", True)
            else:
                ctx.state.set(f"commented:{reply['post_id']}", True)
        key = f"threads up to {kind_of(replies[-1])} {number_of(replies[-1])}"
        yield self._task(FindOlderQuestions(), key, phase=1)

    def _older_threads(self, api: SiteClient, ctx: Context) -> Iterator[Output]:
        for ids in _unstored("commented:", ctx):
            path = f"answers/{';'.join(map(str, ids))}"
            answers = api.call_site(path, pagesize=PAGE).data["items"]
            questions = {answer["answer_id"]: answer["question_id"] for answer in answers}
            for post in ids:
                ctx.state.set(f"question:{questions.get(post, post)}", True)
            yield Checkpoint(True)
        for ids in _unstored("question:", ctx):
            path = f"questions/{';'.join(map(str, ids))}"
            wrapper, response = api.call_site(path, filter=ctx.state.get("filter"), pagesize=PAGE)
            found = wrapper["items"]
            wanted = [item for item in found if self.settings.wants_tags(item.get("tags", []))]
            yield from self._store_questions(wanted, response, ctx)
            yield Checkpoint(True)


def _parent(reply: Item) -> str:
    return str(reply.get("post_id") or reply["question_id"])


def _reply_lists(item: Item) -> tuple[str, ...]:
    return {"question": ("answers", "comments"), "answer": ("comments",)}.get(kind_of(item), ())


def _counted(item: Item, replies: str) -> int | None:
    return item.get(f"{replies[:-1]}_count")


def _version(question: Item) -> list[int | None]:
    """Return what changes when a question or an answer is edited, or gets or loses a reply."""
    posts = [question, *question.get("answers", ())]
    comments = [comment["comment_id"] for post in posts for comment in post.get("comments", ())]
    return [
        question.get("last_activity_date"),
        _counted(question, "answers"),
        sum(_counted(post, "comments") or 0 for post in posts),
        max(comments, default=None),
    ]


def _holds_all(item: Item, replies: str) -> bool:
    nested, promised = item.get(replies, ()), _counted(item, replies)
    return promised is not None and len(nested) >= promised and all("body" in r for r in nested)


def _unstored(prefix: str, ctx: Context) -> Iterator[list[int]]:
    """Yield the ids under a prefix that are not stored, by the page, and remove them afterwards."""
    stored, waiting = IdSet(ctx.state, "stored"), ctx.state.scan(prefix)
    ids: list[int] = []
    while True:
        numbers = {int(key.removeprefix(prefix)) for key, _ in islice(waiting, PAGE - len(ids))}
        done = stored.among(numbers)
        ids += sorted(numbers - done)
        if ids and (len(ids) == PAGE or not numbers):
            yield ids
            done, ids = done.union(ids), []
        for number in done:
            ctx.state.set(f"{prefix}{number}", None)
        if not numbers:
            return
