"""Reads a whole comment tree from Reddit's API, through its "more" and "continue" stubs."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from harvesters.kit.api import ApiResult
from harvesters.reddit.official_client import OfficialClient
from harvesters.reddit.things import SITE, Thing, checked, flattened, records_of
from slicecore.adapter import Checkpoint, Context, Output
from slicecore.errors import Unavailable
from slicecore.records import Gap, Reason
from slicecore.window import Selection

_IDS_PER_CALL = 100
_SORT = "old"  # The one order that votes do not shift between calls.


@dataclass
class _Unread:
    """`branches` are the comments to read on from. "" stands for the thread's top."""

    branches: list[str] = field(default_factory=lambda: [""])
    hidden: list[str] = field(default_factory=list)
    found: int = 0


class CommentTree:
    def __init__(self, api: OfficialClient, thread: str, ctx: Context) -> None:
        self._api = api
        self._thread = thread
        self._http = ctx.http
        self._unread = _Unread(**(ctx.checkpoint or {}))
        self._seen: set[str] = set()
        self._opened: set[str] = set()

    @property
    def found(self) -> int:
        """The number of comments read so far."""
        return self._unread.found

    def read(self, selection: Selection) -> Iterator[Output]:
        while self._unread.branches or self._unread.hidden:
            asked = [] if self._unread.branches else self._unread.hidden[:_IDS_PER_CALL]
            nodes, response = self._more(asked) if asked else self._branch()
            comments, stubs = flattened(nodes)
            yield from records_of(map(checked, comments), selection, response, escaped=False)
            self._queue_branches(stubs)
            if stuck := self._queue_hidden(asked, comments, stubs):
                detail = f"Reddit would not expand {len(stuck)} comments, such as {stuck[0]}"
                yield Gap(Reason.FEWER_POSTS, f"{SITE}/comments/{self._thread}/", detail)
            if self._unread.branches or self._unread.hidden:
                yield Checkpoint(asdict(self._unread))

    def _branch(self) -> ApiResult:
        parent = self._unread.branches.pop()
        self._opened.add(parent)
        path = f"comments/{self._thread}/" + (parent and f"_/{parent}")
        (_, listing), response = self._api.call(self._http, path, limit=2048, sort=_SORT)
        return ApiResult(listing["data"]["children"], response)

    def _more(self, ids: list[str]) -> ApiResult:
        form = {"link_id": f"t3_{self._thread}", "children": ",".join(ids), "sort": _SORT}
        wrapper, response = self._api.call(self._http, "api/morechildren/", form)
        answer = wrapper["json"]
        if answer.get("errors"):
            raise Unavailable(response.url, f"Reddit: {answer['errors']}")
        return ApiResult(answer["data"]["things"], response)

    def _queue_hidden(
        self, asked: list[str], comments: list[Thing], stubs: list[Thing]
    ) -> list[str]:
        """Queue the comments that are still hidden. Return those that Reddit will not expand."""
        new = {comment["id"] for comment in comments} - self._seen
        self._seen |= new
        self._unread.found += len(new)
        hidden = [child for stub in stubs for child in stub["children"]]
        stuck = [] if new else sorted(set(asked) & set(hidden) - self._seen)
        if new and len(comments) >= _IDS_PER_CALL:  # Otherwise those left out are deleted.
            hidden += asked
        waiting = dict.fromkeys(self._unread.hidden[len(asked) :] + hidden)
        settled = self._seen.union(stuck)
        self._unread.hidden = [each for each in waiting if each not in settled]
        return stuck

    def _queue_branches(self, stubs: list[Thing]) -> None:
        """Queue the "continue this thread" stubs, which name a parent and no children."""
        parents = {stub["parent_id"] for stub in stubs if not stub["children"]}
        deeper = {parent[3:] for parent in parents if parent.startswith("t1_")}
        self._unread.branches += sorted(deeper - self._opened - set(self._unread.branches))
