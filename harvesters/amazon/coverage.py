"""What the files lack: the time after a data set's end, and the pages that were not saved."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from harvesters.amazon.pages import PageReview
from harvesters.amazon.rows import DataReview
from harvesters.kit.coverage import Coverage
from harvesters.kit.two_pass import Located
from slicecore.records import Check, Gap, Note, Reason
from slicecore.state import State
from slicecore.window import Window, from_epoch

_FIVE_CORE = re.compile(r"_5\.json")


class DataSetCoverage:
    """A data set is whole up to its edition's last month, however quiet its category was."""

    def __init__(self, state: State, window: Window) -> None:
        self._state = state
        self._window = window

    def note(self, reviews: list[Located[DataReview]]) -> Iterator[Note]:
        Coverage(self._state, self._window).note(item.value.moment for item in reviews)
        ends = self._state.get("ends", {})
        for item in reviews:
            edition, seconds = item.value.edition, item.value.moment.timestamp()
            if edition.name not in ends or seconds > ends[edition.name][0]:
                ends[edition.name] = [seconds, edition.last_month, item.file]
        self._state.set("ends", ends)
        if any(map(_FIVE_CORE.search, {item.file for item in reviews})):
            yield Note(
                "5-core",
                "A file named _5 holds only users and products with five reviews or more, "
                "so it is a sample of its category.",
            )

    def shortfalls(self) -> Iterator[Check | Gap | Note]:
        window = self._window
        for name, (seconds, last_month, file) in self._state.get("ends", {}).items():
            last = from_epoch(seconds)
            said = f"The {name} data set ends in {last_month}, and these files on {last:%Y-%m-%d}"
            yield Note(f"end of {name}", f"{said}.")
            after = last.replace(hour=0, minute=0, second=0) + timedelta(days=1)
            whole_until = max(datetime.fromisoformat(f"{last_month}-01").replace(tzinfo=UTC), after)
            ends_early = window != Window() and (window.end > whole_until or window.start >= after)
            holes = Coverage(self._state, window).silences(start=False, end=False)
            holes = [hole for hole in holes if hole.startswith("between")]
            yield Check("files cover the window", not ends_early and not holes, subject=name)
            if holes and not ends_early:
                detail = (
                    f"the files hold nothing {holes[0]}. If anybody wrote then, add the "
                    "files of that time"
                )
                yield Gap(Reason.NOT_COVERED, file, detail, retry=False)
            if ends_early:
                how = "lies" if window.start >= after else "reaches"
                detail = f"{said}. The window {how} past that end: use a later edition"
                yield Gap(Reason.NOT_COVERED, file, detail, retry=False)
            splits_a_day = window.start.timestamp() % 86400 or window.end.timestamp() % 86400
            if name != "2023" and splits_a_day:
                yield Note(
                    "days", "Reviews before the 2023 edition are dated 00:00 UTC of their day."
                )


class PageCoverage:
    """Counts a product's reviews, and a review's comments, against what their pages promise."""

    def __init__(self, state: State, window: Window) -> None:
        self._state = state
        self._window = window

    def note(self, reviews: list[Located[PageReview]]) -> None:
        for item in reviews:
            review, shown = item.value, item.value.shown
            whole = f"review {review.parent}" if review.parent else f"product {review.product}"
            is_new = not self._state.get(key := f"held:{whole}:{shown.id}")
            self._state.set(key, True)
            self._count(whole, 0 if review.parent else review.promised, is_new)
            if comments := shown.meta.get("comments"):
                self._count(f"review {shown.id}", comments, 0)
            if latest := review.capture.captured_at if review.capture else review.moment:
                end = [latest.timestamp(), review.capture is not None]
                self._state.set("pages end", max(end, self._state.get("pages end", end)))

    def shortfalls(self, url: str) -> Iterator[Check | Gap]:
        yield from self._unsaved(url)
        if (end := self._state.get("pages end")) and self._window != Window():
            # Without a time of capture, the last review only shows that a page is no older.
            last, is_capture = from_epoch(end[0]), end[1]
            if last < (self._window.end if is_capture else self._window.start):
                detail = f"the saved pages hold nothing after {last:%Y-%m-%d}: add later ones"
                yield Gap(Reason.NOT_COVERED, url, detail, retry=False)

    def _unsaved(self, url: str) -> Iterator[Check | Gap]:
        """One gap for reviews and one for comments, since a crawl can have a million products."""
        for whole, parts in (("product", "reviews"), ("review", "comments")):
            count, lacking, first = 0, 0, ""
            expected = 0
            for key, (promised, held) in self._state.scan(f"count:{whole} "):
                expected += promised
                if held < promised:
                    count, lacking = count + 1, lacking + promised - held
                    first = first or f"{key.partition(':')[2]} has {held:,} of {promised:,}"
            if expected:
                yield Check(f"{parts} on saved pages", not count, expected, expected - lacking)
            if count:
                detail = f"the saved pages lack up to {lacking:,} {parts} of any date: {first}"
                more = f", and {count - 1:,} more are short" if count > 1 else ""
                yield Gap(f"fewer {parts} than promised", url, detail + more, retry=False)

    def _count(self, whole: str, promised: int, more: int) -> None:
        most, held = self._state.get(f"count:{whole}", (0, 0))
        self._state.set(f"count:{whole}", [max(most, promised), held + more])
