import gzip
from io import BytesIO

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

import threadslice
from seeds_mining.crawl.backlinks import Backlink, Backlinks, in_list
from slicecore.state import State
from tests.support import gaps_in
from tests.support.board import SimBoard, generate
from tests.support.server import Answer, serve
from tests.support.web import SimWeb, only_loopback

pytestmark = pytest.mark.slow

FORUM = '<body id="phpbb"><a href="http://beyond.test:{port}/">beyond</a>'
PAGES = {
    "one.test": FORUM,
    "two.test": FORUM,
    "three.test": FORUM,
    "beyond.test": FORUM,
    "hub.test": '<a href="http://two.test:{port}/">2</a> <a href="http://shop.test:{port}/">s</a>',
    "other.test": '<a href="http://three.test:{port}/">3</a> <a href="http://two.test:{port}/">2</a>',
    "shop.test": '<a href="http://beyond.test:{port}/">beyond</a>',
}


@pytest.fixture
def web():
    def respond(asked):
        host, _, port = asked.headers["Host"].partition(":")
        return PAGES[host].format(port=port) if asked.path == "/" else Answer("", 404)

    with serve(respond) as server, only_loopback(PAGES):
        server.of = lambda name: f"http://{name}.test:{server.server_port}/"
        yield server


def crawl(*urls, **flags):
    usual = {"goal": "forums", "budget": 200, "delay": 0, "allow_private": "127.0.0.1"}
    crawled = threadslice.crawl(*urls, **usual | flags)
    return [find["url"] for find in crawled.finds()]


def listed(web, folder):
    path = folder / "backlinks.txt"
    path.write_text(f"{web.of('hub')} {web.of('one')}\n{web.of('other')} {web.of('two')}\n")
    return path


def test_only_the_links_of_backlinks_are_followed(web, any_db, tmp_path):
    found = crawl(web.of("one"), db=any_db, backlinks=listed(web, tmp_path))
    assert found == [web.of("two"), web.of("three")]
    assert not any("beyond" in asked.headers["Host"] for asked in web.asked)
    seeds = {
        site.url: (site.found_by, site.state) for site in threadslice.seeds.list_sites(db=any_db)
    }
    assert seeds[web.of("three")] == ("crawl", "forum")


def test_a_forward_crawl_follows_every_link(web, db):
    assert set(crawl(web.of("hub"), db=db, strategy="forward")) == {web.of("two"), web.of("beyond")}


def test_without_backlinks_a_start_page_is_a_hub(web, db):
    assert crawl(web.of("hub"), db=db) == [web.of("two")]


def test_a_later_run_can_bring_more_backlinks(web, db, tmp_path):
    crawl(web.of("hub"), db=db)
    assert web.of("three") in crawl(web.of("hub"), db=db, backlinks=listed(web, tmp_path))


def test_backlinks_to_private_addresses_are_not_followed(web, db, tmp_path):
    flags = {"goal": "forums", "budget": 200, "delay": 0, "backlinks": listed(web, tmp_path)}
    crawled = threadslice.crawl(web.of("one"), db=db, **flags)
    assert {asked.headers["Host"].partition(":")[0] for asked in web.asked} == {"one.test"}
    assert crawled.status.sources[0].gaps_by_reason == {"private address": 1}
    assert crawled.requests == len(web.asked)
    crawled = threadslice.crawl(web.of("one"), db=db, allow_private="127.0.0.1", **flags)
    assert crawled.found == 2
    assert crawled.status.complete


def test_a_hubs_exits_and_boards_in_folders_are_tested(db):
    board = '<body id="phpbb">'
    with serve(lambda asked: "" if asked.path == "/" else board) as far:
        hub = (
            f'<a href="{far.url}cats/">Cat forum</a> <a href="{far.url}dogs/">Dog forum</a>'
            f'<a href="/out.php?id=1">Fish</a> <a href="/go?to={far.url}birds/">Bird board</a>'
        )
        pages = {"/": hub, "/out.php?id=1": Answer("", 302, {"Location": f"{far.url}fish/"})}
        with serve(lambda asked: pages.get(asked.path) or Answer("", 404)) as near:
            found = crawl(near.url, db=db)
    assert set(found) == {f"{far.url}{name}/" for name in ("cats", "dogs", "fish", "birds")}


def test_a_busy_hub_is_a_gap_and_a_dead_one_is_noted(web, db, tmp_path):
    with serve(lambda asked: Answer("", 503 if asked.path == "/busy" else 404)) as hubs:
        (path := tmp_path / "links.txt").write_text(f"{hubs.url}busy\n{hubs.url}gone\n")
        flags = {"goal": "forums", "budget": 200, "delay": 0, "allow_private": "127.0.0.1"}
        [source] = threadslice.crawl(web.of("one"), db=db, backlinks=path, **flags).status.sources
    assert source.gaps_by_reason == {"unavailable": 1}
    assert any("not found: 1" in note for note in source.notes)


