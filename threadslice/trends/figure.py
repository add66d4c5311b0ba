"""Draws a trend: as charts for a page, as an SVG or PNG file, and as text for a terminal."""

import textwrap
from itertools import groupby
from math import ceil

from slicecore.amounts import counted
from slicecore.errors import ThreadsliceError
from threadslice.cli.terminal import table
from threadslice.trends.series import KNOWN, POSSIBLE, Trend, TrendPoint
from threadslice.web.charts import Chart, Figure
from threadslice.web.rendering import share, shortened, templates

_MOST_PANELS, _MOST_TICKS = 8, 7
_CAPTION_WIDTH, _BAR_WIDTH = 110, 24
_GAP_WORDS = {KNOWN: "gap", POSSIBLE: "possible gap"}


def trend_figure(trend: Trend, as_share: bool = False) -> Figure:
    """Return a panel for each series, all on one scale. Of many, those with most hits are drawn."""
    series = trend.series
    what = "The share of posts that match" if as_share else "Posts"
    caption = [f"{what}, by {trend.by} (UTC)."]
    if len(series) > _MOST_PANELS:
        series = sorted(series, key=lambda each: -sum(p.hits for p in each))[:_MOST_PANELS]
        caption.append(f"These are the {_MOST_PANELS} largest of {len(trend.series):,} series.")
    shown = [point for points in series for point in points]
    highest = max((_value(point, as_share) for point in shown), default=0)
    if any(point.gap == KNOWN for point in shown):
        caption.append("Orange marks a gap: posts are missing there.")
    if any(point.gap == POSSIBLE for point in shown):
        caption.append("Pale orange marks a possible gap: posts may be missing there.")
    if any(point.partial for point in shown):
        caption.append(f"A grey bar covers only part of its {trend.by}.")
    height = 194 if len(series) == 1 else 120
    charts = [_chart(points, as_share, highest, height) for points in series]
    return Figure(charts, " ".join(caption + trend.notes))


def _chart(points: list[TrendPoint], as_share: bool, highest: float, height: int) -> Chart:
    chart = Chart(shortened(_title(points[0]), 90), 0, len(points), highest, height)
    start = 0
    for gap, run in groupby(point.gap for point in points):
        end = start + len(list(run))
        if gap:
            chart.add_bar(start, end, chart.top, f"{gap}-gap", _GAP_WORDS[gap].capitalize())
        start = end
    chart.add_grid("%" if as_share else "")
    for at, point in enumerate(points):
        if point.hits:
            style = "bar outside" if point.partial else "bar"
            tooltip = f"{point.period}: {point.hits:,} of {counted(point.posts, 'post')}"
            chart.add_bar(at + 0.08, at + 0.92, _value(point, as_share), style, tooltip)
    ticks = [(at + 0.5, point.period) for at, point in enumerate(points)]
    chart.add_axis(ticks[:: ceil(len(ticks) / _MOST_TICKS)])
    return chart


def _title(point: TrendPoint) -> str:
    return " · ".join(filter(None, [point.query or "All posts", point.source, point.forum]))


def _value(point: TrendPoint, as_share: bool) -> float:
    return 100 * point.share if as_share else point.hits


def as_svg(figure: Figure) -> str:
    caption = textwrap.wrap(figure.caption, _CAPTION_WIDTH)
    return templates.get_template("figure.svg").render(charts=figure.charts, caption=caption)


def as_png(figure: Figure) -> bytes:
    from resvg_py import svg_to_bytes

    svg = as_svg(figure)
    png = svg_to_bytes(svg, zoom=2)
    if png == svg_to_bytes(svg, zoom=2, skip_system_fonts=True):
        raise ThreadsliceError(
            "The PNG would have no labels: install a font, such as DejaVu Sans, or write an SVG."
        )
    return png


def as_text(trend: Trend, as_share: bool = False) -> str:
    """Return a table for each series, with a bar in each row. All bars are on one scale."""
    highest = max((_value(point, as_share) for point in trend.points), default=0) or 1
    tables = []
    for points in trend.series:
        rows: list[list[object]] = []
        for point in points:
            bar = "█" * ceil(_BAR_WIDTH * _value(point, as_share) / highest)
            marks = [_GAP_WORDS[point.gap]] if point.gap else []
            marks += [f"part of the {trend.by}"] if point.partial else []
            drawn = f"{bar} ({', '.join(marks)})" if marks else bar
            percent = share(point.hits, point.posts)
            rows.append([point.period, point.posts, point.hits, percent, point.authors, drawn])
        header = ["period", "posts", "hits", "share", "authors", ""]
        tables.append(f"{_title(points[0])}\n{table(header, rows)}")
    return "\n\n".join(tables)
