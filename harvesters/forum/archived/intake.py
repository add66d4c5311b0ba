"""Lists what an archive holds of a board, learns the board's engine, and starts the walk."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from posixpath import commonpath, dirname
from urllib.parse import urljoin, urlsplit

from harvesters.forum import listings
from harvesters.forum.archived import scope, sweep
from harvesters.forum.board import Board
from indexwalk.extract.engine import ProfileEngine, path_id
from indexwalk.extract.profile import load_profile, profile_names
from indexwalk.generic.addresses import guess_place
from indexwalk.page import Kind, Page, Row
from indexwalk.records import unread_parts
from slicecore.adapter import LOCAL, Checkpoint, Output, Task
from slicecore.archives import files
from slicecore.archives.folders import saved_page
from slicecore.archives.holdings import held_of
from slicecore.archives.remote import Wayback
from slicecore.errors import Missed
from slicecore.files import fingerprint, path_from, path_text
from slicecore.http.saved import SavedFiles
from slicecore.records import Gap, Reason
from slicecore.urls import site_of

_ROOT = "root"
_BEGUN = "walk begun"
_PER_COMMIT = 2000
_MOST_PROBES = 12
_ADDRESSES_TO_PROBE_FROM = 20_000
_ARCHIVE_ENDINGS = {".warc", ".arc", ".wacz"}
_NO_FILES = "!mimetype:(image|video|audio|font)/.*|text/css|.*javascript"


def file_tasks(given: list[Path]) -> Iterator[Task]:
    """A task for each archive file, and one for each folder of pages."""
    for path in given:
        inside = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        for file in filter(_is_archive, inside) if path.is_dir() else inside:
            yield Task(f"file:{fingerprint(file)}", LOCAL, {"path": path_text(file)})
        if path.is_dir() and (pages := sum(not _is_archive(file) for file in inside)):
            yield Task(f"file:{path_text(path)}:{pages}", LOCAL, {"path": path_text(path)})


def run(board: Board, task: Task, resume_at: object) -> Iterator[Output]:
    if task.key.startswith("file:"):
        return _index_files(board, path_from(task.args["path"]), resume_at)
    return _index_wayback(board, task) if task.key.startswith("index:") else _start(board)


def _index_files(board: Board, path: Path, resume_at: object) -> Iterator[Output]:
    saved = board.archive.source
    assert isinstance(saved, SavedFiles)
    if board.state.get(_BEGUN):
        detail = "it has changed since the board was read: run again with --refresh"
        raise Missed(Reason.BAD_INPUT, str(path), detail, retry=False)
    done = resume_at if isinstance(resume_at, int) else 0
    if path.is_dir():
        pages = [
            file for file in sorted(path.rglob("*")) if file.is_file() and not _is_archive(file)
        ]
        yield from saved.index_pages(pages, path, done)
    elif files.format_of(path) in files.HOLD_PAGES:
        yield from saved.index_archive(path, resume_at)
    elif _is_page(path):
        yield from saved.index_pages([path], path.parent, done)
    else:
        detail = "it is no WARC, ARC or WACZ file, and no saved page"
        yield Gap(Reason.BAD_INPUT, str(path), detail)


def index_task(host: str, prefix: str, following: str | None = None, page: int = 1) -> Task:
    return Task(
        f"index:{prefix}:{page}", host, {"url": prefix, "following": following, "page": page}
    )


def _index_wayback(board: Board, task: Task) -> Iterator[Output]:
    """The walk starts only from the last page, so an outage here is never taken for absence."""
    wayback, prefix = board.archive.source, task.args["url"]
    assert isinstance(wayback, Wayback)
    # With its last slash, a folder's prefix would leave out the folder's own page.
    address = prefix.partition("://")[2].rstrip("/")
    address += "/" * ("/" not in address)
    found = wayback.index(address, "prefix", task.args["following"], filter=_NO_FILES)
    dated = (capture for capture in found.captures if capture.time)
    board.archive.catalogue.holdings.add(filter(None, map(held_of, dated)))
    if found.following and found.following != task.args["following"]:
        yield index_task(task.host, prefix, found.following, task.args["page"] + 1)
    elif found.following:
        raise Missed(Reason.UNAVAILABLE, prefix, "the archive's index repeats one page")
    else:
        board.state.set(_ROOT, prefix)
        yield Task(f"start:{prefix}", task.host, {"url": board.settings.url})


def folder_of(url: str) -> str:
    """`/forum` may be a folder, and is taken for one."""
    parts = urlsplit(url)
    is_folder = "." not in parts.path.rpartition("/")[2] and not parts.query
    return urljoin(url, parts.path.rstrip("/") + "/" if is_folder else "./")


def _start(board: Board) -> Iterator[Output]:
    url = board.settings.url
    listed: str = board.state.get(_ROOT) or folder_of(url)
    own, gap = _own_page(board)
    sample = own or _any_page(board, listed) or _any_page(board, urljoin(url, "/"))
    root = _root(board, sample, listed) if sample else _above(listed, board)
    if board.archive.is_remote and root != listed:
        yield index_task(board.archive.host, root)
        return
    if sample is None:
        assert gap
        raise Missed(
            gap.reason, url, f"{gap.detail}, and no page of a board is held beside it", retry=False
        )
    for count, _ in enumerate(board.archive.catalogue.group(board.reader, root), 1):
        if count % _PER_COMMIT == 0:
            yield Checkpoint(count)
    board.state.set(_BEGUN, True)
    yield from _begin_walk(board, own, gap)


def _own_page(board: Board) -> tuple[Page | None, Gap | None]:
    url, gaps = board.settings.url, []
    is_entry = folder_of(url) == url or (
        urlsplit(url).path.endswith("/index.php") and "?" not in url
    )
    others = [folder_of(url) + name for name in ("", "index.php", "forum.php")] * is_entry
    for spelling in dict.fromkeys([url, *filter(board.can_get, others)]):
        try:
            return board.fetch(spelling), None
        except Missed as missed:
            if missed.gap.retry:
                raise
            gaps.append(missed.gap)
    return None, gaps[0]


def _any_page(board: Board, folder: str) -> Page | None:
    """Listings first, since they show how threads are addressed."""
    engines = [ProfileEngine(load_profile(name, board.settings.rules)) for name in profile_names()]

    def promise(url: str) -> tuple[int, int]:
        places = [guess_place(url), *(engine.locate(url) for engine in engines)]
        kinds = [place[0] for place in places if place]
        return -2 * (Kind.INDEX in kinds) - (Kind.THREAD in kinds), len(url)

    held = islice(board.archive.catalogue.holdings.under(folder), _ADDRESSES_TO_PROBE_FROM)
    urls = sorted((c[0].url for _, c in held if any(h.status == 200 for h in c)), key=promise)
    spread = urls[:: max(2 * len(urls) // _MOST_PROBES, 1)]
    tried = [
        url
        for url in dict.fromkeys(urls[: _MOST_PROBES // 2] + spread)
        if url != board.settings.url
    ]
    return next(filter(None, (_if_held(board, url) for url in tried[:_MOST_PROBES])), None)


def _if_held(board: Board, url: str) -> Page | None:
    try:
        return board.fetch(url, is_walked=False)
    except Missed as missed:
        if missed.gap.retry:
            raise
        return None


def _root(board: Board, page: Page, listed: str) -> str:
    """The folder that holds the board: /forums/general.2/ has its threads under /threads/."""
    links = [forum.url for forum in page.forums + page.trail] + [row.url for row in page.rows]
    engine = board.reader.engine
    is_plain = isinstance(engine, ProfileEngine) and all("?" in link for link in links)
    if page.kind == Kind.ENTRY and not is_plain:
        held = islice(filter(board.can_get, links), _MOST_PROBES)
        listing = next((p for url in held if (p := _if_held(board, url)) and p.rows), None)
        links += [row.url for row in listing.rows] if listing else []
    ours = [urlsplit(link).path for link in links if site_of(link) == site_of(listed)]
    shared = commonpath([dirname(path or "/") for path in (urlsplit(listed).path, *ours)])
    return urljoin(listed, shared.rstrip("/") + "/")


def _above(listed: str, board: Board) -> str:
    """The threads of /forums/general.2/ may be held although nothing under it is."""
    engines = (ProfileEngine(load_profile(name)) for name in profile_names())
    is_inner = listed == folder_of(board.settings.url) and any(e.locate(listed) for e in engines)
    return urljoin(listed, "../../") if is_inner else listed


def _begin_walk(board: Board, own: Page | None, gap: Gap | None) -> Iterator[Output]:
    url, catalogue = board.settings.url, board.archive.catalogue
    spot = catalogue.spot(own.url if own else url)
    kind, own_id = (own.kind, own.id) if own else (spot.kind if spot else Kind.ENTRY, None)
    own_id = own_id or (spot.id if spot else path_id(url))
    if kind == Kind.THREAD:
        yield board.thread_task(Row(own_id, url), None)
        return
    if kind == Kind.INDEX:
        scope.limit_to(board, own_id)
        yield listings.first_page(board, own_id, url, None)
    elif own:
        yield from unread_parts(own)
        yield from listings.sub_forums(board, own, None)
    elif gap:
        board.evidence.note_holes()
        yield Gap(gap.reason, url, f"{gap.detail}, so some forums may be unknown", retry=False)
        yield from _held_forums(board)
    yield sweep.first_task()


def _held_forums(board: Board) -> Iterator[Task]:
    known = set()
    for page in board.archive.catalogue.pages(Kind.INDEX):
        if page.spot.id not in known and not page.spot.view and not page.spot.is_later_page:
            known.add(page.spot.id)
            url = min((held.url for held in page.captures), key=len)
            yield listings.first_page(board, page.spot.id, url, None)


def _is_archive(path: Path) -> bool:
    return "?" not in path.name and bool(_ARCHIVE_ENDINGS & {s.lower() for s in path.suffixes[-2:]})


def _is_page(path: Path) -> bool:
    return saved_page(path, path.parent, "http://unknown.invalid/") is not None
