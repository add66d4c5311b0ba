"""Worker processes, and a view of what they ask of a host."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager

from warcio.archiveiterator import ArchiveIterator

import threadslice
from storage.database import Database
from storage.schema import captures, submissions
from storage.warc import files as warc_files

_MAIN = """
import storage.queue.fleet, threadslice.cli as cli
from threadslice.fleet import dispatcher, engine
storage.queue.fleet.STALLED_SECONDS = {stalled} or storage.queue.fleet.STALLED_SECONDS
engine.JOB_SECONDS = {job} or engine.JOB_SECONDS
dispatcher.STRANDED_SECONDS = {stranded} or dispatcher.STRANDED_SECONDS
cli.main()
"""


@contextmanager
def workers(db, stalled=None, job=None, stranded=None):
    """Yields a function that starts a worker. The times, in seconds, replace the product's."""
    started = []
    main = _MAIN.format(stalled=stalled, job=job, stranded=stranded)

    def start(name, *flags, **options):
        command = [sys.executable, "-c", main, "worker", "--db", db, "--name", name, *flags]
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    try:
        yield start
    finally:
        for process in started:
            process.kill()
            process.communicate()


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def has_ended(db):
    """`exported` compares several queries, so a test must wait for the workers' last commit."""
    unended = submissions.select().where(submissions.c.requests_per_minute.is_not(None))
    with Database(db) as database:
        return threadslice.status(db).complete and not database.rows(unended)


class Overlaps:
    """Wraps a server's function, and counts the requests that arrive during another."""

    def __init__(self, respond, latency):
        self.count = 0
        self._respond, self._latency = respond, latency
        self._busy = threading.Lock()

    def __call__(self, asked):
        if not self._busy.acquire(blocking=False):
            self.count += 1
            self._busy.acquire()
        try:
            time.sleep(self._latency)
            return self._respond(asked)
        finally:
            self._busy.release()


def checked_warcs(db):
    """Asserts that the files hold exactly the captures, whole and once. Returns their paths."""
    with Database(db, write=True) as database:
        warc_files.recover(database)
        rows = database.rows(captures.select().where(captures.c.length.is_not(None)))
        paths = {warc_files.locate(database, row.file) for row in rows}
    held = []
    for path in (path for folder in {p.parent for p in paths} for path in folder.iterdir()):
        with path.open("rb") as file:
            records = ArchiveIterator(file, check_digests="raise")
            for record in records:
                record.content_stream().read()
                if record.rec_type != "warcinfo":
                    held.append((record.rec_headers["WARC-Record-ID"], records.get_record_offset()))
    assert sorted(held) == sorted((f"<urn:uuid:{row.id}>", row.file_offset) for row in rows)
    return paths
