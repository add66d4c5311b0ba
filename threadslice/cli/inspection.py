"""An inspected page, as tables for people."""

from collections.abc import Iterator

from indexwalk.dates.stamp import Stamp
from indexwalk.page import Kind, Page
from slicecore.records import Reason
from threadslice.api.inspect import Inspection
from threadslice.cli.terminal import table

_WIDTH = 48
_RULE_WIDTH = 90
_ADVICE: dict[str | None, str] = {
    None: "No board's page was recognised. If it is one, try --engine, or see docs/engines.md.",
    Reason.LOGIN: "The board asks for a login. A member can set cookies in the config.",
    Reason.ERROR_PAGE: "This is the board's own error message. Check the address in a browser.",
    Reason.TOO_LARGE: "The page passes one of the limits in docs/deploying.md, and was not read.",
}


def describe(location: str, inspection: Inspection) -> str:
    page = inspection.page
    facts = "\n".join(f"  {name:8} {' '.join(v.split())}" for name, v in _facts(inspection) if v)
    parts = [f"{location}\n{facts}", *_records(page), _rules(inspection), "\n".join(_notes(page))]
    return "\n\n".join(filter(None, parts))


def _facts(inspection: Inspection) -> Iterator[tuple[str, str | None]]:
    page, dates, used = inspection.page, inspection.reader.dates, inspection.reader.engine_name
    yield (
        "engine",
        (page.engine or "unknown") + (f" ({used})" if used and used != page.engine else ""),
    )
    yield "kind", page.kind.value
    yield "problem", page.problem
    yield "id", page.id
    yield "title", page.title
    yield "under", " > ".join(forum.name for forum in page.trail)
    if page.kind in (Kind.INDEX, Kind.THREAD, Kind.MEMBERLIST):
        yield "page", f"{page.pager.number} of {page.pager.last}"
        yield "next", page.pager.next_url()
    yield "zone", dates.zone and f"{dates.zone}, from the {dates.zone_from}"
    yield "order", dates.order


def _records(page: Page) -> Iterator[str]:
    forums: list[list[object]] = [[f.id, f.threads, _cut(f.name)] for f in page.forums]
    threads: list[list[object]] = [
        [
            row.id,
            _when(row.started),
            _when(row.last_post),
            row.replies,
            "moved" if row.moved else "sticky" if row.sticky else "",
            _cut(row.title),
        ]
        for row in page.rows
    ]
    posts: list[list[object]] = [
        [post.id, _when(post.created), post.author, _cut(post.body.text)] for post in page.posts
    ]
    members: list[list[object]] = [[m.id, _cut(m.name), m.website] for m in page.members]
    for header, rows in (
        (["forum", "threads", "name"], forums),
        (["thread", "started", "last post", "replies", "mark", "title"], threads),
        (["post", "date", "author", "text"], posts),
        (["member", "name", "website"], members),
    ):
        if rows:
            yield table(header, rows)


def _rules(inspection: Inspection) -> str:
    rows: list[list[object]] = [
        [use.entry + " (yours)" * use.is_overridden, use.matches, _cut(use.rule, _RULE_WIDTH)]
        for use in inspection.rule_uses()
    ]
    return table(["entry", "matches", f"rule of {inspection.profile_name()}"], rows) if rows else ""


def _notes(page: Page) -> Iterator[str]:
    if page.kind == Kind.OTHER and page.problem in _ADVICE:
        yield _ADVICE[page.problem]
    if page.unread:
        yield f"Parts that were seen but not read: {page.unread}. A harvest would record a gap."
    if undated := sum(post.created is None for post in page.posts):
        yield f"Posts in which no date was found: {undated}. Set rules.thread.date in the config."
    examples = {stamp.problem: stamp.text for stamp in page.own_dates() if stamp.problem}
    for problem, text in examples.items():
        yield f"{_cut(text)!r}: {problem}."


def _when(stamp: Stamp | None) -> str | None:
    if stamp is None:
        return None
    if stamp.at is None:
        return f"? {_cut(stamp.text, 24)}"
    if stamp.precision == "day":
        return f"{stamp.at:%Y-%m-%d}"
    return stamp.at.isoformat(" ", "minutes")


def _cut(text: str | None, width: int = _WIDTH) -> str | None:
    line = text and " ".join(text.split())
    return f"{line[: width - 3]}..." if line and len(line) > width else line
