"""Wall time of a large saved board and of a set of dumps, on one core and on two. Linux only.

Usage: python -m benchmarks.two_cores [board] [dumps]

The board is the whole recorded phpBB board, as a WARC file. The dumps are twelve packed files
with 2.5 million Reddit lines. Run it on an idle machine.
"""

import json
import lzma
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.dumps import Prose, packing, reddit_line
from tests.support import COMMAND, SHARED, exported, write_config
from tests.support.plain_threads import END, START, WINDOW

PARTS, THREADS_A_PART, COMMENTS_A_THREAD = 6, 100_000, 3


def board(folder):
    recorded, plain = SHARED / "boards/phpbb", folder / "pages.warc"
    plain.write_bytes(lzma.decompress((recorded / "pages.warc.xz").read_bytes()))
    url = json.loads((recorded / "board.json").read_bytes())["recorded_origin"] + "/"
    return write_config(folder, {"name": "board", "url": url, "files": [plain]}, all_dates=True)


def dumps(folder):
    prose, files, count = Prose(), [], PARTS * THREADS_A_PART
    for part in range(PARTS):
        files += [folder / f"{kind}-{part}.zst" for kind in ("submissions", "comments")]
        with packing(files[-2]) as submissions, packing(files[-1]) as comments:
            for thread in range(part * THREADS_A_PART, (part + 1) * THREADS_A_PART):
                at = START + (END - START) * thread // count
                submissions.write(reddit_line(prose, 0, thread, at))
                for reply in range(1, COMMENTS_A_THREAD + 1):
                    comments.write(reddit_line(prose, thread * 10 + reply, thread, at))
    source = {"name": "dumps", "type": "reddit", "files": files, "subreddits": "science"}
    return write_config(folder, source, window=WINDOW)


def note_usage(pid, usage):
    """Note the CPU seconds and peak MB so far of a process and of its children."""
    with suppress(OSError, TypeError):  # It has just ended.
        peak_kb = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        usage[pid] = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak_kb) // 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                note_usage(child, usage)


def harvest(config, cores):
    """Print what a harvest took, and return its wall time and its export."""
    db, usage, began = config.with_name(f"{cores}.db"), {}, time.monotonic()
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", allowed, *COMMAND, "harvest", "--config", config, "--db", db]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            note_usage(process.pid, usage)
            time.sleep(0.1)
    wall, posts = time.monotonic() - began, exported(db)
    assert posts and process.returncode in (0, 3)
    cpu, peak_mb = zip(*usage.values(), strict=True)
    shares = " + ".join(f"{seconds:.1f}" for seconds in cpu)
    print(f"{cores} core(s): {wall:.1f} s, {shares} CPU s, {sum(peak_mb)} MB in all processes")
    return wall, posts


def main():
    for name in sys.argv[1:] or ["board", "dumps"]:
        with tempfile.TemporaryDirectory() as folder:
            config = {"board": board, "dumps": dumps}[name](Path(folder))
            (alone, posts), (together, same_posts) = harvest(config, 1), harvest(config, 2)
        assert posts == same_posts
        print(f"{name}: {alone / together:.2f} times as fast (target 1.6), the same export")


if __name__ == "__main__":
    main()
