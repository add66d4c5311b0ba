"""Checks of what was read against the counts that a source gives."""

from collections.abc import Iterator

from slicecore.records import Check, Gap, Reason


def count_check(
    name: str,
    subject: str,
    expected: int,
    found: int,
    *,
    url: str,
    advice: str,
    slack: float = 0,
    retry: bool = True,
) -> Iterator[Check | Gap]:
    """Yield a check of a count, and a gap if over `slack` items are missing.

    `subject` is the id of the thread or list that was counted. `advice` gives the likely cause and
    the next step. Read again once before calling this with a count that falls short.
    """
    passed = found >= expected - slack
    yield Check(name, passed, expected, found, subject=subject)
    if not passed:
        detail = f"it counts {expected:,}, and {found:,} were found. {advice}"
        yield Gap(Reason.FEWER_POSTS, url, detail, retry)
