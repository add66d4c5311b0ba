"""Turn a page's displayed dates into moments, using what has been learnt of its board."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from indexwalk.dates.shapes import Shape, find_date
from indexwalk.dates.stamp import SECONDS, Span, Stamp
from indexwalk.dates.times import find_time
from indexwalk.dates.words import writes_year_first
from indexwalk.dates.zones import (
    names_a_place,
    zone_in_footer,
    zone_named,
    zone_of_clock,
    zone_of_language,
)
from slicecore.window import SUMMER_TIME_HOURS, UNKNOWN_ZONE_HOURS, as_utc

FEED_OF_BOTH_SEASONS = "feeds of summer and winter"
UNSETTLED = "day and month could be either way round: set date_order to dmy, mdy or ymd"
_UNKNOWN_SHAPE = "not a date of any known shape: set date_format"
_UNANCHORED = "a relative date, on a page whose time of capture is not known"
_EPOCH = re.compile(r"\d{9,10}|\d{12,13}")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*")
_FIRST_YEAR = 1975
_DAYS_THAT_PROVE_A_YEAR = 4
_LEEWAY = timedelta(hours=26)  # The widest that an unknown zone can be off.


@dataclass
class DateHabits:
    """What is known of a board's dates. `zone_from` is config, feed, footer or clock.

    An engine that `follows_summer_time` shows each date with the offset of its own season. The
    others shift every date by today's offset. Of a learnt layout, neither is known.
    `has_local_dates` is set once a row or a post has shown a date that needs the zone.
    """

    language: str | None = None
    order: str | None = None
    format: str | None = None
    zone: str | None = None
    zone_from: str | None = None
    zone_matters: bool = False
    follows_summer_time: bool = False
    is_layout_learnt: bool = False
    has_local_dates: bool = False

    @property
    def is_guessed(self) -> bool:
        return (self.zone_from or "").endswith("language")

    @property
    def zone_error_hours(self) -> int:
        """How far a date that is shown in the board's zone can be off."""
        if self.zone is None:
            return UNKNOWN_ZONE_HOURS
        if self.is_guessed:
            return SUMMER_TIME_HOURS
        is_offset = self.zone[0] in "+-"
        if not is_offset or self.zone_from in ("config", FEED_OF_BOTH_SEASONS):
            return 0
        may_change = self.follows_summer_time or self.is_layout_learnt or self.zone_from == "feed"
        return SUMMER_TIME_HOURS if may_change else 0

    @property
    def margin_hours(self) -> int:
        """How far beyond the window a walk must read."""
        return self.zone_error_hours if self.has_local_dates or self.zone_matters else 0


