"""`threadslice.trend`"""

from dataclasses import replace
from pathlib import Path
from typing import IO

from slicecore.errors import UsageError
from slicecore.typed_dates import When
from storage.database import Database
from storage.read.query import Names, checked_query
from threadslice.output.files import checked_path, new_file, plain_errors
from threadslice.trends.figure import as_png, as_svg, trend_figure
from threadslice.trends.series import Trend, TrendPoint, count_trend

__all__ = ["Trend", "TrendPoint", "trend"]


def trend(
    db: str | Path = "snapshot.db",
    *,
    match: Names = (),
    by: str = "month",
    split: str | None = None,
    source: Names = (),
    forum: Names = (),
    author: Names = (),
    start: When | None = None,
    end: When | None = None,
    keep_deleted: bool = False,
    out: str | Path | None = None,
    share: bool = False,
) -> Trend:
    """Count the posts that match each search, by day, week, month or year.

    The arguments are the command's flags; `start` and `end` are `--from` and `--to`. `out` names
    a CSV, SVG or PNG file to write. With `share`, a chart shows shares instead of hits.
    """
    ending = Path(out or "").suffix.lower()
    if out and ending not in (".csv", ".svg", ".png"):
        raise UsageError(f"--out: {out} does not say what to write: end it in .csv, .svg or .png")
    with Database(db) as database, plain_errors(database):
        path = checked_path(database, out) if out else None
        query = checked_query(
            database,
            source=source,
            forum=forum,
            author=author,
            start=start,
            end=end,
            match=match,
            keep_deleted=keep_deleted,
        )
        as_typed = dict.fromkeys(map(str.strip, [match] if isinstance(match, str) else match))
        result = count_trend(database, replace(query, match=tuple(as_typed)), by, split)
        if path:
            with new_file(path, database.is_private) as file:
                _write(result, ending, share, file)
    return result


def _write(result: Trend, ending: str, as_share: bool, file: IO[bytes]) -> None:
    if ending == ".csv":
        result.write_csv(file)
        return
    figure = trend_figure(result, as_share)
    file.write(as_png(figure) if ending == ".png" else as_svg(figure).encode())
