"""Runs the headline benchmarks in turn, or with `--all` every one. Each prints its baseline.

Usage: python -m benchmarks [--all]
"""

import subprocess
import sys

HEADLINE = ["boards --quick", "peers", "dumps", "two_cores", "storing", "many_hosts", "startup"]
OTHERS = [
    "boards",
    "boards --quick --engine generic",
    "pages",
    "planning",
    "big_board",
    "flat_memory",
    "largest_inputs",
    "kills",
    "faults",
    "workers",
    "workers cost",
    "updates",
    "histories",
    "growth",
    "linking",
    "searching",
    "pseudonyms",
    "source_memory",
    "seeds",
    "detector",
    "many_boards",
    "crawls",
]


def main():
    failed = []
    for benchmark in HEADLINE + (OTHERS if "--all" in sys.argv else []):
        name, *arguments = benchmark.split()
        print(f"\n== {benchmark}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
        if subprocess.run(command, check=False).returncode:
            failed.append(benchmark)
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
