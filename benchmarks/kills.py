"""Kills every command that writes, runs it again, and compares the result with a clean run's.

Half of the kills come at a seeded share of the command's running time. The others come just before
a seeded commit or change to a file, since a timer seldom hits the instant between two of those.
A command that ends before its kill is tried again, and does not count.

Usage: python -m benchmarks.kills [KILLS] [SEED] [COMMAND...]
"""

import gc
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

import psycopg
import sqlalchemy as sa

import storage.queue.fleet
import threadslice
from slicecore.errors import ThreadsliceError
from tests.support import plain_threads, reddit, write_config
from tests.support.board import START, SimBoard, SimThread
from tests.support.killing import KILLED, run_forked, run_here
from tests.support.outcome import outcome
from tests.support.postgres import running_postgres
from tests.support.server import serve
from threadslice.fleet import engine

# Under a new oid the database would count as a copy, which owns no WARC file. Needs PostgreSQL 15.
TRIAL_OID = 1_000_000_000
HARVEST = "harvest --config ../config.yaml"
# Each command line follows those that set the scene for it.
SCENES = [
    [HARVEST],
    [HARVEST, f"{HARVEST} --refresh"],
    ["submit --config ../config.yaml", "worker --until-idle --name one"],
    [f"{HARVEST} --db ../all.db", "merge ../all.db"],
    [f"{HARVEST} --source dump", f"{HARVEST} --source board --db ../b.db", "merge ../b.db"],
    [HARVEST, "forget --author {author}"],
    [HARVEST, "forget --thread {thread}"],
    [HARVEST, "link ../index.cdx"],
    [HARVEST, "export --format csv --out posts.csv"],
    [HARVEST, "export --format text --out texts/"],
    [HARVEST, "export --format jsonl --pseudonymise --key-file ../study.key --out shared.jsonl"],
    ["seeds import ../sites.txt"],
    ["seeds corpus ../sites.txt"],
    ["seeds detect {url} --delay 0"],
]


@dataclass(eq=False)
class Scene:
    """One command line on one kind of database. `server` is None for SQLite."""

    lines: list
    server: str | None
    name: str

    @property
    def command(self):
        return self.lines[-1][0]

    @property
    def backend(self):
        return "PostgreSQL" if self.server else "SQLite"

    @property
    def db(self):
        return self.server + "trial" if self.server else "snapshot.db"

    def arguments(self, line):
        return line if "--db" in line else [*line, "--db", self.db]

    def prepare(self):
        """Save the starting state, and the result of a clean run."""
        self._reset(None)
        with chdir("trial"):
            for line in self.lines[:-1]:
                self._run_here(line)
            self.had_snapshot = self._has_tables()
        shutil.copytree("trial", self.name)
        if self.server:
            _sql(self.server + "postgres", f"CREATE DATABASE {self.name} TEMPLATE trial")
        with chdir("trial"):
            self._run_here(self.lines[-1])  # Here, so that forks find its modules imported.
        gc.freeze()
        self._reset(self.name)
        with chdir("trial"):
            self.clean = self._run()
            self.expected = outcome(self.db, ".")

    def kill(self, rng, timed_share):
        """Start afresh until a kill has hit the running command. Returns its moment."""
        is_timed = rng.random() < timed_share
        while True:
            share = rng.random()
            seconds, step = share * self.clean.seconds, int(share * self.clean.steps)
            moment = {"seconds": seconds} if is_timed or not self.clean.steps else {"step": step}
            self._reset(self.name)
            with chdir("trial"):
                run = self._run(**moment)
            if run.status == KILLED:
                return moment
            self.clean = self.clean._replace(seconds=run.seconds)

    def check(self):
        with chdir("trial"):
            if self.server:
                self._await_the_end_of_sessions()
            if self.had_snapshot or self._has_tables():
                threadslice.status(self.db)
            if self.command == "worker":  # Spares the wait for the dead one to be missed.
                aged = "last_heartbeat = last_heartbeat - interval '1 minute'"
                _sql(self.db, f"UPDATE procrastinate_workers SET {aged}")
            status = self._run().status
            assert status == self.clean.status, f"exit {status}: {Path('../log').read_text()}"
            found = outcome(self.db, ".")
        lost, extra = list(self.expected - found), list(found - self.expected)
        assert found == self.expected, f"lacks {lost[:2]}, and has {extra[:2]}"

    def _run(self, **moment):
        return run_forked(self.arguments(self.lines[-1]), "../log", **moment)

    def _run_here(self, line):
        with Path("../log").open("w") as log, redirect_stdout(log), redirect_stderr(log):
            status = run_here(self.arguments(line))
        assert status in (0, 3), f"{line}: {Path('../log').read_text()}"

    def _reset(self, saved):
        shutil.rmtree("trial", ignore_errors=True)
        if saved:
            shutil.copytree(saved, "trial")
        Path(tempfile.gettempdir()).mkdir(parents=True, exist_ok=True)
        if self.server:
            drop = "DROP DATABASE IF EXISTS trial WITH (FORCE)"
            create = f"CREATE DATABASE trial TEMPLATE {saved or 'template1'} OID {TRIAL_OID}"
            _sql(self.server + "postgres", drop, create)

    def _has_tables(self):
        """A command that is killed before its first commit has made no snapshot yet."""
        if not self.server and not Path(self.db).exists():
            return False
        url = self.db.replace(":", "+psycopg:", 1) if self.server else f"sqlite:///{self.db}"
        return bool(sa.inspect(sa.create_engine(url, poolclass=sa.NullPool)).get_table_names())

    def _await_the_end_of_sessions(self):
        """The server takes a moment to notice, which is less than Python's start-up."""
        query = "SELECT 1 FROM pg_stat_activity WHERE datname = 'trial'"
        with psycopg.connect(self.server + "postgres", autocommit=True) as connection:
            while connection.execute(query).fetchone():
                time.sleep(0.005)


