"""`threadslice.init`"""

from pathlib import Path

import yaml

from slicecore.errors import UsageError
from slicecore.typed_dates import When
from threadslice.config.job import DEFAULT_CONFIG, checked_window, source_of

_TEMPLATE = """\
# `threadslice plan` estimates this harvest, and `threadslice harvest` runs it.
# Paths are relative to this file, and ${{NAME}} is taken from the environment.

# In UTC. Both ends include the day, month or year that they name.
{window}

# started: threads begun in the window, whole
# active:  threads with any post in it, whole
# posts:   only the posts in it, with their threads' opening posts
select: started
# replies_until: 2013-12-31      # leave out later replies
# match: ['vaccin*', flu shot]   # keep only threads in which a post has one of these

db: snapshot.db
# contact: you@example.org       # tells site owners who is asking
# delay: 1                       # seconds between requests to a host

sources:
{sources}"""
_HINTS = {
    "forum": [
        "timezone: Europe/Berlin      # if its dates follow summer time, or name no zone",
        "via: wayback                 # if the board is gone",
    ],
    "reddit": ["files: [RS_2012-*.zst, RC_2012-*.zst]   # dumps, in place of the API"],
    "stackexchange": ["tags: [python]"],
    "disqus": ["api_key: ${DISQUS_KEY}       # needed, unless you give files: an XML export"],
}


def init(
    *targets: str | Path,
    start: When | None = None,
    end: When | None = None,
    out: str | Path = DEFAULT_CONFIG,
) -> Path:
    """Write a commented config for these targets. An existing file is never replaced."""
    if not targets:
        raise UsageError("Name at least one target, such as https://forum.example/")
    window = "# window: {from: 2012-02-01, to: 2012-05-31}   # set this, or pass --from and --to"
    if start or end:
        checked_window(start, end)
        dates = {"window": {"from": str(start), "to": str(end)}}
        window = yaml.safe_dump(dates, default_flow_style=None).strip()
    sources = "\n".join(_entry(target) for target in dict.fromkeys(targets))
    try:
        with Path(out).open("x", encoding="utf-8") as file:
            file.write(_TEMPLATE.format(window=window, sources=sources))
    except FileExistsError:
        raise UsageError(f"{out} exists already. Name another file with --out.") from None
    return Path(out)


def _entry(target: str | Path) -> str:
    entry = source_of(target)
    lines = yaml.safe_dump([entry], sort_keys=False, allow_unicode=True).splitlines()
    hints = [f"  # {hint}" for hint in _HINTS.get(entry["type"], [])]
    return "".join(f"  {line}\n" for line in lines + hints)