def test_backlinks_from_a_warc_file(web, db, tmp_path):
    with (tmp_path / "a.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        head = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
        body = BytesIO(f'<a href="{web.of("one")}viewtopic.php?t=1">1</a>'.encode())
        record = writer.create_warc_record(
            web.of("hub"), "response", body, len(body.getvalue()), http_headers=head
        )
        writer.write_record(record)
    assert crawl(web.of("one"), db=db, backlinks=tmp_path / "*.warc.gz") == [web.of("two")]


def test_backlinks_from_the_snapshots_own_links(web, db, tmp_path):
    board = SimBoard(generate(1, replies=[0]))

    def respond(asked):
        reply, links = board(asked), "".join(f'<a href="{web.of(n)}">x</a>' for n in ("one", "two"))
        reply.body = reply.body.replace("</blockquote>", f"{links}</blockquote>")
        return reply

    with serve(respond) as server:
        threadslice.harvest(server.url, db=db, all_dates=True, delay=0)
        assert web.of("two") in crawl(web.of("one"), db=db)


def test_backlinks_from_a_host_graph(web, db, tmp_path):
    (tmp_path / "v.txt.gz").write_bytes(gzip.compress(b"0\ttest.hub\n1\ttest.one\n2\ttest.x\n"))
    (tmp_path / "e.txt.gz").write_bytes(gzip.compress(b"0\t1\n1\t2\n"))
    graph = Backlinks.of_files(tmp_path.glob("*.gz"))
    links = graph.in_graph(["one.test"], State())
    assert list(links) == [("http://hub.test/", "", "http://one.test/")]
    with pytest.raises(threadslice.UsageError, match="Add its vertices"):
        crawl(web.of("one"), db=db, backlinks=tmp_path / "e.txt.gz")
    # A graph's hosts have no port, so the server stands in as the proxy.
    with serve(_as_proxy) as proxy:
        (config := tmp_path / "config.yaml").write_text(f"proxy: {proxy.url}")
        found = crawl("http://one.test/", db=db, backlinks=tmp_path / "*.gz", config=config)
    assert found == ["http://two.test/"]


@pytest.mark.parametrize(
    ("name", "sound", "damaged", "line"),
    [
        ("e", "0\t1", "0\t1x", 2),
        ("e", "0\t1", "01", 2),
        ("e", "0\t1", "0\t12\t0", 2),
        ("v", "0\ttest.hub", "0", 1),
        ("v", "0\ttest.hub", "#N/A\ttest.hub", 1),
        ("v", "1\ttest.one", "1test.one", 2),
    ],
)
def test_a_damaged_row_of_a_host_graph_is_a_gap_until_mended(
    web, db, tmp_path, name, sound, damaged, line
):
    files = {"v": "0\ttest.hub\n1\ttest.one\n2\ttest.x\n3\ttest.y\n", "e": "1\t2\n0\t1\n2\t3\n"}
    for each, text in files.items():
        (tmp_path / each).write_text(text.replace(sound, damaged))
    with serve(_as_proxy) as proxy:
        (config := tmp_path / "config.yaml").write_text(f"proxy: {proxy.url}")
        flags = {"db": db, "backlinks": [tmp_path / each for each in files], "config": config}
        assert crawl("http://one.test/", **flags) == []
        [gap] = gaps_in(db)
        assert gap["url"] == str(tmp_path / name)
        assert f"skipped: 1, the first at line {line}." in gap["detail"]
        (tmp_path / name).write_text(files[name])
        assert crawl("http://one.test/", **flags) == ["http://two.test/"]
        assert gaps_in(db) == []


@pytest.mark.parametrize(
    "text",
    [
        "Source URL,Target URL\n{good}\nhttp://a b/,http://b.test/\nTotal,2\n",
        "Source URL,Target URL\n{good}\nhttp://a.test/,http://\n,\n",
        "My links\n{good}\nhttp:/a\n",
    ],
)
def test_a_damaged_row_of_a_list_is_a_gap(web, db, tmp_path, text):
    path = tmp_path / "list.csv"
    path.write_text(text.format(good=f"{web.of('hub')},{web.of('one')}"))
    assert crawl(web.of("one"), db=db, backlinks=path) == [web.of("two")]
    [gap] = gaps_in(db)
    assert "skipped: 1, the first at line 3." in gap["detail"]


def _as_proxy(asked):
    page = PAGES.get(asked.path.removeprefix("http://").removesuffix("/"))
    return page.replace(":{port}", "") if page else Answer("", 404)


@pytest.mark.parametrize(
    "text",
    [
        "Referring page title,Referring page URL,Target URL\nLinks,http://a.test/,http://b.test/",
        "\ufeffMy export\n\nTARGET URL;Source title;Source url\r\nb.test/;Links;http://a.test/\r\n",
        '"URL"\t"Title"\t"Target URL"\n"http://a.test/"\t"Links"\t"http://b.test/"\n\t\t\n',
    ],
)
def test_exported_lists(tmp_path, text):
    (path := tmp_path / "list.csv").write_bytes(text.encode())
    assert list(in_list(path)) == [Backlink("http://a.test/", "Links", "http://b.test/")]


def test_an_empty_list_is_refused(web, db, tmp_path):
    (tmp_path / "list.csv").touch()
    with pytest.raises(threadslice.UsageError, match="holds no backlink"):
        crawl(web.of("one"), db=db, backlinks=tmp_path / "list.csv")


@pytest.mark.parametrize("strategy", ["forward", "learned"])
def test_the_budget_holds_on_many_hosts(db, tmp_path, strategy):
    web = SimWeb(4000, seed=0)
    with web.served() as server:
        backlinks = web.write_backlinks(tmp_path / "backlinks.csv")
        crawl(*web.starts(5), backlinks=backlinks, strategy=strategy, budget=150, db=db)
        assert len(server.asked) == 150


def test_further_columns_of_a_backlink_report_are_left_alone(tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "URL,Backlink,Source URL,Target URL\nhttp://c.test/,3,http://a.test/,http://b.test/\n"
    )
    assert list(in_list(path)) == [Backlink("http://a.test/", "", "http://b.test/")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("http://a.test/,http://c.test/,http://b.test/\n", "more than two addresses"),
        ("URL,Title,Ziel\nhttp://a.test/,Links,http://b.test/\n", "'Ziel' holds addresses too"),
    ],
)
def test_an_ambiguous_column_of_addresses_is_refused(tmp_path, text, message):
    (path := tmp_path / "list.csv").write_text(text)
    with pytest.raises(threadslice.UsageError, match=message):
        list(in_list(path))
