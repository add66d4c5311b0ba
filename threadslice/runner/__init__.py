"""Runs adapters' tasks: whichever host is due, on a bounded pool of threads."""

from threadslice.runner.run import Runner, run_sources

__all__ = ["Runner", "run_sources"]
