"""Workers leave a source as `harvest` leaves it, whoever submitted it."""

import json
import tarfile
from contextlib import ExitStack

import psycopg
import pytest
import sqlalchemy as sa
from procrastinate.schema import SchemaManager

import threadslice
from storage.database import Database
from storage.schema import all_threads
from tests.storage.test_unfinished import by_source, restored
from tests.storage.unfinished import FORMATS, SELECT, opened_study
from tests.support import exported, write_config
from tests.support.board import WINDOW as BOARD_WINDOW
from tests.support.board import SimBoard
from tests.support.board import generate as generate_board
from tests.support.plain_threads import WINDOW, generate
from tests.support.routes import ROUTES
from tests.support.server import Answer, serve

pytestmark = pytest.mark.slow

LISTS = [name for name in ROUTES if name.startswith(("piper", "hyper", "public", "pony"))]
COMPARED = ("id", "thread_id", "parent_id", "depth", "created_at", "text", "own_text")


def result(db):
    states = {each.name: (each.state, each.checks) for each in threadslice.status(db).sources}
    return states, by_source(exported(db), COMPARED)


def test_mailing_lists_are_harvested_and_updated(postgres_url, db, tmp_path):
    with ExitStack() as stack:
        opened = {name: stack.enter_context(ROUTES[name](tmp_path, generate())) for name in LISTS}
        sources = [
            {"name": f"{name} (é 100%) " + "long" * 50, "type": name.split()[0]} | each.source
            for name, each in opened.items()
        ]
        config = write_config(tmp_path, *sources, window=WINDOW)
        for update in (False, True):
            assert threadslice.harvest(config=config, db=db, update=update).complete
            asked_before = [len(each.asked) for each in opened.values()]
            threadslice.submit(config=config, db=postgres_url, update=update)
            threadslice.worker(postgres_url, until_idle=True)
            assert result(postgres_url) == result(db)
            asked = [len(each.asked) for each in opened.values()]
            assert all(now > before for now, before in zip(asked, asked_before, strict=True))


def test_a_source_whose_host_is_given_up_is_ended_too(postgres_url):
    board = SimBoard(generate_board(30))

    def respond(asked):
        is_closed = sum("showthread" in each.path for each in server.asked) > 2
        return Answer("", 429, {"Retry-After": 7200}) if is_closed else board(asked)

    with serve(respond) as server:
        threadslice.submit(server.url, db=postgres_url, delay=0, **BOARD_WINDOW)
        [source] = threadslice.worker(postgres_url, until_idle=True).sources
    assert source.tasks_left and source.posts
    with Database(postgres_url) as database:
        query = sa.select(all_threads.c.is_indexed).where(all_threads.c.selected).distinct()
        assert database.rows(query) == [(True,)]


def submit_as_the_first_release(url, entries):
    """Add the rows that its `submit` wrote, and those that its worker left when it was killed."""
    with psycopg.connect(url) as connection:
        connection.execute(SchemaManager.get_schema())
        for entry in entries:
            connection.execute(
                "INSERT INTO submissions (source, revision, entry, files, warc) "
                "VALUES (%s, 1, %s, '{}', true)",
                [entry["name"], json.dumps(entry, default=str)],
            )
        connection.execute("""
            INSERT INTO procrastinate_workers (last_heartbeat) VALUES (now() - interval '1 day');
            INSERT INTO procrastinate_jobs (queue_name, lock, task_name)
                SELECT DISTINCT name, name, 'threadslice.work'
                FROM tasks JOIN submissions USING (source), LATERAL (
                    SELECT CASE host WHEN 'files' THEN 'files of ' || source ELSE host END
                ) AS queue (name);
            UPDATE procrastinate_jobs SET status = 'doing', worker_id = 1 WHERE id % 2 = 0;
            INSERT INTO hosts (host, epoch) SELECT lock, id FROM procrastinate_jobs
                ON CONFLICT DO NOTHING;
        """)


def test_work_that_the_first_release_submitted_is_finished(tmp_path, request, monkeypatch):
    monkeypatch.setattr("storage.queue.fleet.STALLED_SECONDS", 2)
    routes = ("forum-sorted", "reddit-dumps", "disqus-api", "usenet-mbox", "stackexchange-api")
    with tarfile.open(FORMATS / "0005-unfinished.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with opened_study(tmp_path) as study:
        db = restored(study, "postgresql", request)
        with psycopg.connect(db) as connection:
            stored = [name for (name,) in connection.execute("SELECT name FROM sources")]
        names = {route: max(name for name in stored if name.startswith(route)) for route in routes}
        entries = [study.sources[route] | {"name": names[route], "delay": 0} for route in routes]
        submit_as_the_first_release(db, entries)
        assert threadslice.worker(db, until_idle=True).complete
        clean = study.harvest(tmp_path / "clean.db", SELECT["postgresql"], names.values())
    expected, found = (by_source(exported(each), COMPARED) for each in (clean.db, db))
    assert {name: found[name] for name in names.values()} == expected
