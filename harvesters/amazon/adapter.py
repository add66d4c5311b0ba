"""A product is a thread, which begins at its first review. Its reviews are the posts."""

import re
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path, PurePath
from typing import Any, TypeVar

from harvesters.amazon.coverage import DataSetCoverage, PageCoverage
from harvesters.amazon.layouts import KNOWN_LAYOUTS, Entry, entries
from harvesters.amazon.pages import PageReview, archived_reviews
from harvesters.amazon.rows import DataReview, product_of, row_of
from harvesters.amazon.settings import AmazonSettings
from harvesters.kit.input_files import InputFile
from harvesters.kit.lines import UNREADABLE, fault_of
from harvesters.kit.passes import ReadFiles
from harvesters.kit.saved_responses import holds_captures
from harvesters.kit.spans import ThreadSpan
from harvesters.kit.two_pass import Located, ParseError, TwoPassReader
from slicecore.adapter import LOCAL, Adapter, Context, Estimate, Output, Task
from slicecore.archives.capture import Tally
from slicecore.errors import SourceError
from slicecore.records import Author, Forum, Gap, Note, Post, Reason
from slicecore.window import BEGINNING, Select, Selection

T = TypeVar("T")
Review = DataReview | PageReview
_OLDER_LEFT_OUT = (
    "Warning: --select started leaves out older products, first reviewed before the window{}. "
    "For every review of the window, use --select posts."
)
# What a browser or a mirror saves beside a page.
_PAGE_PART = re.compile(r"\.(css|js|download|png|jpe?g|gif|webp|svg|ico|woff2?|ttf|mp4)$", re.I)
_AROUND_CATEGORY = re.compile(r"^reviews_|(_5)?\..*$")


class AmazonAdapter(Adapter[AmazonSettings]):
    Settings = AmazonSettings

    def first_tasks(self) -> list[Task]:
        return [Task.of(ReadFiles(), "files", LOCAL)]

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        return ReviewFiles(self.settings, self.selection, ctx).run()

    def estimate(self, ctx: Context) -> Estimate:
        estimate = ReviewFiles(self.settings, self.selection, ctx).estimate()
        if _leaves_out_older(self.selection):
            estimate.notes.append(_OLDER_LEFT_OUT.format(""))
        return estimate


