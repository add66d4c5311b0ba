"""The simulated board's pages as if they had been parsed, for tests of many walks."""

from harvesters.forum.board import FetchedPage, LiveBoard
from harvesters.forum.knowledge import ReaderCache
from indexwalk.dates.stamp import Span, Stamp
from indexwalk.extract.profile import load_profile
from indexwalk.page import ForumLink, Kind, Page, PagePost, Row
from indexwalk.walk.paging import read_pager
from slicecore.body import body_of
from slicecore.http.messages import Response
from slicecore.markup import parse_html
from tests.support.server import Asked

ORIGIN = "http://127.0.0.1:9/"
BODY = body_of(parse_html("<p>Words</p>"), ORIGIN, set())


class ReadyBoard(LiveBoard):
    options = load_profile("vbulletin3").options
    row_seconds = (60, 60)  # How roughly a row shows its thread's start and last post.

    def __init__(self, simulated, before_request, settings, selection, context):
        super().__init__(settings, selection, context, ReaderCache(settings.new_reader))
        self.simulated, self.before_request, self.paths = simulated, before_request, []

    def can_get(self, url):
        return True

    def request(self, url):
        return Response(url, 200, [], b"")

    def read(self, response):
        return FetchedPage(self._page(response.url), response, None)

    def _page(self, url):
        self.before_request()
        self.paths.append(url.removeprefix(ORIGIN))
        query = Asked(self.paths[-1], {}).query
        if "t" in query or "p" in query:
            thread, places, links, number = self.simulated.places(query)
            posts = [_post(thread, place) for place in places]
            page = Page(url, kind=Kind.THREAD, id=str(thread.id), posts=posts)
        elif "f" in query:
            threads, links, number = self.simulated.rows(query)
            rows, forums = list(map(self._row, threads)), self._forums(int(query["f"]))
            page = Page(url, kind=Kind.INDEX, id=query["f"], rows=rows, forums=forums)
        else:
            return Page(url, kind=Kind.ENTRY, forums=self._forums(None))
        page.pager = read_pager([(str(n), ORIGIN + path) for n, path in links], number, None, url)
        return page

    def _forums(self, parent):
        return [
            ForumLink(
                str(key), name, f"{ORIGIN}forumdisplay.php?f={key}", self.simulated.count(key)
            )
            for key, name in self.simulated.children(parent)
        ]

    def _row(self, thread):
        started, last_post = (stamp(thread.times[n], self.row_seconds[n]) for n in (0, -1))
        return Row(
            str(thread.id),
            f"{ORIGIN}showthread.php?t={thread.id}",
            sticky=thread.sticky,
            replies=len(thread.times) - 1,
            started=started if self.simulated.version > 3 else None,
            last_post=last_post,
        )


def _post(thread, place):
    return PagePost(str(thread.post_id(place)), BODY, created=stamp(thread.times[place]))


def stamp(moment, unit=60):
    earliest = moment.timestamp() // unit * unit
    span = Span(earliest, earliest + unit - 1)
    return Stamp("", at=moment, precision="minute", span=span)
