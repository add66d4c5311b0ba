"""Workers harvest slow hosts while they are killed and frozen, and PostgreSQL crashes.

One undisturbed worker with its share of the hosts gives the throughput to compare with, and one
`harvest` gives the export. Start-up is counted. The delay is long, so that two cores do for 16
workers. What a request costs is measured apart, at the default delay. Needs Linux.

Usage: python -m benchmarks.workers [WORKERS] [HOSTS] [DELAY]
       python -m benchmarks.workers cost
"""

import os
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir, suppress
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import psycopg

import threadslice
from tests.support import exported
from tests.support.board import START, WINDOW, SimBoard, SimThread, generate
from tests.support.fleet import Overlaps, checked_warcs, workers
from tests.support.postgres import running_postgres
from tests.support.server import serve_many

LATENCY = 2
HOSTS_AT_ONCE = 30  # Leaves room for the hosts of a frozen worker.
FROZEN_SECONDS = 40
MOST_MB = 128
# The delay runs from when a request is let go, and a busy machine sends some a moment later.
JITTER = 0.05
FAULTS = ["kill", "freeze", "kill", "freeze", "crash", "kill", "freeze", "kill", "freeze"]
VARYING = {"captured_at", "last_seen_at"}
LOAD = """
SELECT sum(xact_commit + xact_rollback), sum(tup_inserted + tup_updated + tup_deleted),
    pg_current_wal_lsn() - '0/0', (SELECT array_agg(pid) FROM pg_stat_activity)
FROM pg_stat_database
"""


def process_facts(pid):
    """The parent of a process, and its CPU seconds with those of its children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[1]), sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def server_load(db):
    """The server's running totals. A crash resets all but its log."""
    with psycopg.connect(db) as connection:
        transactions, rows, log_bytes, pids = connection.execute(LOAD).fetchone()
        cpu = process_facts(process_facts(connection.info.backend_pid)[0])[1]
        for pid in pids:
            with suppress(OSError):
                cpu += process_facts(pid)[1]
    load = {"ms of CPU": 1000 * cpu, "transactions": transactions, "rows written": rows}
    return Counter(
        {name: float(total) for name, total in (load | {"log bytes": log_bytes}).items()}
    )


class Fleet:
    """One run. `faults` come at even steps of the `expected` requests."""

    def __init__(self, postgres, servers, delay):
        self.db = postgres.new_database()
        self.load, self.peak_mb, self.connections = Counter(), 0, 0
        self._postgres, self._servers = postgres, servers
        self._chance, self._thaw_at, self._running = random.Random(1), {}, []
        for server in servers:
            server.asked.clear()
        threadslice.submit(*(each.url for each in servers), db=self.db, delay=delay, **WINDOW)

    def requests(self):
        return sum(len(server.asked) for server in self._servers)

    def print_cost(self):
        count = self.requests()
        load = ", ".join(f"{total / count:,.1f} {name}" for name, total in self.load.items())
        print(f"For each request: {1000 * self.cpu / count:.0f} ms of the workers' CPU, and {load}")

    def run(self, count, faults=(), expected=0):
        """Returns the requests a second."""
        due = [(expected * n / (len(faults) + 1), fault) for n, fault in enumerate(faults, 1)]
        self.load.subtract(server_load(self.db))
        began, cpu_before = time.monotonic(), sum(os.times()[2:4])
        with workers(self.db) as start, Path("log").open("a") as log:
            flags = "--until-idle", "--hosts", str(HOSTS_AT_ONCE)
            self._start = lambda: start(f"w{time.time_ns()}", *flags, stderr=log)
            self._running, self._started = [self._start() for _ in range(count)], count
            while any(process.poll() is None for process in self._running):
                self._watch()
                if due and self.requests() >= due[0][0]:
                    self._cause(due.pop(0)[1])
                time.sleep(0.5)
            assert not any(each.returncode for each in self._running), Path("log").read_text()
        seconds = time.monotonic() - began
        self.cpu = sum(os.times()[2:4]) - cpu_before
        self.load.update(server_load(self.db))
        return self.requests() / seconds

    def _watch(self):
        for process in self._running:
            if self._thaw_at.get(process, float("inf")) < time.monotonic():
                process.send_signal(signal.SIGCONT)
                del self._thaw_at[process]
            with suppress(OSError, TypeError):  # It has ended.
                status = Path(f"/proc/{process.pid}/status").read_text()
                self.peak_mb = max(self.peak_mb, int(re.search(r"HWM:\s*(\d+)", status)[1]) >> 10)

    def _wait_until_all_serve(self):
        """A worker that finds no server as it starts exits, and leaves the retry to systemd."""
        while Path("log").read_text().count(" is serving ") < self._started:
            time.sleep(0.5)
            self._watch()

    def _cause(self, fault):
        self._wait_until_all_serve()
        victim = self._chance.choice([each for each in self._running if each not in self._thaw_at])
        if fault == "kill":
            victim.kill()
            self._running[self._running.index(victim)] = self._start()
            self._started += 1
        elif fault == "freeze":
            victim.send_signal(signal.SIGSTOP)
            self._thaw_at[victim] = time.monotonic() + FROZEN_SECONDS
        else:
            with psycopg.connect(self.db) as connection:
                query = "SELECT sum(numbackends) FROM pg_stat_database"
                [self.connections] = connection.execute(query).fetchone()
            self.load.update(server_load(self.db))
            self._postgres.stop("immediate")
            time.sleep(5)
            self._postgres.start()
            self.load.subtract(server_load(self.db))