class ReviewFiles(TwoPassReader[Entry]):
    def __init__(self, settings: AmazonSettings, selection: Selection, ctx: Context) -> None:
        super().__init__(settings, selection, ctx)
        self._select_is_default = settings.select_is_default
        self._data_coverage = DataSetCoverage(self.state, selection.window)
        self._page_coverage = PageCoverage(self.state, selection.window)

    def items(self, path: Path) -> Iterator[Located[Entry] | ParseError]:
        if not holds_captures(path):
            yield from super().items(path)
            return
        tally = Tally()
        for item in archived_reviews(path, self.most_bytes, tally):
            self.bytes_into_file = tally.bytes_done
            yield item

    def split(self, member: InputFile) -> Iterator[Located[Entry] | ParseError]:
        path = PurePath(member.name)
        is_beside_page = path.parent.name.endswith("_files") and _has_page(Path(path.parent))
        is_page_part = is_beside_page or _PAGE_PART.search(path.name)
        return iter(()) if is_page_part else entries(member, self.most_bytes)

    def survey(self, items: list[Located[Entry]]) -> Iterator[Output | ParseError]:
        rows, shown = _of(DataReview, items), _of(PageReview, items)
        reviews: list[Located[Any]] = [*rows, *shown]
        self.spans.note({}, [(item.value.product, item.value.moment) for item in reviews])
        self._page_coverage.note(shown)
        yield from self._data_coverage.note(rows)
        for item in shown:
            if not item.value.moment:
                stamp = item.value.shown.created
                why = f"{stamp.text[:80]!r} is {stamp.problem}" if stamp else "no date is shown"
                yield item.flaw(f"{item.value.shown.id}: {why}", Reason.UNREADABLE_DATE)

    def settle(self) -> Iterator[Output]:
        if not next(self.state.scan("span:"), None):
            raise SourceError(self._why_empty())
        yield from self._data_coverage.shortfalls()
        yield from self._page_coverage.shortfalls(str(self.files[0]))
        if _leaves_out_older(self.selection):
            yield Note("started", _OLDER_LEFT_OUT.format(""))

    def store(self, items: list[Located[Entry]]) -> Iterator[Output | ParseError]:
        yield from self._titles(_of(bytes, items))
        reviews: list[Located[Any]] = [*_of(DataReview, items), *_of(PageReview, items)]
        reviews = [item for item in reviews if self._may_want(item.value)]
        spans = self.spans.of(item.value.product for item in reviews)
        wanted, older = [], []
        for item in reviews:
            if self.spans.wants(spans[item.value.product]):
                wanted.append(item)
            elif item.value.moment in self.selection.window:
                older.append(item.value)
        yield from self._threads(wanted, spans)
        yield from self._posts([item.value for item in wanted])
        for product, moment in {review.product: review.moment for review in older}.items():
            yield from self.spans.redated(product, spans[product], moment)
        if older and _leaves_out_older(self.selection):
            count = f", with {self._tally('older', len(older)):,} rows dated in it"
            yield Note("started", _OLDER_LEFT_OUT.format(count))
        # Handed over last, or the runner would cite one for a review from a plain file.
        captures = (item.value.capture for item in _of(PageReview, wanted))
        self.ctx.http.replies += {
            response.id: response for response in captures if response
        }.values()

    def finish(self) -> Iterator[Output]:
        if self._select_is_default and (count := self.state.get("older")):
            detail = (
                f"{count:,} reviews of the window are left out, since their products were first "
                "reviewed before it. Use --select posts, or --select started to leave them out"
            )
            yield Gap(Reason.NOT_COVERED, "older products", detail, retry=False)

    def _may_want(self, review: Review) -> bool:
        moment, selection = review.moment, self.selection
        if moment and selection.mode == Select.STARTED and moment < selection.window.start:
            return False
        return not moment or selection.wants_reply(moment)

    def _titles(self, lines: list[Located[bytes]]) -> Iterator[Output | ParseError]:
        products = []
        for line in lines:
            try:
                products.append(product_of(row_of(line.value)))
            except UNREADABLE as error:
                yield line.flaw(f"bad line ({fault_of(error)})")
        spans = self.spans.of(product.id for product in products)
        yield from (product for product in products if self.spans.wants(spans[product.id]))

    def _threads(
        self, reviews: list[Located[Review]], spans: dict[str, ThreadSpan]
    ) -> Iterator[Output]:
        forums = set()
        for product, item in {item.value.product: item for item in reviews}.items():
            thread = item.value.thread()
            thread.started_at = spans[product].start
            thread.forum_id = thread.forum_id or _AROUND_CATEGORY.sub("", PurePath(item.file).name)
            forums.add(thread.forum_id)
            yield thread
        yield from (Forum(name, name) for name in forums)

    def _posts(self, reviews: list[Review]) -> Iterator[Output]:
        posts = [review.post() for review in reviews]
        versions = list(map(_version, reviews, posts))
        seen = self.state.get_many(versions)
        repeats = 0
        for post, version in zip(posts, versions, strict=True):
            if version in seen:
                repeats += 1
                continue
            seen[version] = 1
            self.state.set(version, 1)
            yield post
            if post.author_id:
                yield Author(post.author_id, post.author)
        if repeats:
            count = self._tally("duplicates", repeats)
            yield Note("duplicates", f"Exact duplicates that were dropped: {count:,}.")

    def _tally(self, key: str, more: int) -> int:
        count: int = self.state.get(key, 0) + more
        self.state.set(key, count)
        return count

    def _why_empty(self) -> str:
        for key, (_, first) in self.state.scan("flaws:"):
            known = "" if KNOWN_LAYOUTS in first else f". Known layouts: {KNOWN_LAYOUTS}"
            return f"No review could be read. {key.split(':', 2)[2]}: {first}{known}."
        return f"{self.files[0]} holds no reviews. Add files that do: {KNOWN_LAYOUTS}."


def _of(kind: type[T], items: list[Located[Any]]) -> list[Located[T]]:
    """Return the items whose values are of one type."""
    return [item for item in items if isinstance(item.value, kind)]


def _version(review: Review, post: Post) -> str:
    """Return a key that only exact duplicates share. A data set's post ids are hashes already."""
    if isinstance(review, DataReview):
        return f"seen:{post.id}"
    content = ascii((post.text, post.meta, post.captured_at)).encode()
    return f"seen:{post.id}:{blake2b(content, digest_size=8).hexdigest()}"


def _has_page(folder: Path) -> bool:
    name = folder.name.removesuffix("_files")
    return any((folder.parent / f"{name}{ending}").is_file() for ending in (".html", ".htm"))


def _leaves_out_older(selection: Selection) -> bool:
    return selection.mode == Select.STARTED and selection.window.start > BEGINNING
