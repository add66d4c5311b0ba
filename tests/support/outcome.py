"""What a command left behind, less the times and random names that differ between two runs."""

import hashlib
import re
from collections import Counter
from pathlib import Path

import sqlalchemy as sa
from warcio.archiveiterator import ArchiveIterator

from storage import schema
from storage.database import Database
from storage.warc import files as warc_files

_TABLES = (
    "snapshot sources forums all_threads all_posts authors links gaps notes forgotten "
    "archive_links seeds"
).split()
_VARYING = {"began_at", "captured_at", "last_seen_at", "checked_at", "requests", "bytes"}
_TIME = re.compile(r"20[2-9]\d-\d\d-\d\d[T ][\d:.]+")
_DATABASE_FILE = re.compile(r"\.db(\.lock|-wal|-shm)?$")


def outcome(db, folder):
    """Rows, captures and files, as a bag. It repairs nothing, and asserts that WARCs are whole."""
    with Database(db) as database:
        captures = database.rows(schema.captures.select())
        stored = {row.id: warc_files.locate(database, row.file) for row in captures if row.length}
        found = Counter(_rows(database, {row.id: row.url for row in captures}))
    bodies = _bodies(folder)
    places = {(row.id, stored[row.id].resolve(), row.file_offset) for row in captures if row.length}
    odd = {path.name for _, path, _ in places ^ set(bodies)}
    assert not odd, f"the captures table and {', '.join(odd)} disagree"
    # A resumed run asks again for robots.txt, so a page counts once.
    found.update({f"capture {each}" for each in bodies.values()})
    found.update(_files(folder, {path.resolve() for path in stored.values()}))
    return found


def _rows(database, urls):
    for name in _TABLES:
        for row in database.rows(sa.text(f"SELECT * FROM {name}")):
            kept = {key: value for key, value in row._mapping.items() if key not in _VARYING}
            if capture := kept.get("capture_id"):
                kept["capture_id"] = urls.get(capture, "missing")
            yield _TIME.sub("", f"{name} {kept}")


def _bodies(folder):
    bodies = {}
    for path in _in(folder):
        if not path.name.endswith(".warc.gz"):
            continue
        with path.open("rb") as file:
            records = ArchiveIterator(file, check_digests="raise")
            for record in records:
                digest, headers = _digest(record.content_stream().read()), record.rec_headers
                if record.rec_type != "warcinfo":
                    key = headers["WARC-Record-ID"].removeprefix("<urn:uuid:").removesuffix(">")
                    place = (key, path.resolve(), records.get_record_offset())
                    bodies[place] = (headers["WARC-Target-URI"], digest)
    return bodies


def _files(folder, warcs):
    for path in _in(folder):
        if path.resolve() in warcs or _DATABASE_FILE.search(path.name):
            continue
        text = path.read_text(encoding="latin-1") if path.is_file() else ""
        yield f"file {path.relative_to(folder)} {_digest(_TIME.sub('', text).encode())}"


def _in(folder):
    return sorted(Path(folder).rglob("*"))


def _digest(data):
    return hashlib.sha256(data).hexdigest()[:12]
