"""Every route of every adapter, set up to hold the same plain threads."""

from contextlib import contextmanager
from dataclasses import dataclass, field

import threadslice
from slicecore.window import from_epoch
from tests.support import (
    amazon,
    disqus,
    list_servers,
    nyt,
    reddit,
    reddit_api,
    stackexchange,
    usenet,
)
from tests.support.arctic_shift import ArcticShift
from tests.support.blogs import Blogger, WordPress, write_wxr
from tests.support.board import SimBoard, SimThread
from tests.support.newer_boards import Flarum, NodeBB
from tests.support.old_news_server import old_news_server
from tests.support.plain_threads import DAY, END
from tests.support.server import serve
from tests.support.small_apis import Discourse, Fourchan, HackerNews


@dataclass
class Opened:
    """`source` is the config entry, and `asked` grows with every request to its server."""

    source: dict
    asked: list = field(default_factory=list)


def served(site_of, address="base_url", **keys):
    @contextmanager
    def route(folder, threads):
        with serve(site_of(threads)) as server:
            yield Opened({address: server.url} | keys, server.asked)

    return route


def in_files(write):
    @contextmanager
    def route(folder, threads):
        written = write(folder, threads)
        yield Opened({"files": written if isinstance(written, list) else [written]})

    return route


def board_of(threads, version=4):
    simulated = [
        SimThread(number, 2, sorted(from_epoch(post.at) for post in thread.posts))
        for number, thread in enumerate(threads, 1)
    ]
    return SimBoard(simulated, version, 5, 4, date_format="%m-%d-%Y, %I:%M:%S %p")


@contextmanager
def saved_board(folder, threads):
    with serve(board_of(threads)) as server:
        crawl = folder / "crawl.db"
        threadslice.harvest(server.url, all_dates=True, delay=0, db=crawl)
        yield Opened({"url": server.url, "files": [folder / "crawl.warcs"]}, server.asked)


@contextmanager
def news_server(folder, threads):
    with old_news_server(dict(enumerate(usenet.articles(threads, "test.one"), 1))) as server:
        yield Opened(server.source, server.asked)


def list_archive(simulator):
    @contextmanager
    def route(folder, threads):
        with serve(simulator(threads)) as server:
            yield Opened({"url": server.url + simulator.path}, server.asked)

    return route


def yahoo(packing):
    return in_files(lambda at, t: usenet.write_yahoo(at, usenet.yahoo_messages(t), packing))


# By the source's type, and then the route.
ROUTES = {
    "forum sorted": served(board_of, "url"),
    "forum undated": served(lambda threads: board_of(threads, 3), "url"),
    "forum warc": saved_board,
    "reddit dumps": in_files(reddit.write_dumps),
    "reddit arctic-shift": served(ArcticShift, subreddits="gardens"),
    "reddit api": served(reddit_api.RedditApi, subreddits="gardens", **reddit_api.KEYS),
    "stackexchange dump": in_files(lambda at, t: stackexchange.write_dump(at / "gardens", t)),
    "stackexchange api": served(stackexchange.StackExchange, site="gardens"),
    "disqus export": in_files(disqus.write_export),
    "disqus api": served(disqus.Disqus, forum=disqus.FORUM, api_key=disqus.KEY),
    "usenet mbox": in_files(lambda at, t: usenet.write_articles(at, usenet.articles(t))),
    "usenet server": news_server,
    "pipermail volumes": list_archive(list_servers.Pipermail),
    "hyperkitty export": list_archive(list_servers.HyperKitty),
    "hyperkitty api": list_archive(list_servers.HyperKittyApi),
    "public-inbox search": list_archive(list_servers.PublicInbox),
    "ponymail months": list_archive(list_servers.PonyMail),
    "yahoogroups json": yahoo("json"),
    "yahoogroups warc": yahoo("warc"),
    "nyt files": in_files(nyt.write_replies),
    "nyt api": served(nyt.Times, api_key=nyt.KEY),
    "amazon data-set": in_files(amazon.write_data_set),
    "4chan archive": served(lambda threads: Fourchan(threads, END + 200 * DAY), board="po"),
    "discourse json": served(Discourse, "url"),
    "flarum api": served(lambda threads: Flarum(threads, per_page=4), "url"),
    "nodebb api": served(lambda threads: NodeBB(threads, per_page=4), "url"),
    "wordpress api": served(lambda threads: WordPress(threads, per_page=10), "url"),
    "wordpress export": in_files(write_wxr),
    "blogger feeds": served(lambda threads: Blogger(threads, per_page=6), "url"),
    "hackernews api": served(lambda threads: HackerNews(threads, cap=30)),
}
