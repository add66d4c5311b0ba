"""Cuts a slice from the Stack Exchange API."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from math import ceil

from harvesters.kit.id_set import IdSet
from harvesters.stackexchange.api_client import PAGE, WHERE_KEYS_ARE, SiteClient
from harvesters.stackexchange.items import Item, RecordBuilder, kind_of, number_of
from harvesters.stackexchange.settings import ALL, StackExchangeSettings
from slicecore.adapter import Adapter, Checkpoint, Context, Estimate, Output, Task, TaskArgs
from slicecore.errors import Later, Missed, SourceError, Unavailable
from slicecore.http.messages import Response
from slicecore.records import Gap, Reason
from slicecore.urls import host_of
from slicecore.window import END, Select, Selection, from_epoch

_LAST_PAGE_WITHOUT_KEY = 25
_CALLS_A_DAY = {False: 300, True: 10_000}


@dataclass
class StartSite(TaskArgs):
    kind = "start"


@dataclass
class ListItems(TaskArgs):
    """Read a page of a list. For a list of replies, `threads` maps their parents to questions."""

    kind = "list"
    path: str
    query: Item
    threads: dict[str, int] | None = None


@dataclass
class FindOlderQuestions(TaskArgs):
    """Look up the questions that were asked before the window, and have a reply in it."""

    kind = "older"


class SiteApi(Adapter[StackExchangeSettings]):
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
            return int(
                api.call_site(path, filter="total", tagged=tag, **self._dates()).data["total"]
            )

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

    def _dates(self) -> dict[str, int]:
        """Return the window with a second to spare, in case the API excludes its edges."""
        window = self.selection.window
        if window.end == END:
            return {}
        start, end = int(window.start.timestamp()), int(window.end.timestamp())
        return {"fromdate": max(start - 1, 0), "todate": max(end, 0)}

    def _list(self, path: str, query: Item, threads: dict[str, int] | None = None) -> Task:
        digest = sha256(f"{path} {sorted(query.items())}".encode()).hexdigest()[:20]
        key = f"{path.rpartition('/')[2]} {digest}"
        return self._task(ListItems(path, query, threads), key, priority=int(threads is None))

    def _start(self, api: SiteClient, ctx: Context) -> Iterator[Output]:
        if self.settings.site == ALL:
            api.sites()
            raise SourceError("The list of sites was not to be had at first. Run again.")
        ctx.state.set("filter", api.create_filter())
        yield from self._builder.forum()
        for tag in self._tags():
            yield self._list("questions", self._dates() | ({"tagged": tag} if tag else {}))
        if self.selection.mode != Select.STARTED:
            yield self._list("answers", self._dates() | {"filter": "default"})
            yield self._list("comments", self._dates() | {"filter": "default"})

    def _page(self, args: ListItems, api: SiteClient, ctx: Context) -> Iterator[Output]:
        usual = {"filter": ctx.state.get("filter"), "sort": "creation", "order": "asc"}
        wrapper, response = api.call_site(args.path, **usual | args.query, pagesize=PAGE)
        items, window = wrapper["items"], self.selection.window
        dated = [item for item in items if from_epoch(item["creation_date"]) in window]
        if threads := args.threads:
            yield from self._store(
                [(item, threads[_parent(item)]) for item in items], response, ctx
            )
        elif args.path == "questions":
            yield from self._store([(item, number_of(item)) for item in dated], response, ctx)
        elif dated:
            yield self._note_active(dated, ctx)
        if wrapper.get("has_more"):
            yield from self._next_page(args, items, response)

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
        yield self._list(args.path, query, args.threads)

    def _store(
        self, items: list[tuple[Item, int]], response: Response, ctx: Context
    ) -> Iterator[Output]:
        """Yield the records of items, each given with its question, and of their nested replies."""
        short: dict[str, dict[str, int]] = {"answers": {}, "comments": {}}
        for item, question in items:
            yield from self._builder.records(item, question, response)
            if "user_id" in (item.get("owner") or {}):
                yield self._builder.author(item["owner"])
            if "body" not in item and "body_markdown" not in item:
                detail = "the API left out the bodies of posts"
                yield Gap(Reason.NOT_UNDERSTOOD, response.url, detail)
            for replies in _reply_lists(item):
                if _holds_all(item, replies):
                    items += [(reply, question) for reply in item.get(replies, ())]
                else:
                    short[replies][str(number_of(item))] = question
        if self.selection.mode != Select.STARTED:
            posts = (number_of(item) for item, _ in items if kind_of(item) != "comment")
            IdSet(ctx.state, "stored").add(posts)
        yield from self._reply_tasks("questions/{}/answers", short["answers"])
        yield from self._reply_tasks("posts/{}/comments", short["comments"])

    def _reply_tasks(self, path: str, threads: dict[str, int]) -> Iterator[Task]:
        ids = list(threads)
        for some in (ids[at : at + PAGE] for at in range(0, len(ids), PAGE)):
            yield self._list(path.format(";".join(some)), {}, {i: threads[i] for i in some})

    def _note_active(self, replies: list[Item], ctx: Context) -> Task:
        """Their threads are looked up once the lists end, so that each call is a full one."""
        for reply in replies:
            if kind_of(reply) == "answer":
                ctx.state.set(f"question:{reply['question_id']}", True)
            else:
                ctx.state.set(f"commented:{reply['post_id']}", True)
        key = f"threads up to {kind_of(replies[-1])} {number_of(replies[-1])}"
        return self._task(FindOlderQuestions(), key, phase=1)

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
            yield from self._store([(item, number_of(item)) for item in wanted], response, ctx)
            yield Checkpoint(True)


def _parent(reply: Item) -> str:
    return str(reply.get("post_id") or reply["question_id"])


def _reply_lists(item: Item) -> tuple[str, ...]:
    return {"question": ("answers", "comments"), "answer": ("comments",)}.get(kind_of(item), ())


def _holds_all(item: Item, replies: str) -> bool:
    nested, promised = item.get(replies, ()), item.get(f"{replies[:-1]}_count")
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
