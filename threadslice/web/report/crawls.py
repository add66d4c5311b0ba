"""The report's section on crawls."""

from collections.abc import Iterator

from seeds_mining.crawl.settings import CRAWL
from seeds_mining.crawl.tally import NAME_OF_A_FIND, Tally
from slicecore.state import State
from storage import schema
from storage.queue.state import StoredState
from storage.write.sources import stored_settings
from threadslice.web.report.charts import Plot
from threadslice.web.report.facts import Facts
from threadslice.web.report.html import Html, counted, figure, share, tag


def crawls(facts: Facts) -> Iterator[Html]:
    names = [source.name for source in facts.sources if source.type == CRAWL]
    tallies = {
        name: Tally.of(State(StoredState(facts.database, schema.state, name))) for name in names
    }
    tallies = {name: tally for name, tally in tallies.items() if tally.requests}
    if tallies:
        yield tag("h2", "Crawls")
    settings = stored_settings(facts.database)
    for name, tally in tallies.items():
        finds = counted(tally.finds, NAME_OF_A_FIND[settings[name]["goal"]])
        caption = (
            f"{name}, with the strategy {settings[name]['strategy']}: {finds} in "
            f"{counted(tally.requests, 'request')}, or {share(tally.finds, tally.requests)}."
        )
        yield figure(_plot(tally.points()), caption)


def _plot(curve: list[tuple[int, int]]) -> Html:
    rates = [(requests, 100 * finds / requests) for requests, finds in curve if requests]
    last = curve[-1][0]
    plot = Plot(0, last, max(rate for _, rate in rates), 190)
    ticks = [(at, f"{at:,}") for at in sorted({last * part // 5 for part in range(5)})]
    label = "Harvest rate so far, in percent, by requests made"
    return plot.svg(label, ticks, [plot.line(rates, "rate")])