def _sql(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


@contextmanager
def served_apart(board):
    """In a process of its own, since one that forks must have no threads."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def serve_until_told():
        ours.close()
        with serve(board) as server:
            theirs.send(server.url)
            theirs.poll(None)

    process = context.Process(target=serve_until_told, daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        process.kill()


def small_threads():
    """Few, so that a trial is cheap. One takes two pages."""
    days = {1: [13, 14, 15], 2: [16], 3: [20, 21]}  # Past the 12th, so that no date is ambiguous.
    return [SimThread(key, 2, [START + timedelta(day) for day in days[key]]) for key in days]


def write_inputs(board, url, seed):
    """Returns the words that `SCENES` leaves open."""
    dumps = reddit.write_dumps(Path.cwd(), plain_threads.generate(seed, count=4))
    sources = [{"name": "board", "url": url}, {"name": "dump", "type": "reddit", "files": dumps}]
    write_config(".", *sources, window=plain_threads.WINDOW)
    posts = [t.post_id(at) for t in board.threads for at in range(len(t.times))]
    lines = (
        f"example,linked)/{key} 20120301000000 http://linked.example/{key} text/html 200 ABC 99\n"
        for key in posts
    )
    Path("index.cdx").write_text("".join(lines))
    sites = (f"http://board{number}.example/showthread.php?t=1\n" for number in range(30))
    Path("sites.txt").write_text("".join(sites))
    return {"url": url, "thread": board.threads[0].id, "author": "member1"}


def scenes_in_turn(words, server, commands):
    """Goes round the commands, so that each gets an equal share of the kills."""
    by_command = defaultdict(list)
    for number, texts in enumerate(SCENES):
        lines = [text.format(**words).split() for text in texts]
        for backend in (server,) if lines[-1][0] == "worker" else (None, server):
            scene = Scene(lines, backend, f"scene{number}{'p' if backend else 's'}")
            if not commands or scene.command in commands:
                by_command[scene.command].append(scene)
    for scenes in cycle([cycle(each) for each in by_command.values()]):
        yield next(scenes)


def run_trials(trials, seed, timed_share):
    """Prints each failure, and returns them counted by command and database."""
    failures = Counter()
    for scene, count in trials:
        scene.prepare()
        rng = random.Random(f"{seed} {scene.name}")
        for _ in range(count):
            moment = scene.kill(rng, timed_share)
            try:
                scene.check()
            except (AssertionError, ThreadsliceError) as fault:
                failures[scene.command, scene.backend] += 1
                line = " ".join(scene.lines[-1])
                print(f"FAILED {line}, {scene.backend}, killed at {moment}: {fault}", flush=True)
    return failures


def main(kills=1000, seed=0, *commands, timed_share=0.5):
    kills, seed, began = int(kills), int(seed), time.monotonic()
    board = SimBoard(small_threads(), posts_per_page=2)
    storage.queue.fleet.STALLED_SECONDS, engine.POLL_SECONDS = 5, 0.05
    with (
        served_apart(board) as url,
        running_postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
    ):
        # Temporary files that a command leaves behind count as strays.
        tempfile.tempdir = os.environ["TMPDIR"] = str(Path(folder, "trial", "tmp"))
        server = postgres.new_database().rpartition("/")[0] + "/"
        scenes = scenes_in_turn(write_inputs(board, url, seed), server, commands)
        trials = Counter(islice(scenes, kills))
        failures = run_trials(trials.items(), seed, timed_share)
    totals = Counter((scene.command, scene.backend) for scene in trials.elements())
    for (command, backend), count in sorted(totals.items()):
        print(f"{command:8} {backend:11} {count:4} kills, {failures[command, backend]} failed")
    print(f"{kills} kills, {failures.total()} failed, in {time.monotonic() - began:.0f} s")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
