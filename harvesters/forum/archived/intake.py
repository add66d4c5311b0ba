"""Lists what an archive holds of a board, learns the board's engine, and starts the walk."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from posixpath import commonpath, dirname
from urllib.parse import urljoin, urlsplit

from harvesters.forum import listings
from harvesters.forum.archived import recognised, scope, sweep, unread
from harvesters.forum.archived.board import ADDRESSES_TO_SAMPLE_FROM, ENTRY_PAGE, SavedBoard
from harvesters.forum.tasks import IndexFile, IndexWayback, OpenForum, ReadThread, Start
from indexwalk.extract.engine import ProfileEngine, path_id
from indexwalk.page import Kind, Page, Row
from indexwalk.records import unread_parts
from indexwalk.urls.places import guess_place, is_root
from slicecore.adapter import Checkpoint, Output, Task
from slicecore.archives import files
from slicecore.archives.folders import head_of_page
from slicecore.archives.holdings import saved_capture_of
from slicecore.archives.remote import Wayback
from slicecore.errors import Missed
from slicecore.files import fingerprint, path_from, path_text, walk
from slicecore.http.saved import SavedFiles
from slicecore.records import Gap, Reason
from slicecore.urls import site_of

IntakeTask = IndexFile | IndexWayback | Start

_ROOT = "root"
_BEGUN = "walk begun"
_PER_COMMIT = 2000
_MOST_SAMPLES = 12
_ARCHIVE_ENDINGS = {".warc", ".arc", ".wacz"}
_PACKED_ENDINGS = {".gz", ".bz2", ".xz", ".zst", ".zip", ".open"}
_NO_PAGE = re.compile("(image|video|audio|font)/|text/css|.*javascript")


def file_tasks(given: list[Path]) -> Iterator[Task]:
    """Yield a task for each archive file, and one for each folder of pages."""
    for path in given:
        if not path.is_dir():
            yield IndexFile(path_text(path), fingerprint(path)).task()
            continue
        inside = list(walk([path]))
        archives = list(filter(is_archive, inside))
        yield from file_tasks(archives)
        if pages := len(inside) - len(archives):
            yield IndexFile(path_text(path), f"{path_text(path)}:{pages}").task()


def run(board: SavedBoard, args: IntakeTask, checkpoint: object) -> Iterator[Output]:
    match args:
        case IndexFile():
            return _index_files(board, path_from(args.path), checkpoint)
        case IndexWayback():
            return _index_wayback(board, args)
        case Start():
            return _start(board, checkpoint)


def _index_files(board: SavedBoard, path: Path, checkpoint: object) -> Iterator[Output]:
    saved = board.archive.source
    assert isinstance(saved, SavedFiles)
    if board.state.get(_BEGUN):
        detail = "it has changed since the board was read: run again with --refresh"
        raise Missed(Reason.BAD_INPUT, str(path), detail, retry=False)
    done = checkpoint if isinstance(checkpoint, int) else 0
    if path.is_dir():
        pages = [file for file in walk([path]) if not is_archive(file)]
        yield from saved.index_pages(pages, path, done)
        yield from unread.packed_pages(pages)
    elif files.format_of(path) in files.HOLD_PAGES:
        yield from saved.index_archive(path, checkpoint)
    elif head_of_page(path):
        yield from saved.index_pages([path], path.parent, done)
    else:
        detail = "it is no WARC, ARC or WACZ file, and no saved page"
        yield Gap(Reason.BAD_INPUT, str(path), detail)


def _index_wayback(board: SavedBoard, args: IndexWayback) -> Iterator[Output]:
    """The walk starts only from the last page, so an outage here is never taken for absence."""
    wayback, prefix = board.archive.source, args.url
    assert isinstance(wayback, Wayback)
    # With its last slash, a folder's prefix would leave out the folder's own page.
    address = prefix.partition("://")[2].rstrip("/")
    if "/" not in address:
        address += "/"
    found = wayback.index(address, "prefix", args.following)
    dated = (each for each in found.captures if each.time and not _NO_PAGE.match(each.mime or ""))
    board.catalogue.holdings.add(filter(None, map(saved_capture_of, dated)))
    if found.following and found.following != args.following:
        yield board.task(IndexWayback(prefix, found.following, args.page + 1))
    elif found.following:
        raise Missed(Reason.UNAVAILABLE, prefix, "the archive's index repeats one page")
    else:
        board.state.set(_ROOT, prefix)
        yield board.task(Start(board.settings.url, prefix))


def folder_of(url: str) -> str:
    """Return the folder of an address. A last part without a dot, as in `/forum`, is one."""
    parts = urlsplit(url)
    is_folder = "." not in parts.path.rpartition("/")[2] and not parts.query
    return urljoin(url, parts.path.rstrip("/") + "/" if is_folder else "./")


def _start(board: SavedBoard, checkpoint: object) -> Iterator[Output]:
    """Learn the engine from some page, sort the captures by it, and begin the walk."""
    url = board.settings.url
    listed: str = board.state.get(_ROOT) or folder_of(url)
    saved = board.archive.source
    if isinstance(saved, SavedFiles) and not checkpoint:
        saved.index_originals(_archives_among(board.settings.files))
    if reader := recognised.page_reader(board, listed):
        board.state.set(_BEGUN, True)
        done = checkpoint if isinstance(checkpoint, int) else 0
        yield from recognised.read_all(board, listed, reader, done)
        return
    own, gap = _own_page(board)
    sample = own or _any_page(board, listed) or _any_page(board, urljoin(url, "/"))
    root = _root(board, sample, listed) if sample else _root_without_pages(board, listed)
    if board.archive.is_remote and root != listed:
        yield board.task(IndexWayback(root))
        return
    if sample is None:
        assert gap
        yield from unread.all_pages(board)
        detail = f"{gap.detail}, and the other files hold no page of a board"
        raise Missed(gap.reason, url, detail, retry=False)
    identify = None if board.archive.is_remote else board.identify
    for count, _ in enumerate(board.catalogue.group(board.reader, root, identify), 1):
        if count % _PER_COMMIT == 0:
            yield Checkpoint(count)
    board.state.set(_BEGUN, True)
    if own is None and (entry := board.state.get(ENTRY_PAGE)) and url == listed:
        own = board.fetch(entry).page
    if own and own.kind == Kind.ENTRY:
        board.state.set(ENTRY_PAGE, own.url)
    yield from _begin_walk(board, own, gap)


def _own_page(board: SavedBoard) -> tuple[Page | None, Gap | None]:
    """Return the page at the source's own address, or else why it cannot be had."""
    url = board.settings.url
    folder = folder_of(url)
    spellings = [url]
    is_index_script = urlsplit(url).path.endswith("/index.php") and "?" not in url
    if url == folder or is_index_script:
        spellings += filter(board.can_get, [folder, folder + "index.php", folder + "forum.php"])
    gaps = []
    for spelling in dict.fromkeys(spellings):
        try:
            return board.fetch(spelling).page, None
        except Missed as missed:
            if missed.gap.retry:
                raise
            gaps.append(missed.gap)
    return None, gaps[0]