def posts_of(db):
    return [{key: post[key] for key in post.keys() - VARYING} for post in exported(db)]


def configure(postgres):
    with psycopg.connect(postgres.new_database(), autocommit=True) as connection:
        connection.execute("ALTER SYSTEM SET max_connections = 200")
        connection.execute("ALTER SYSTEM SET fsync = on")
    postgres.stop()
    postgres.start()


def steady_cost():
    """One undisturbed worker reads 20 boards, with a request a second to each."""
    with (
        serve_many(SimBoard(generate(600)), 20) as servers,
        running_postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
    ):
        configure(postgres)
        fleet = Fleet(postgres, servers, delay=1)
        rate = fleet.run(1)
    print(f"{fleet.requests():,} requests, {rate:.1f} a second, in {fleet.peak_mb} MB")
    fleet.print_cost()


def main(count=16, hosts=400, delay=40):
    days = [[13, 14, 15], [20, 21]]  # Past the 12th, so that no date is ambiguous.
    threads = [SimThread(n, 2, [START + timedelta(d) for d in on]) for n, on in enumerate(days, 1)]
    board = SimBoard(threads)
    board.children = lambda parent: [] if parent else [(2, "Talk")]
    with (
        serve_many(board, hosts) as servers,
        running_postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
    ):
        configure(postgres)
        urls = [server.url for server in servers]
        alone = threadslice.harvest(*urls, db="alone.db", delay=0, **WINDOW)
        expected = sum(len(server.asked) for server in servers)
        for server in servers:
            server.respond = Overlaps(board, LATENCY)
        Path("one").mkdir()
        with chdir("one"):
            one_rate = Fleet(postgres, servers[: hosts // count], delay).run(1)
        fleet = Fleet(postgres, servers, delay)
        rate = fleet.run(count, FAULTS, expected)
        posts = posts_of(fleet.db)
        is_same = posts == posts_of(alone.db)
        checked_warcs(fleet.db)
        takeovers = Path("log").read_text().count("gone silent")
    requests, overlaps = fleet.requests(), sum(server.respond.count for server in servers)
    closest = min(two.at - one.at for server in servers for one, two in pairwise(server.asked))
    print(f"{count} workers, {hosts} hosts, {dict(Counter(FAULTS))}, {takeovers} hosts taken over")
    print(f"{len(posts):,} posts, the same as one harvest's: {is_same}")
    print(f"{requests:,} requests, against its {expected:,}; {overlaps} overlapped")
    print(f"The closest two to one host were {closest:.2f} s apart, at a delay of {delay} s")
    print(f"{rate:.1f} requests a second: {rate / one_rate:.1f} times one worker's {one_rate:.2f}")
    print(f"Largest worker: {fleet.peak_mb} MB (under {MOST_MB}); {fleet.connections} connections")
    fleet.print_cost()
    is_polite = not overlaps and closest >= delay * (1 - JITTER)
    return not (is_same and is_polite and fleet.peak_mb < MOST_MB)


if __name__ == "__main__":
    sys.exit(steady_cost() if sys.argv[1:] == ["cost"] else main(*map(int, sys.argv[1:])))