class DateReader:
    """Reads one page's dates, and updates `habits`. `now` is the time of its capture."""

    def __init__(self, habits: DateHabits, now: datetime | None) -> None:
        self._habits = habits
        self._language = habits.language or "en"
        self._now = now
        self._zone: tzinfo | None = None
        self._today: date | None = None
        self._orders = {habits.order} if habits.order else {"dmy", "mdy"}

    def read(self, stamps: Sequence[Stamp], clock: str | None, footer: str | None) -> None:
        """Fill in each stamp. `clock` and `footer` are the page's words on its time and zone."""
        displayed = [stamp for stamp in stamps if not _read_machine_time(stamp)]
        shapes = [self._shape(stamp.text) for stamp in displayed]
        clock_shape = self._shape(clock) if clock and displayed else None
        if not self._habits.order:
            self._orders = self._possible_orders(shapes, clock_shape)
            self._habits.order = min(self._orders) if len(self._orders) == 1 else None
        if displayed:
            self._learn_zone(footer, clock, clock_shape)
            self._zone = zone_named(self._habits.zone) if self._habits.zone else None
            self._today = self._board_day(clock_shape)
        for stamp, shape in zip(displayed, shapes, strict=True):
            self._resolve(stamp, shape)
        for stamp in stamps:
            if stamp.at and not self._is_plausible(stamp.at):
                stamp.withdraw(
                    "not a possible date: check date_order, and whether the board uses "
                    "another calendar"
                )

    def _shape(self, text: str) -> Shape | None:
        if self._habits.format and (shape := _by_format(text, self._habits.format)):
            return shape
        return find_date(text[:300], self._language)

    def _possible_orders(self, shapes: list[Shape | None], clock: Shape | None) -> set[str]:
        """Return the orders of day, month and year that fit the whole column of dates."""
        if order := self._order_of_clock(clock):
            return {order}
        column = [shape for shape in (*shapes, clock) if shape and shape.days]
        column = [shape for shape in column if "" not in (shape.days or {})]
        if not column:
            return {"dmy", "mdy"}
        possible = {"dmy", "mdy", "ymd"}
        for shape in column:
            possible &= set(self._past(shape.days or {})) or possible
        if "ymd" in possible and len(possible) > 1:
            possible = self._place_year(possible, column)
        # This is the one convention that is relied on: nobody writes month.day.year.
        if "dmy" in possible and any(shape.dotted for shape in column):
            possible.discard("mdy")
        return possible

    def _place_year(self, possible: set[str], column: list[Shape]) -> set[str]:
        """Tell whether a two-digit year is first or last: it is the part that changes least."""
        days = {shape.days["ymd"] for shape in column if shape.days and "ymd" in shape.days}
        first_parts, last_parts = len({day.year for day in days}), len({day.day for day in days})
        if last_parts >= max(_DAYS_THAT_PROVE_A_YEAR, 3 * first_parts):
            return {"ymd"}
        if first_parts > last_parts:
            return possible - {"ymd"}
        may_be_first = first_parts < last_parts or writes_year_first(self._language)
        return possible if may_be_first else possible - {"ymd"}

    def _order_of_clock(self, clock: Shape | None) -> str | None:
        """Return the one order in which the page's clock shows the day of its capture."""
        if not (clock and clock.days and self._now) or "" in clock.days:
            return None
        today = self._now.date()
        fitting = [order for order, day in clock.days.items() if abs((day - today).days) <= 1]
        return fitting[0] if len(fitting) == 1 else None

    def _past(self, days: dict[str, date]) -> dict[str, date]:
        latest = ((self._now or datetime.now(UTC)) + _LEEWAY).date()
        return {order: day for order, day in days.items() if day <= latest}

    def _learn_zone(self, footer: str | None, clock: str | None, shape: Shape | None) -> None:
        """Take the zone from the footer or else the clock, unless it has a better source."""
        habits = self._habits
        source = habits.zone_from or ""
        if source.startswith(("config", "feed")):
            return
        if footer and (zone := zone_in_footer(footer)):
            self._adopt(zone, "footer", habits.follows_summer_time or names_a_place(footer))
        elif not source.startswith("footer") and (zone := self._clock_zone(clock, shape)):
            self._adopt(zone, "clock", habits.follows_summer_time)

    def _adopt(self, zone: str, source: str, follows_summer_time: bool) -> None:
        habits, now = self._habits, self._now
        home = now and follows_summer_time and zone_of_language(self._language, zone, now)
        habits.zone, habits.zone_from = (home, f"{source} and language") if home else (zone, source)

    def _clock_zone(self, text: str | None, shape: Shape | None) -> str | None:
        clock = find_time(text) if text else None
        if clock is None or self._now is None:
            return None
        return zone_of_clock(self._only_day(shape), clock, self._now)

    def _only_day(self, shape: Shape | None) -> date | None:
        """Return the day of a full date that can be read in only one way."""
        days = self._days(shape) if shape and shape.days else []
        return days[0] if len(days) == 1 else None

    def _board_day(self, clock: Shape | None) -> date | None:
        """Return the day that the board calls today. Without a capture time, its clock tells."""
        if self._now:
            return self._now.astimezone(self._zone or UTC).date()
        return self._only_day(clock)

    def _resolve(self, stamp: Stamp, shape: Shape | None) -> None:
        if shape is None:
            stamp.problem = _UNKNOWN_SHAPE
            return
        stamp.is_of_edit |= shape.is_of_edit
        # Yesterday and the day before are calendar days. Anything else is a time elapsed.
        if shape.ago and (shape.ago[1] != "day" or shape.ago[0] > 2):
            self._resolve_elapsed(stamp, shape, *shape.ago)
            return
        days = self._days(shape)
        if not days:
            is_relative = shape.days is None and self._today is None
            stamp.problem = _UNANCHORED if is_relative else _UNKNOWN_SHAPE
            return
        moments = [datetime.combine(day, shape.clock or time(), self._zone) for day in days]
        times = [as_utc(moment).timestamp() for moment in moments]
        stamp.text, stamp.precision = shape.text, shape.precision
        stamp.zone_error_hours = self._habits.zone_error_hours
        stamp.span = Span(min(times), max(times) + SECONDS[shape.precision] - 1)
        stamp.at, stamp.problem = (moments[0], None) if len(days) == 1 else (None, UNSETTLED)

    def _resolve_elapsed(self, stamp: Stamp, shape: Shape, count: int, unit: str) -> None:
        stamp.text, stamp.precision = shape.text, unit
        if self._now is None or unit not in SECONDS:
            stamp.problem = _UNANCHORED
            return
        middle = self._now.timestamp() - count * SECONDS[unit]
        # Boards round either way, and their months can have 30 days.
        before, after = (1 + count / 20) * SECONDS[unit], (1 + count / 30) * SECONDS[unit]
        stamp.span = Span(middle - before, middle + after)
        if SECONDS[unit] > SECONDS["day"]:
            stamp.problem = "too vague to place in a window"
        else:
            stamp.at = datetime.fromtimestamp(max(middle, 0), self._zone or UTC)

    def _days(self, shape: Shape) -> list[date]:
        """Return every day that the shape can mean."""
        if shape.days is not None:
            days = {shape.days[order] for order in ("", *self._orders) if order in shape.days}
            return sorted(day for day in days if day.year >= _FIRST_YEAR)
        if (today := self._today) is None:
            return []
        if shape.ago:
            return [today - timedelta(days=shape.ago[0])]
        year_before = (today - timedelta(days=back) for back in range(-1, 365))
        return [day for day in year_before if (day.month, day.day) == shape.month_day][:1]

    def _is_plausible(self, moment: datetime) -> bool:
        latest = (self._now or datetime.now(UTC)) + _LEEWAY
        return moment.year >= _FIRST_YEAR and as_utc(moment) <= latest


