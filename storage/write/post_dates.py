"""Which date a post keeps when two of its versions show different ones.

Boards show a date ever more vaguely as it ages ("3 years ago"), and some of their views leave out
the time. So the version whose words win need not have the better date.
"""

from datetime import timedelta
from typing import Any

from slicecore.window import as_utc

DATE_COLUMNS = ("created_at", "date_text", "date_precision", "zone_error_hours")
_COARSE_TO_FINE = (None, "day", "hour", "minute", "second")
_SAME_DAY = timedelta(days=2)  # "3 days ago" is rounded, and the two may differ in zone.

Date = dict[str, Any]


def more_exact(one: Date, other: Date) -> Date | None:
    """Return the date that says all that the other does and more, if either does.

    Any other difference may come from a corrected rule or setting: in how one capture or one text
    is read, in whether a post shows a date at all, or in the day.
    """
    vague, exact = sorted((one, other), key=_fineness)
    if _fineness(vague) == _fineness(exact) or vague["date_text"] in (None, exact["date_text"]):
        return None
    if one.get("capture_id") and one["capture_id"] == other.get("capture_id"):
        return None
    if (day := vague["created_at"]) and abs(as_utc(day) - as_utc(exact["created_at"])) > _SAME_DAY:
        return None
    return {name: exact[name] for name in DATE_COLUMNS}


def _fineness(date: Date) -> int:
    precision = date["date_precision"] if date["created_at"] else None
    return _COARSE_TO_FINE.index(precision) if precision in _COARSE_TO_FINE else 1
