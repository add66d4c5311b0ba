import bz2
import gzip
import json
import lzma
import re
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slicecore.archives import files, remote
from slicecore.archives.capture import Tally
from slicecore.archives.matching import ORDINARY_URL, link_key, unwrapped
from slicecore.errors import Missed, Unavailable
from slicecore.files import zstd
from slicecore.http.client import Client
from slicecore.settings import SourceSettings
from tests.support.server import Answer, serve
from tests.support.wayback import LATER, SITE, Shot

RECORDS = [Shot(f"{SITE}{n}", LATER, f"page {n} " * 90).record() for n in range(6)]
PACKINGS = [bytes, gzip.compress, zstd.compress]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    for name in ("INDEX_SECONDS", "REPLAY_SECONDS", "COMMON_CRAWL_SECONDS"):
        monkeypatch.setattr(remote, name, 0)


def client(server):
    endpoints = {"wayback": server.url, "commoncrawl": server.url}
    return Client(SourceSettings(name="a", type="a", delay=0, retries=0, endpoints=endpoints))


def recorded(shared, name):
    """A server that gives the recorded replies in turn."""
    lines = (shared / f"samples/cdx-api/{name}.jsonl").read_bytes().splitlines()
    replies = iter([json.loads(line) for line in lines])

    def respond(asked):
        reply = next(replies)
        asked.recorded = dict(parse_qsl(urlsplit(reply["url"]).query))
        own = f"http://{asked.headers['Host']}"
        headers = {
            name: value.replace("https://web.archive.org", own)
            for name, value in reply.get("headers", {}).items()
            if name.lower() not in ("transfer-encoding", "content-encoding", "content-length")
        }
        body = reply.get("body", reply.get("response_text")) or ""
        return Answer(body, reply.get("status") or reply["response_status_code"], headers)

    return serve(respond)


@pytest.mark.parametrize(
    ("name", "count", "year"),
    [
        ("clueweb/clueweb09-en0040-54-lf.warc.gz", 16, 2009),
        ("clueweb/clueweb09-ja0016-50-crlf.warc.gz", 29, 2009),
        ("clueweb/clueweb12-three-docs.warc", 3, 2012),
        ("warc/example.arc.gz", 1, 2014),
        ("warc/iana.warc.gz", 171, 2014),
        ("wacz/valid_example_1.wacz", 1, 2020),
        ("cdx/iana.cdx", 171, 2014),
        ("cdx/iana.cdxj", 171, 2014),
        ("cdx/iana-9field.derived.cdx", 171, 2014),
        ("cdx/zipnum-sample.cdx.gz", 188, 2014),
        ("cdx-api/wayback-zero_length_cdx.txt", 5, 2010),
        ("docid-map/clueweb12-comma.derived.txt", 6, None),
    ],
)
def test_real_samples(shared, name, count, year):
    found = list(files.captures(shared / "samples" / name, tally := Tally()))
    assert (len(found), tally.damaged) == (count, 0)
    assert {each.time and each.time.year for each in found} == {year}
    assert all(bool(each.id) == ("clueweb" in name) for each in found)


@given(st.sampled_from(PACKINGS), st.integers(1, 4), st.floats(0.1, 0.9))
def test_a_record_that_is_cut_short_costs_no_other(tmp_path_factory, pack, at, share):
    parts = list(map(pack, RECORDS))
    parts[at] = parts[at][: int(len(parts[at]) * share)]
    (path := tmp_path_factory.getbasetemp() / "cut").write_bytes(b"".join(parts))
    tally = Tally()
    found = [record.url for record in files.records(path, tally)]
    assert found == [f"{SITE}{n}" for n in range(6) if n != at]
    assert tally.damaged


@pytest.mark.parametrize("pack", [*PACKINGS, bz2.compress, lzma.compress])
@pytest.mark.parametrize("as_a_whole", [False, True])
def test_reading_resumes_at_any_record(tmp_path, pack, as_a_whole):
    path = tmp_path / "a"
    path.write_bytes(pack(b"".join(RECORDS)) if as_a_whole else b"".join(map(pack, RECORDS)))
    found = list(files.records(path))
    assert [record.body()[:6] for record in found] == [b"page %d" % n for n in range(6)]
    for at, record in enumerate(found):
        assert list(files.records(path, resume_at=("", record.place))) == found[at:]


@pytest.mark.parametrize(
    ("wrapped", "target"),
    [
        (
            "http://disq.us/url?url=http%3A%2F%2Fa.example%2Fx%3Fy%3D1%3AwJqzv0GSzOyyTCNmOFvrLbKxHhU&cuid=9",
            "http://a.example/x?y=1",
        ),
        ("http://b.example/redirect.php?url=http%3A%2F%2Fa.example%2F&s=1", "http://a.example/"),
        (
            "http://b.example/redirect-to/?redirect=http://a.example/?a=1&b=2",
            "http://a.example/?a=1&b=2",
        ),
        ("http://b.example/redirect/?to=aHR0cDovL2EuZXhhbXBsZS8%3D", "http://a.example/"),
        (
            "http://anonym.to/?https://www.google.com/url?sa=t&q=http://a.example/&usg=1",
            "http://a.example/",
        ),
        (r"http://a.example/wiki/A\_\(b\)?x=1&amp;y=2", "http://a.example/wiki/A_(b)?x=1&y=2"),
        ("http://b.example/translate?u=http://a.example/", None),
        ("http://b.example/redirect.php?url=httpd.conf", None),
    ],
)
def test_wrappers_are_undone(wrapped, target):
    assert unwrapped(wrapped) == (target or wrapped)


