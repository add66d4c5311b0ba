"""Servers, simulated boards and helpers that tests and benchmarks share."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import threadslice

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
COMMAND = [sys.executable, "-m", "threadslice"]


def cli(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def exported(db):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "posts.jsonl")
        threadslice.export(db, format="jsonl", out=out, keep_deleted=True)
        return [json.loads(line) for line in out.read_bytes().splitlines()]


def write_config(folder, *sources, **top):
    path = Path(folder, "config.yaml")
    config = {"delay": 0, **top, "sources": list(sources)}
    path.write_text(json.dumps(config, default=str), encoding="utf-8")
    return path
