"""Half-finished studies, as a release left them. To store today's, run this file as a module.

A study is a folder with input files, a SQLite snapshot and a dump of a PostgreSQL one. Each route
is in each snapshot several times, as sources that were interrupted in different steps. Whatever
differs between machines, such as ports and paths, is stored as a placeholder.
"""

import hashlib
import json
import os
import re
import sqlite3
import subprocess
import tarfile
import tempfile
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pytest

import threadslice
from slicecore.archives import remote
from storage.migrations import REVISIONS
from tests.support import exported, write_config
from tests.support.plain_threads import WINDOW, generate
from tests.support.postgres import programs, running_postgres
from tests.support.routes import ROUTES, board_of, in_files, served
from tests.support.server import serve
from tests.support.unknown_board import URLS, UnknownBoard
from tests.support.unknown_markup import MARKUP
from tests.support.wayback import SITE, SimArchive, crawl, warc

FORMATS = Path(__file__).with_name("formats")
SELECT = {"sqlite": "started", "postgresql": "active"}
THREADS = generate(count=8)


def _write_saved_board(folder, threads):
    path = folder / "board.warc.gz"
    path.write_bytes(warc(crawl(board_of(threads)).values()))
    return path


def _unknown_board(threads):
    return UnknownBoard(board_of(threads).threads, MARKUP["fluxbb"], URLS["fluxbb"])


_ROUTES = ROUTES | {
    "forum warc": in_files(_write_saved_board),
    "forum unknown": served(_unknown_board, "url"),
}


class Study:
    """Serves every route. Input files are written only if the folder has none."""

    def __init__(self, folder, stack):
        self.folder = folder
        self.sources = {}
        self._archive = stack.enter_context(
            serve(SimArchive(list(crawl(board_of(THREADS)).values())))
        )
        for route, open_route in _ROUTES.items():
            name = route.replace(" ", "-")
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            source = stack.enter_context(open_route(scratch, THREADS)).source
            if "files" in source:
                inputs = folder / name
                if not inputs.exists():
                    scratch.rename(inputs)
                source["files"] = [inputs / path.relative_to(scratch) for path in source["files"]]
            self.sources[name] = {"type": route.split()[0]} | source
        self.sources["forum-warc"]["url"] = SITE
        self.sources["forum-wayback"] = {"type": "forum", "url": SITE, "via": "wayback"}

    def harvest(self, db, select, names):
        """Harvest these sources. Each is named after its route, with anything after a dot."""
        sources = [self.sources[name.partition(".")[0]] | {"name": name} for name in names]
        endpoints = {"wayback": self._archive.url}
        config = write_config(self.folder, *sources, window=WINDOW, endpoints=endpoints)
        return threadslice.harvest(config=config, db=db, select=select)

    def placeholders(self):
        """Return each placeholder with its value on this machine."""
        values = {"{study}": str(self.folder), "{archive}": _host(self._archive.url)}
        for name, source in self.sources.items():
            if "files" in source:
                values[f"{{digest of {name}}}"] = _files_digest(source["files"])
            elif host := _host(str(source)):
                values[f"{{host of {name}}}"] = host
        return values


@contextmanager
def opened_study(folder):
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.chdir(folder)  # A PostgreSQL snapshot's captures go to the current folder.
        for name in ("INDEX_SECONDS", "REPLAY_SECONDS"):
            patch.setattr(remote, name, 0)
        yield Study(folder, stack)


def _host(text):
    found = re.search(r"127\.0\.0\.1:\d+", text)
    return found and found[0]


def _files_digest(paths):
    """The digest by which format 0005 knows that a source's files are unchanged."""
    digest = hashlib.sha256()
    for path in paths:
        for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
            digest.update(os.fsencode(f"{file} {file.stat().st_size} {file.stat().st_mtime_ns}"))
    return digest.hexdigest()[:16]


def replaced(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def replace_in_sqlite(db, replacements):
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        connection.create_function("replaced", 1, lambda text: replaced(text, replacements))
        columns = connection.execute(
            "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND c.type = 'TEXT'"
        )
        for table, column in columns.fetchall():
            connection.execute(
                f'UPDATE {table} SET "{column}" = replaced("{column}") WHERE "{column}" NOT NULL'
            )
        connection.execute("VACUUM")


class Killed(BaseException):
    pass


class _Commits:
    """Notes the step of each commit, and ends the run once `allowed` commits are made."""

    def __init__(self, patch):
        from harvesters.kit import lines, two_pass
        from storage.write.unit_of_work import UnitOfWork

        self.steps, self.allowed, commit = [], None, UnitOfWork.commit

        def counted(unit_of_work, queued, batch):
            if len(self.steps) == self.allowed:
                raise Killed
            self.steps.append(queued.task.kind)
            return commit(unit_of_work, queued, batch)

        patch.setattr(UnitOfWork, "commit", counted)
        # Small batches, so that a file is interrupted in its middle.
        patch.setattr(lines, "_BLOCK", 1500)
        patch.setattr(lines, "_BATCH_LINES", 10)
        patch.setattr(two_pass.batches, "__defaults__", (lambda _: 0, 10))


def _interrupt_each_step(study, db, select, commits):
    for route in study.sources:
        commits.steps, commits.allowed = [], None
        with tempfile.TemporaryDirectory() as scratch:
            study.harvest(Path(scratch, "whole.db"), select, [route])
        places = defaultdict(list)
        for place, step in enumerate(commits.steps):
            places[step].append(place)
        for of_step in places.values():
            commits.steps, commits.allowed = [], of_step[len(of_step) // 2]
            with suppress(Killed):
                study.harvest(db, select, [f"{route}.{commits.allowed}"])


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def store_todays_study(folder):
    with opened_study(folder) as study, running_postgres() as server:
        commits = _Commits(pytest.MonkeyPatch())
        hidden = {value: placeholder for placeholder, value in study.placeholders().items()}
        dbs = {"sqlite": folder / "study.db", "postgresql": server.new_database()}
        for database, db in dbs.items():
            _interrupt_each_step(study, db, SELECT[database], commits)
            (folder / f"{database}.json").write_text(replaced(json.dumps(exported(db)), hidden))
        replace_in_sqlite(dbs["sqlite"], hidden)
        command = [programs() / "pg_dump", "--no-owner", dbs["postgresql"]]
        dump = subprocess.check_output(command, encoding="utf-8")
        # These lines belong to one version of the tools, and others refuse them.
        dump = re.sub(r"(?m)^(\\(un)?restrict |SET transaction_timeout).*\n", "", dump)
        (folder / "postgresql.sql").write_text(replaced(dump, hidden), encoding="utf-8")
    (folder / "config.yaml").unlink()
    with tarfile.open(FORMATS / f"{REVISIONS[-1]}-unfinished.tar.xz", "w:xz") as archive:
        archive.add(folder, ".", filter=_anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        store_todays_study(Path(scratch).resolve())
