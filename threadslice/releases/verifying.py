"""`threadslice.verify`"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from slicecore.errors import UsageError
from slicecore.progress import Step
from storage.database import Database
from threadslice.exports.key_file import default_key_file, load_key
from threadslice.exports.pseudonyms.hashes import Hashes
from threadslice.output.files import plain_errors
from threadslice.releases import bag
from threadslice.releases.comparing import COMPARED, Comparison, Difference
from threadslice.releases.layout import DESCRIPTION, TABLES, Description
from threadslice.releases.shards import read_table
from threadslice.releases.tables import Row, Rows


@dataclass(frozen=True)
class Verified:
    """An intact release. The last four count posts, and are 0 if no snapshot was compared."""

    files: int
    threads: int
    posts: int
    same: int = 0
    changed: int = 0
    missing: int = 0
    extra: int = 0

    @property
    def ok(self) -> bool:
        return not (self.changed or self.missing or self.extra)


def verify(
    folder: str | Path,
    *,
    db: str | Path | None = None,
    key_file: str | Path | None = None,
    on_difference: Callable[[Difference], None] | None = None,
) -> Verified:
    """Check a release's files and counts, and raise `ThreadsliceError` if one does not hold.

    With `db`, also compare that snapshot's posts with the release's, and call `on_difference` for
    each that differs.
    """
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise UsageError(f"There is no folder {folder}. Name a release, and unpack it if need be.")
    if key_file and db is None:
        raise UsageError("--key-file does nothing alone: add --db")
    names = bag.checked_files(path)
    release = _description(path)
    kinds: Counter[str] = Counter()
    with ExitStack() as resources:
        comparison = resources.enter_context(Comparison(release))
        posts = _checked_posts(path, names, release)
        if db is None:
            _run("Reading the release", posts, release.counts["posts"])
        else:
            database = resources.enter_context(Database(db))
            resources.enter_context(plain_errors(database))
            key = _key(release, Path(key_file or default_key_file(database)).expanduser())
            _run(
                "Reading the release", map(comparison.add_released, posts), release.counts["posts"]
            )
            _run("Reading the snapshot", comparison.add_snapshot(database, key))
        for difference in comparison.differences():
            kinds[difference.kind] += 1
            if on_difference:
                on_difference(difference)
    counts = release.counts
    if db and comparison.same + kinds["changed"] + kinds["missing"] != counts["posts"]:
        bag.refuse(path, "two posts of one source have the same id")
    return Verified(len(names), counts["threads"], counts["posts"], comparison.same, **kinds)


def _run(what: str, posts: Iterator[object], total: int | None = None) -> None:
    step = Step(what, total, "posts")
    for _ in posts:
        step.advance()


def _description(folder: Path) -> Description:
    try:
        return Description.model_validate_json(bag.tag_text(folder, DESCRIPTION))
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        if fault["loc"] == ("release_format",):
            bag.refuse(folder, f"{DESCRIPTION} is of another format: try a newer threadslice")
        bag.refuse(folder, ": ".join(map(str, (DESCRIPTION, *fault["loc"], fault["msg"]))))


def _key(release: Description, path: Path) -> bytes | None:
    if release.key_fingerprint is None:
        return None
    key = load_key(path, []) if path.is_file() else None
    if key is None or Hashes(key).digest("fingerprint") != release.key_fingerprint:
        raise UsageError(
            "The release is pseudonymised, so only the holder of its key can compare a snapshot "
            f"with it. {path} is not that key: name it with --key-file."
        )
    return key


def _checked_posts(folder: Path, names: list[str], release: Description) -> Iterator[Row]:
    """Yield each post, and check the tables against each other and against the stated counts."""
    stated = {source.name: source for source in release.sources}
    threads: Counter[str] = Counter()
    posts: Counter[str] = Counter()
    post_rows = read_table(folder, names, "posts")
    for thread in read_table(folder, names, "threads"):
        source, size = thread.get("source"), thread.get("posts")
        is_known = isinstance(source, str) and source in stated
        if not is_known or not isinstance(size, int) or not 0 < size < 2**31:
            bag.refuse(folder, f"the thread {thread.get('id')} has no known source, or no size")
        threads[thread["source"]] += 1
        found, previous = 0, -1
        for post in islice(post_rows, size):
            if fault := _fault(post, thread, previous, release.has_text):
                bag.refuse(folder, f"the post {post.get('id')} of {source} {fault}")
            found, previous = found + 1, post["position"]
            yield post
        if found != size:
            bag.refuse(folder, f"the thread {thread.get('id')} of {source} lacks posts")
        posts[thread["source"]] += found
    rows = {"threads": threads.total(), "posts": posts.total() + sum(1 for _ in post_rows)}
    for table in TABLES:
        if table not in rows:
            rows[table] = sum(1 for _ in read_table(folder, names, table))
    counts = [(table, rows[table], release.counts.get(table)) for table in TABLES]
    counts.append(("posts in threads", posts.total(), release.counts.get("posts")))
    for name, each in stated.items():
        counts.append((f"threads of {name}", threads[name], each.threads))
        counts.append((f"posts of {name}", posts[name], each.posts))
    faults = [
        f"{what}: {found} found, but {DESCRIPTION} says {said}"
        for what, found, said in counts
        if found != said
    ]
    if faults:
        bag.refuse(folder, *faults)


def _fault(post: Row, thread: Row, previous: int, has_text: bool) -> str | None:
    """Say what is wrong with a post, given its thread and the position of the post before it."""
    if not all(isinstance(post.get(key), str) for key in ("id", "thread_id", "text_sha256")):
        return "lacks an id or a digest"
    if any(isinstance(post.get(key), list | dict) for key in COMPARED):
        return "has a nested value in a plain column"
    if (post.get("source"), post["thread_id"]) != (thread["source"], thread.get("id")):
        return "is not where the table of threads has it"
    if not isinstance(post.get("position"), int) or post["position"] <= previous:
        return "is out of order, or given twice"
    if has_text and Rows(has_text).digest(str(post.get("text"))) != post["text_sha256"]:
        return "does not match its digest"
    return None
