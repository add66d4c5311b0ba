"""Takes the quotations of deleted or forgotten posts out of the posts that quote them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from slicecore.body import Body, Quote, urls_in
from slicecore.body.quotes import marked_spans, read_quote
from slicecore.search import searched_words
from storage.quotations import Original, Passage, StoredQuote, original_of, stored_quote

_DEEPEST_NESTING = 100


class ErasedPosts:
    """Posts whose words must not be shown, given as rows of `all_posts`."""

    def __init__(self, rows: Iterable[Any]) -> None:
        self._by_thread: dict[str, list[Original]] = {}
        self._ids: set[str] = set()
        self._never_seen: set[str] = set()
        for row in rows:
            self._by_thread.setdefault(row.thread_id, []).append(original_of(row))
            self._ids.add(row.id)
            if row.deleted and not row.text:
                self._never_seen.add(row.id)

    def redact(self, post: Any, quotes: list[StoredQuote]) -> "Redaction | None":
        """Remove from a post what may be a quotation of these posts. A doubt counts as yes."""

        def is_unwanted(quote: StoredQuote) -> bool:
            if quote["post_id"]:
                return quote["post_id"] in self._ids
            if post.parent_id in self._never_seen:  # No other post has these words.
                return True
            passage = Passage(quote)
            return any(
                passage.share_in(each) and (passage.is_telling or passage.is_credited_to(each))
                for each in self._by_thread.get(post.thread_id, ())
            )

        return redact(post.text, quotes, is_unwanted) if self._ids else None


@dataclass
class Redaction:
    """What is left of a post's `text` and `quotes` without the `removed` quotations."""

    text: str
    quotes: list[StoredQuote]
    removed: list[StoredQuote]

    def body(self) -> Body:
        body = Body(self.text)
        body.quotes = [
            Quote(
                q["text"], q["cited_author"], q["cited_id"], None, q["start"], q["end"], q["links"]
            )
            for q in self.quotes
        ]
        return body

    def keeps_link(self, url: str) -> bool:
        is_quoted = any(url in each["links"] or url in each["text"] for each in self.removed)
        return not is_quoted or url in urls_in(self.text)

    def cleaned_meta(self, meta: dict[str, Any]) -> dict[str, Any]:
        """Return `meta` without the fields that repeat a removed quotation, such as raw markup."""
        passages = list(map(Passage, self.removed))

        def repeats(value: Any) -> bool:
            field = Original("", None, None, searched_words(str(value)))
            return any(each.is_telling and each.share_in(field) for each in passages)

        return {key: value for key, value in meta.items() if not repeats(value)}


def redact(
    text: str, quotes: list[StoredQuote], is_unwanted: Callable[[StoredQuote], bool]
) -> Redaction | None:
    """Remove the unwanted quotations, at any depth, with their attribution. None if it has none."""
    lines = text.split("\n")
    removed = [each for quote in quotes for each in _unwanted_in(lines, quote, is_unwanted)]
    if not removed:
        return None
    gone = {number for each in removed for number in range(each["start"], each["end"])}
    gone.update(_blank_lines_after(lines, removed))
    kept_before = [0, *accumulate(int(number not in gone) for number in range(len(lines)))]
    kept: list[StoredQuote] = []
    for quote in quotes:
        words = enumerate(quote["text"].split("\n"), _first_line_of_words(lines, quote))
        start, end = kept_before[quote["start"]], kept_before[quote["end"]]
        if start < end:
            left = "\n".join(line for number, line in words if number not in gone).strip("\n")
            kept.append({**quote, "start": start, "end": end, "text": left})
    left = "\n".join(line for number, line in enumerate(lines) if number not in gone)
    return Redaction(left.rstrip("\n"), kept, removed)


def _unwanted_in(
    lines: list[str], outermost: StoredQuote, is_unwanted: Callable[[StoredQuote], bool]
) -> Iterator[StoredQuote]:
    """Yield a quotation if it is unwanted, or else those nested in it that are."""
    stack = [(outermost, 0)]
    while stack:
        quote, depth = stack.pop()
        if is_unwanted(quote):
            yield {**quote, "links": outermost["links"]}
        elif depth < _DEEPEST_NESTING:
            inner, first = quote["text"].split("\n"), _first_line_of_words(lines, quote)
            for span in marked_spans(inner):
                nested = read_quote(inner, span)
                moved = replace(nested, start=first + span.start, end=first + span.end)
                stack.append((stored_quote(moved), depth + 1))


def _first_line_of_words(lines: list[str], quote: StoredQuote) -> int:
    """Return the number of the line where a quotation's `text` begins, by counting from its end."""
    inner = quote["text"].split("\n")
    blank_in_text = len(inner) - len(_without_blank_end(inner))
    filled = len(_without_blank_end(lines[quote["start"] : quote["end"]]))
    return quote["start"] + filled + blank_in_text - len(inner)


def _without_blank_end(lines: list[str]) -> list[str]:
    end = len(lines)
    while end and not lines[end - 1].strip("> "):
        end -= 1
    return lines[:end]


def _blank_lines_after(lines: list[str], removed: Iterable[StoredQuote]) -> Iterator[int]:
    return (each["end"] for each in removed if lines[each["end"] : each["end"] + 1] == [""])
