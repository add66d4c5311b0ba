"""Estimates a harvest from a news server, from a sample of the overview."""

from math import ceil

from harvesters.usenet.overview import Group, OverviewRow, list_groups, read_rows, select_group
from harvesters.usenet.server import ARTICLES_PER_REQUEST, ROWS_PER_REQUEST, NewsServer
from harvesters.usenet.settings import UsenetSettings
from slicecore.adapter import Estimate
from slicecore.window import Window

_MOST_GROUPS = 10
_STRETCHES = 40
_STRETCH = 25


def estimate_server(server: NewsServer, settings: UsenetSettings, window: Window) -> Estimate:
    with server.connect() as nntp:
        names = list_groups(nntp, settings)
    sampled = names[:: ceil(len(names) / _MOST_GROUPS) or 1]
    posts = threads = size = overviews = 0.0
    for name in sampled:
        group, rows, share = _sample(server, name)
        inside = [row for row in rows if row.head.dated and row.head.dated.moment in window]
        weight = len(names) / len(sampled)
        posts += weight * len(inside) / share
        threads += weight * sum(not row.head.references for row in inside) / share
        size += weight * sum(row.size for row in inside) / share
        overviews += weight * max(ceil(group.articles / ROWS_PER_REQUEST), 1)
    requests = 1 + round(overviews) + ceil(posts / ARTICLES_PER_REQUEST)
    note = (
        "From a sample of the overview. It counts the articles dated in the window, crossposts "
        f"once per group. A request is a batch of up to {ARTICLES_PER_REQUEST} articles."
    )
    seconds = requests * settings.delay
    return Estimate(
        round(threads), round(posts), requests, seconds, round(size), settings.host, notes=[note]
    )


def _sample(server: NewsServer, name: str) -> tuple[Group, list[OverviewRow], float]:
    """Return rows from evenly spread stretches, and their share of the group's numbers."""
    with server.connect(name) as nntp:
        group = select_group(nntp, name, f"news:{name}")
        numbers = range(group.low, group.high + 1)
        length = _STRETCH if len(numbers) > _STRETCHES * _STRETCH else max(len(numbers), 1)
        step = max(ceil(len(numbers) / _STRETCHES), length)
        stretches = [numbers[at : at + length] for at in range(0, len(numbers), step)]
        rows = [row for each in stretches for row in read_rows(nntp, group, each, length)[0] or []]
    return group, rows, sum(map(len, stretches)) / len(numbers) if numbers else 1
