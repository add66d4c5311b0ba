"""Times on a 12-hour clock, in any language."""

import pytest

from indexwalk.dates.reader import DateHabits, DateReader
from indexwalk.dates.stamp import Stamp


@pytest.mark.parametrize(
    ("language", "stamp", "hour"),
    [
        ("sr", Stamp("Januar 26, 2013, 10:22:26 posle podne"), 22),
        ("sr", Stamp("Januar 26, 2013, 12:22:26 pre podne"), 0),
        ("sv", Stamp("26 januari 2013, 10:22 em"), 22),
        ("sv", Stamp("26 januari 2013, 10:22 emma"), 10),
        ("hu", Stamp("2013. január 26. du. 10:22"), 22),
        ("es", Stamp("26 de enero de 2013, 4:22 de la tarde"), 16),
        ("en", Stamp("January 26, 2013 at 2:22 in the afternoon"), 14),
        ("en", Stamp("January 26, 2013, 10:22 at night"), 22),
        ("en", Stamp("January 26, 2013, 2:22 at night"), 2),
        ("en", Stamp("26 Jan 2013 10:22 PM", "2013-01-26T10:22:26"), 22),
    ],
)
def test_the_half_of_the_day_is_read(language, stamp, hour):
    DateReader(DateHabits(language), None).read([stamp], None, None)
    assert (stamp.at.day, stamp.at.hour, stamp.at.minute) == (26, hour, 22)