def test_keys_join_spellings_and_keep_pages_apart():
    same = [
        "http://www.Bücher.example:80/a/../é/index.html?b=2&a=1#f",
        "HTTPS://xn--bcher-kva.example/%C3%A9?a=1&utm_source=x&b=2",
    ]
    assert len(set(map(link_key, same))) == 1
    apart = [
        "http://a.example/AbC",
        "http://a.example/abc",
        "http://a.example:81/abc",
        "http://a.example/abc?p=1",
        "http://a.example/%E9",
        "http://a.example/%E8",
        *(f"http://a.example/{end}" for end in ("", "#!/one", "#!/two", "#/three", "#q=four")),
        *(f"http://a.example/x{end}" for end in ("/y", "%2Fy", "%252Fy", "?y", "%3Fy", "#!y")),
        *(f"http://a.example/?q=a{end}" for end in ("&b", "%26b", ";b", "%2526b", "+b", "%2Bb")),
        *(f"http://a.example/?{query}" for query in ("a=1&a=2", "a=2&a=1", "a=1", "a%3D1")),
    ]
    assert len(set(map(link_key, apart))) == len(apart)
    assert not any(map(link_key, ["http://a.example:x/", "http://", "http://[bad/", "mailto:a@b"]))


@given(
    st.lists(
        st.sampled_from(
            [*"/./?#%;:@aZé&", "www.", "index.php", "index.html", "default.asp", "x.example"]
        )
    )
)
def test_the_quick_key_never_differs_from_the_full_one(pieces):
    for url in (start + "".join(pieces) for start in ("http://", "http://a.example/")):
        if (quick := re.fullmatch(ORDINARY_URL, url)) and (key := link_key(url)):
            assert quick[1] == key.partition("?")[0]


def test_the_recorded_index_is_paged_by_its_resume_keys(shared):
    with recorded(shared, "wayback-resume-key") as server:
        wayback = remote.Wayback(client(server))
        pages = [wayback.index("cnn.com")]
        while pages[-1].following:
            pages.append(wayback.index("cnn.com", following=pages[-1].following))
    assert len({capture for page in pages for capture in page.captures}) > 50
    assert all(a.query.get("resumeKey") == a.recorded.get("resumeKey") for a in server.asked)


def test_a_recorded_exclusion_is_no_empty_answer(shared):
    with recorded(shared, "wayback-blocked-403") as server, pytest.raises(Missed, match="excluded"):
        remote.Wayback(client(server)).index("nationalpost.com/health")


def test_recorded_replays_give_the_sites_own_status_and_the_real_time(shared):
    asked_for = datetime(2018, 8, 8, 9, 41, 44, tzinfo=UTC)
    with recorded(shared, "wayback-replay-redirects") as server:
        wayback = remote.Wayback(client(server))
        moved = wayback.replay("https://www.epa.gov/ghgreporting/san5779-factsheet", asked_for)
        page = wayback.replay(moved.header("Location"), asked_for)
    assert (moved.status, page.status, page.url) == (301, 200, moved.header("Location"))
    assert page.captured_at == datetime(2018, 8, 8, 10, 45, tzinfo=UTC)
    with recorded(shared, "wayback-replay-archived-429") as server:
        assert remote.Wayback(client(server)).replay("http://reddit.com/", LATER).status == 429


def test_the_archives_own_429_asks_for_a_minute():
    with serve(lambda _: Answer("", 429)) as server, pytest.raises(Unavailable) as fault:
        remote.Wayback(client(server)).replay(SITE, LATER)
    assert fault.value.wait == 60


def test_recorded_json_and_common_crawl_replies(shared):
    with recorded(shared, "wayback-json") as server:
        assert len(remote.Wayback(client(server)).index("commoncrawl.org", "prefix").captures) == 10
    with recorded(shared, "commoncrawl-collinfo") as server:
        assert "CC-MAIN-2012" in [crawl.id for crawl in remote.CommonCrawl(client(server)).crawls()]
    with recorded(shared, "commoncrawl-prefix") as server:
        assert len(remote.CommonCrawl(client(server)).index("C", "a.org", "prefix").captures) > 5
    with recorded(shared, "commoncrawl-404-400") as server:
        service = remote.CommonCrawl(client(server))
        assert (
            service.index("C", "a.org") == service.index("C", "a.org", "prefix", "1") == ([], None)
        )