def _read_machine_time(stamp: Stamp) -> bool:
    """Fill in a stamp that has a Unix time or a zoned ISO time. Return whether it had one."""
    machine = stamp.machine or stamp.text
    if _EPOCH.fullmatch(machine):
        stamp.at = datetime.fromtimestamp(int(machine) // (1000 if len(machine) > 10 else 1), UTC)
    elif _ISO.fullmatch(machine):
        try:
            moment = datetime.fromisoformat(machine).replace(microsecond=0)
        except ValueError:
            return False
        if moment.tzinfo is None or moment.year < _FIRST_YEAR:
            shown = find_time(stamp.text)
            if shown and shown.minute == moment.minute and abs(shown.hour - moment.hour) == 12:
                moment = moment.replace(hour=shown.hour)  # It was written from a 12-hour clock.
            stamp.text = f"{moment:%Y-%m-%d %H:%M:%S}"  # In the board's zone, like any other.
            return False
        stamp.at = moment
    else:
        return False
    stamp.span = Span(stamp.at.timestamp(), stamp.at.timestamp())
    return True


def _by_format(text: str, form: str) -> Shape | None:
    """Try the user's strptime format on each run of as many words as the format has."""
    words, size = text.split(), len(form.split())
    for at in range(min(len(words), 40)):
        part = " ".join(words[at : at + size]).strip(",;()")
        try:
            moment = datetime.strptime(part, form)
        except ValueError:
            continue
        precision = "second" if "%S" in form else "minute" if "%M" in form else "day"
        return Shape(part, {"": moment.date()}, clock=moment.time(), precision=precision)
    return None
