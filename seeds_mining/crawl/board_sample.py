"""Has a board's profile learnt during a crawl, in the way that a harvest does."""

from copy import deepcopy

from indexwalk.learn.sample import SamplePage
from indexwalk.learning import learn
from indexwalk.reader import BoardReader
from seeds_mining.crawl.budget import NoneReserved
from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.http.messages import Response
from slicecore.limits import TooLarge


class LivePages:
    """The `PageSource` of a site that is being crawled."""

    is_live = True
    is_on_disk = False

    def __init__(self, http: Client) -> None:
        self._http = http
        self.is_cut_short = False

    def sample_page(self, url: str) -> SamplePage | None:
        try:
            response = self._http.get(url).expect_ok()
            return SamplePage(response.text(), response.url, response.written_at, asked=url)
        except NoneReserved:
            self.is_cut_short = True
            return None
        except (Missed, TooLarge):  # The crawl reports it, if it needs the page.
            return None

    def can_get(self, url: str) -> bool:
        return self._http.allows(url)

    def sample_addresses(self) -> list[str]:
        return []


def learn_profile(reader: BoardReader, first: Response, http: Client) -> bool:
    """Teach the reader from a sample. Return False if the budget allowed too small a one.

    The crawl gets the sample's pages later without a second request.
    """
    pages, page = LivePages(http), SamplePage(first.text(), first.url, first.written_at)
    with http.keeping_responses():
        learnt = learn(pages, deepcopy(reader), page)
    if pages.is_cut_short and not learnt.verdict.passed:
        return False
    reader.adopt(learnt)
    return True