def _any_page(board: SavedBoard, folder: str) -> Page | None:
    """Return some page of the board. Listings go first, as they show how threads are addressed."""
    engines = board.settings.profile_engines()

    def rank(url: str) -> tuple[bool, bool, int]:
        places = [guess_place(url), *(engine.locate(url) for engine in engines)]
        kinds = [place[0] for place in places if place]
        return Kind.INDEX not in kinds, Kind.THREAD not in kinds, len(url)

    urls = []
    for _, captures in islice(board.catalogue.holdings.under(folder), ADDRESSES_TO_SAMPLE_FROM):
        if any(capture.status == 200 for capture in captures):
            urls.append(captures[0].url)
    urls.sort(key=rank)
    likeliest = urls[: _MOST_SAMPLES // 2]
    spread = urls[:: max(2 * len(urls) // _MOST_SAMPLES, 1)]
    samples = [url for url in dict.fromkeys(likeliest + spread) if url != board.settings.url]
    return next(_readable_pages(board, samples), None)


def _readable_pages(board: SavedBoard, urls: Iterable[str]) -> Iterator[Page]:
    """Try the first few of these addresses, and yield those that are pages of the board."""
    for url in islice(urls, _MOST_SAMPLES):
        try:
            yield board.fetch(url, is_walked=False).page
        except Missed as missed:
            if missed.gap.retry:
                raise


def _root(board: SavedBoard, page: Page, listed: str) -> str:
    """Return the folder that holds the whole board, which may lie above the one `listed`.

    For example, /forums/general.2/ has its threads under /threads/.
    """
    links = [forum.url for forum in page.forums + page.trail] + [row.url for row in page.rows]
    has_profile = isinstance(board.reader.engine, ProfileEngine)
    is_in_one_folder = has_profile and all("?" in link for link in links)
    if page.kind == Kind.ENTRY and not is_in_one_folder:
        forums = _readable_pages(board, filter(board.can_get, links))
        rows: list[Row] = next((forum.rows for forum in forums if forum.rows), [])
        links += [row.url for row in rows]
    links += [page.url] if board.is_on_disk else []  # Renamed files can lie beside /forum.
    paths = [urlsplit(link).path for link in [listed, *links] if site_of(link) == site_of(listed)]
    shared = commonpath([dirname(path or "/") for path in paths])
    return urljoin(listed, shared.rstrip("/") + "/")


def _root_without_pages(board: SavedBoard, listed: str) -> str:
    """The threads of /forums/general.2/ may be captured although nothing under it is."""
    is_forum_or_thread = any(engine.locate(listed) for engine in board.settings.profile_engines())
    if is_forum_or_thread and listed == folder_of(board.settings.url):
        return urljoin(listed, "../../")
    return listed


def _begin_walk(board: SavedBoard, own: Page | None, gap: Gap | None) -> Iterator[Output]:
    """The source's address may be the entry page, a forum or a single thread."""
    url = board.settings.url
    key = board.catalogue.key_of(own.url if own else url)
    kind, own_id = (key.kind, key.id) if key else (Kind.ENTRY, path_id(url))
    if own:
        kind, own_id = own.kind, own.id or own_id
    if kind == Kind.THREAD:
        yield board.task(ReadThread(url, own_id))
        engine = board.reader.engine
        is_unsure = board.doubt() or (board.reader.learnt and not (engine and engine.locate(url)))
        if is_root(url) or (is_unsure and url == folder_of(url) and not guess_place(url)):
            yield sweep.first_task()  # Learnt rules may have taken the entry page for a thread.
        return
    if kind == Kind.INDEX:
        if _is_one_forum(board, own, own_id if key or (own and own.id) else None):
            scope.limit_to(board, own_id)
        yield board.task(OpenForum(url, own_id))
    elif own:
        yield from unread_parts(own)
        yield from listings.sub_forums(board, own, None)
    elif gap:
        board.evidence.note_holes()
        yield Gap(gap.reason, url, f"{gap.detail}, so some forums may be unknown", retry=False)
        yield from _captured_forums(board)
    yield sweep.first_task()


def _is_one_forum(board: SavedBoard, own: Page | None, forum_id: str | None) -> bool:
    """Return whether the source asks for one forum, so that other saved threads are left out.

    A front page that lists threads stands for the whole board. A learnt pattern for slugs also
    fits an address such as /forum/start, so there the page itself has to list threads.
    """
    if forum_id is None or is_root(board.settings.url):
        return False
    return forum_id.isdecimal() or not board.reader.learnt or bool(own and own.rows)


def _captured_forums(board: SavedBoard) -> Iterator[Task]:
    """Queue each forum whose first page is captured. Of two tasks for one, the first is kept."""
    for key, captures in board.catalogue.pages(Kind.INDEX):
        if not key.view and not key.is_later_page:
            url = min((capture.url for capture in captures), key=len)
            yield board.task(OpenForum(url, key.id))


def is_archive(path: Path) -> bool:
    """A file's content is looked at only if it is named as a packed or unfinished one."""
    endings = {suffix.lower() for suffix in path.suffixes[-2:]}
    if "?" in path.name or endings & {".html", ".htm"}:
        return False
    if endings & _ARCHIVE_ENDINGS:
        return True
    return bool(endings & _PACKED_ENDINGS) and files.format_of(path) in files.HOLD_PAGES


def _archives_among(given: list[Path]) -> list[Path]:
    named = (path for path in walk(given) if path in given or is_archive(path))
    return [path for path in named if files.format_of(path) in files.HOLD_PAGES]
