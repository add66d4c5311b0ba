"""Estimates a harvest through the API by scaling its first pages to the whole window."""

from datetime import UTC, datetime
from math import ceil

from harvesters.disqus.api import PAGE_SIZE
from harvesters.disqus.records import Fields, created_at, id_of
from harvesters.disqus.settings import DisqusSettings
from harvesters.disqus.walk import (
    THREADS_PER_CALL,
    ApiWalk,
    dates_of,
    first_listing,
    has_passed,
    promised_by,
)
from slicecore.adapter import Context, Estimate
from slicecore.errors import Later, Unavailable
from slicecore.urls import host_of
from slicecore.window import Select, Selection

_CALLS_PER_HOUR = 1000
_SAMPLED_PAGES = 3


def estimate_api(settings: DisqusSettings, selection: Selection, ctx: Context) -> Estimate:
    host = host_of(settings.api_root)
    try:
        items, share = _sample(settings, selection, ctx)
    except (Later, Unavailable) as fault:
        return Estimate(host=host, notes=[f"No estimate: {fault}. Try again later."])
    if not share:
        return Estimate(
            host=host,
            notes=["No estimate: the first pages cover no measurable part of the window."],
        )
    threads, posts, calls = _counts(items, selection.mode)
    requests = ceil(calls / share) or 1
    seconds = max(requests * settings.delay, (requests - 1) // _CALLS_PER_HOUR * 3600)
    notes = [] if share == 1 else [f"Scaled from the first {share:.1%} of the window."]
    if selection.mode == Select.ACTIVE:
        notes.append("Comments outside the window are not counted.")
    return Estimate(
        round(threads / share), round(posts / share), requests, seconds, host=host, notes=notes
    )


def _counts(items: list[Fields], mode: Select) -> tuple[int, int, float]:
    """Return the threads, posts and calls that these listed items stand for."""
    if mode == Select.STARTED:
        sizes = [max(size, 1) for thread in items if (size := promised_by(thread))]
        calls = len(items) / PAGE_SIZE + sum(sizes) / PAGE_SIZE + len(sizes) / THREADS_PER_CALL
        return len(sizes), sum(sizes), calls
    threads = len({id_of(post.get("thread")) for post in items})
    return threads, len(items), len(items) / PAGE_SIZE + threads * (mode == Select.ACTIVE)


def _sample(
    settings: DisqusSettings, selection: Selection, ctx: Context
) -> tuple[list[Fields], float]:
    """Return the first items of the window, and the share of it that they span."""
    window = selection.window
    walk = ApiWalk(settings, selection, ctx)
    listing = first_listing(selection)
    items = []
    for _ in range(_SAMPLED_PAGES):
        page = walk.listing(listing)
        items += [item for item in page.items if created_at(item) in window]
        if not page.next_cursor or has_passed(page, window.end):
            return items, 1
        listing.cursor = page.next_cursor
    moments = sorted(dates_of(items))
    if not moments:
        return items, 0
    end = min(window.end, datetime.now(UTC))
    return items, min((moments[-1] - moments[0]) / (end - moments[0]), 1)
