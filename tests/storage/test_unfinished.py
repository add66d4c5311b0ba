"""A snapshot that a release left half-finished opens whole, and resumes to a clean run's posts."""

import json
import subprocess
import tarfile
from collections import defaultdict

import pytest

import threadslice
from tests.storage.unfinished import FORMATS, SELECT, opened_study, replace_in_sqlite, replaced
from tests.support import exported
from tests.support.one_source import said
from tests.support.postgres import programs

pytestmark = pytest.mark.slow

DIFFERS_BETWEEN_RUNS = {"source", "captured_at", "last_seen_at"}


def restored(study, database, request):
    if database == "sqlite":
        replace_in_sqlite(study.folder / "study.db", study.placeholders())
        return study.folder / "study.db"
    url = request.getfixturevalue("postgres").new_database()
    dump = replaced((study.folder / "postgresql.sql").read_text("utf-8"), study.placeholders())
    command = [programs() / "psql", "--quiet", "--set=ON_ERROR_STOP=1", url]
    subprocess.run(command, input=dump.encode(), stdout=subprocess.DEVNULL, check=True)
    return url


def by_source(posts, keys):
    found = defaultdict(list)
    for post in posts:
        found[post["source"]].append({key: post[key] for key in keys})
    return found


def first_difference(posts, clean_posts):
    if len(posts) != len(clean_posts):
        return f"{len(posts)} posts, but {len(clean_posts)} in a clean run"
    for post, clean in zip(posts, clean_posts, strict=True):
        if post != clean:
            return {key: (post[key], clean[key]) for key in post if post[key] != clean[key]}
    return None


@pytest.mark.parametrize("database", SELECT)
@pytest.mark.parametrize("stored", sorted(FORMATS.glob("*.tar.xz")), ids=lambda path: path.name)
def test_it_opens_whole_and_resumes(tmp_path, stored, database, request):
    with tarfile.open(stored) as archive:
        archive.extractall(tmp_path, filter="data")
    with opened_study(tmp_path) as study:
        db = restored(study, database, request)
        stored_export = (tmp_path / f"{database}.json").read_text("utf-8")
        then = json.loads(replaced(stored_export, study.placeholders()))
        # The slice also gains the threads that a zone error could put inside the window.
        threads = {(post["source"], post["thread_id"]) for post in then}
        now = [
            post
            for post in exported(db)
            if (post["source"], post["thread_id"]) in threads or not post["zone_error_hours"]
        ]
        assert by_source(now, then[0]) == by_source(then, then[0])
        interrupted = threadslice.status(db).sources
        assert {source.state for source in interrupted} == {"unfinished"}

        route_of = {source.name: source.name.partition(".")[0] for source in interrupted}
        resumed = study.harvest(db, SELECT[database], route_of)
        clean = study.harvest(tmp_path / "clean.db", SELECT[database], set(route_of.values()))

    keys = then[0].keys() - DIFFERS_BETWEEN_RUNS
    resumed_posts, clean_posts = by_source(exported(db), keys), by_source(exported(clean.db), keys)
    clean_status = {source.name: source for source in clean.sources}
    problems = {}
    for source in resumed.sources:
        route = route_of[source.name]
        assert clean_posts[route], said(clean_status[route])
        if source.state == "unfinished" or source.gaps != clean_status[route].gaps:
            problems[source.name] = said(source)
        elif difference := first_difference(resumed_posts[source.name], clean_posts[route]):
            problems[source.name] = difference
    assert not problems, "\n".join(f"{name}: {problem}" for name, problem in problems.items())
