"""Rows as a pandas DataFrame. pandas is optional, and only this module imports it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from slicecore.errors import missing_extra

if TYPE_CHECKING:
    from pandas import DataFrame


def data_frame(rows: Iterable[Any], columns: Sequence[str]) -> "DataFrame":
    """Return the rows under these columns. Those named `..._at` hold times in UTC."""
    try:
        import pandas
    except ImportError:
        raise missing_extra("A DataFrame", "pandas") from None
    frame = pandas.DataFrame(list(rows), columns=list(columns))
    for name in columns:
        if name.endswith("_at"):
            frame[name] = pandas.to_datetime(frame[name], utc=True)
    return frame
