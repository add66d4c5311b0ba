import pytest
import yaml

from seeds_mining.site_rank import scaled_site_ranks, site_ranks
from slicecore.archives import remote
from slicecore.errors import UsageError
from tests.support import write_config
from tests.support.server import Answer, serve
from threadslice import seeds
from threadslice.config.job import load_job

A, B = "http://a.test/", "http://b.test/x/"
THREAD = B + "index.php/topic,5.0.html"


def imported(text, db, name="list.csv", encoding="utf-8"):
    db.with_name(name).write_bytes(text.encode(encoding))
    return seeds.import_list(db.with_name(name), db=db)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"# Mine\r\n\r\n{A}\r\n{THREAD}\r\nHTTP://A.test/#top",
        f"My boards\n- a.test/ (good)\n2. See [this]({B}).\nme@c.test\nnotes.txt",
        f"{A},cats,3\n{B};dogs;4",
        f'Report 2012\n\nRank;Title;URL;Snippet\n1;"a; b";{A};see http://c.test/\n;;;\n2;b;{B};',
        f"Target URL\tReferring page URL\nhttp://me.test/\t{A}\nhttp://me.test/\t{THREAD}",
        f'name,Domain\ncats,a.test/\ndogs,"{THREAD}"',
        f'<html><a href="https://www.google.com/url?sa=t&amp;q={A}">a</a><a href="{B}">b</a>',
        '[{"link": "http:\\/\\/a.test\\/"}, {"link": "http://b.test/x/"}]',
    ],
)
def test_lists_as_people_keep_them(text, encoding, db):
    mined = imported(text, db, encoding=encoding)
    assert ({site.url for site in mined.sites}, mined.status.complete) == ({A, B}, True)


def test_bad_lists(db):
    for text, words in [("", "no web address"), ("PK\3\4\0\0", "as CSV")]:
        with pytest.raises(UsageError, match=words):
            imported(text, db)
    mined = imported(f"{A}\nfile:///etc/hosts\njavascript:go()\nhttp://[x", db)
    assert [gap["url"][-6:] for gap in mined.status.sources[0].gap_list] == [
        f"line {number}" for number in (2, 3, 4)
    ]


def test_filters_ranks_and_the_config(db, tmp_path):
    gone = "http://s1.zetaboards.com/cats/"
    imported(f"{A}${{HOME}}/\n{THREAD}\n{gone}", db)
    imported("https://www.b.test/x/index.php", db, "more.txt")
    assert [site.places for site in seeds.list_sites(db)] == [2, 1, 1]
    assert [site.engine for site in seeds.list_sites(db, min_places=2)] == ["smf"]
    assert [site.url for site in seeds.list_sites(db, engine="ZetaBoards", state="dead")] == [gone]
    with pytest.raises(UsageError, match="siterank"):
        seeds.list_sites(db, sort="rank")
    out = tmp_path / "boards.yaml"
    assert seeds.write_config(seeds.list_sites(db, sort="url"), out) == 3
    sources = {each.url: (each.via, each.mined) for each in load_job([], out).sources}
    assert (sources[gone], sources[A + "%24{HOME}/"]) == (("wayback", True), ("live", True))
    out.write_text(yaml.safe_dump({"mine": 1}))
    with pytest.raises(UsageError, match="not written by"):
        seeds.write_config(seeds.list_sites(db), out)


def test_a_directorys_pages(db):
    pages = {
        "/dir": "<a href='/dir/pets'>Pets</a><a href='/prices'>Prices</a>"
        "<a href='http://www.proboards.com/'>Home</a>",
        "/dir/pets": "<a href='http://cats.proboards.com/'>Cats</a><a href='?page=2'>2</a>",
        "/dir/pets?page=2": "<a href='/out?u=http%3A%2F%2Fdogs.boards.net%2F'>Dogs</a>"
        "<a href='?page=1'>1</a><a href='?sort=name'>Name</a><a href='/dir'>Up</a>",
    }
    with serve(lambda asked: pages.get(asked.path, Answer("", 404))) as server:
        mined = seeds.directory("ProBoards", url=server.url + "dir", db=db, delay=0)
        assert [asked.path for asked in server.asked] == ["/robots.txt", *pages]
        wrong = seeds.directory("nabble", url=server.url + "dir", db=db, delay=0)
    assert [s.url for s in mined.sites] == ["http://cats.proboards.com/", "http://dogs.boards.net/"]
    assert (mined.status.complete, wrong.status.complete) == (True, False)


def test_a_host_that_is_gone_is_listed_from_the_archive(db, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "INDEX_SECONDS", 0)

    def respond(asked):
        row = "key 20120201000000 http://s1.zetaboards.com/{} text/html {} AAAA 10\n".format
        if "resumeKey" in asked.query:
            return row("dogs/topic/7/1/", 200) + row("typo/", 404) + row("robots.txt", 200)
        return row("cats/index/", 200) + row("Cats/forum/3/", 200) + "\nmore\n"

    with serve(respond) as archive:
        config = write_config(tmp_path, endpoints={"wayback": archive.url})
        mined = seeds.directory("zetaboards", db=db, config=config)
    assert [(site.url.lower()[-5:], site.state) for site in mined.sites] == [
        ("dogs/", "dead"),
        ("cats/", "dead"),
    ]
    assert (
        archive.asked[0].query.items() >= {"url": "zetaboards.com", "matchType": "domain"}.items()
    )


@pytest.mark.parametrize(
    "text",
    [
        "Links,Title,URL\n1200,Yard,http://one.example/\n",
        "Domain;Backlinks\none.example;1.2K\n",
        "Backlinks,Website\n,one.example\nn/a,\n",
        "Links,Where\n12,http://one.example/\n",
    ],
)
def test_a_column_of_counts_is_not_taken_for_addresses(text, db):
    imported(text, db)
    assert [site.url.rstrip("/") for site in seeds.list_sites(db)] == ["http://one.example"]


def test_unlinked_hosts_rank_as_if_they_were_in_the_graph():
    links = {"a": {"b", "c"}, "b": {"c"}, "c": set()}
    whole = site_ranks(links | dict.fromkeys("defg", ()))
    ranks, unlinked = scaled_site_ranks(links, 4)
    expected = {host: 7 * rank for host, rank in whole.items()}
    assert ranks | dict.fromkeys("defg", unlinked) == pytest.approx(expected)
