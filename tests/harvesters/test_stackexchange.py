import gzip
import json
import logging

import py7zr
import pytest

import threadslice
from harvesters.kit import lines as dump_lines
from harvesters.stackexchange import api as api_route
from harvesters.stackexchange import api_client
from harvesters.stackexchange.settings import StackExchangeSettings
from harvesters.stackexchange.sites import site_in, url_of
from slicecore.errors import Unavailable
from slicecore.http.client import Client
from tests.support import write_config
from tests.support.one_source import estimated, harvested, said, texts
from tests.support.plain_threads import START, WINDOW, generate, numbered, thread_at, wanted_texts
from tests.support.server import Answer, serve
from tests.support.stackexchange import KEY, LICENCE, StackExchange, write_dump
from threadslice.config.job import load_job

pytestmark = pytest.mark.slow

FEBRUARY_2018 = {"from": "2018-02", "to": "2018-02"}


def live(server, **keys):
    return {"type": "stackexchange", "site": "gardens", "base_url": server.url} | keys


def dump(*paths, **keys):
    return {"type": "stackexchange", "files": list(paths)} | keys


def packed(path, folder, method=py7zr.FILTER_BZIP2):
    with py7zr.SevenZipFile(path, "w", filters=[{"id": method}]) as archive:
        for table in sorted(folder.iterdir()):
            archive.write(table, table.name)
    return path


def without(posts, *keys):
    return [{key: value for key, value in post.items() if key not in keys} for post in posts]


@pytest.mark.parametrize("select", ["started", "active", "posts"])
@pytest.mark.parametrize("most_nested", [1, 1000])
def test_both_routes_give_the_same_records(tmp_path, monkeypatch, select, most_nested):
    monkeypatch.setattr(dump_lines, "_BLOCK", 1500)
    monkeypatch.setattr(dump_lines, "_BATCH_LINES", 20)
    threads = generate(count=60)
    folder = write_dump(tmp_path / "gardens.stackexchange.com", threads)
    status, from_files = harvested(tmp_path, dump(folder), select=select)
    assert (status.state, texts(from_files)) == ("complete", wanted_texts(threads, select))
    with serve(StackExchange(threads, most_nested=most_nested)) as server:
        status, posts = harvested(tmp_path, live(server), select=select)
    assert without(posts, "meta", "thread_meta", "html") == without(
        from_files, "meta", "thread_meta", "html"
    )
    assert {post["meta"]["content_license"] for post in posts + from_files} == {LICENCE}
    assert (status.state, status.requests <= 12) == ("complete", True)


@pytest.mark.parametrize("select", ["started", "active"])
def test_any_of_the_tags(tmp_path, select):
    threads = generate()
    for number, thread in enumerate(threads):
        thread.tags = [["c++"], ["soil", "c++"], ["soil"], ["c"]][number % 4]
    wanted = wanted_texts([thread for thread in threads if thread.tags != ["c"]], select)
    with serve(StackExchange(threads)) as server:
        for entry in (live(server), dump(write_dump(tmp_path / "dump", threads))):
            _, posts = harvested(tmp_path, entry | {"tags": "Soil, c++"}, select=select)
            assert texts(posts) == wanted


@pytest.mark.parametrize("inclusive", [False, True])
def test_more_than_25_pages_and_a_crowded_second(tmp_path, monkeypatch, inclusive):
    monkeypatch.setattr(api_route, "PAGE", 4)
    busy = thread_at(START + 1)
    for number in range(230):
        busy.reply(START + 2 + number)
    threads = numbered([*generate(count=300, crowd=11), busy])
    with serve(StackExchange(threads, most_nested=9, inclusive=inclusive)) as server:
        status, posts = harvested(tmp_path, live(server))
    assert (status.state, texts(posts)) == ("complete", wanted_texts(threads))


def test_a_second_past_the_page_cap_needs_a_key(tmp_path, monkeypatch):
    monkeypatch.setattr(api_route, "PAGE", 2)
    threads = generate(count=5, crowd=54)
    with serve(StackExchange(threads)) as server:
        assert "set api_key" in said(harvested(tmp_path, live(server))[0])
        status, posts = harvested(tmp_path, live(server, api_key=KEY))
    assert (status.state, texts(posts)) == ("complete", wanted_texts(threads))
    captured = b"".join(gzip.decompress(path.read_bytes()) for path in tmp_path.rglob("*.warc.gz"))
    assert b"questions" in captured
    assert KEY[:12].encode() not in captured


def test_back_off_and_a_spent_quota_are_waited_out(tmp_path, shared, monkeypatch, caplog):
    monkeypatch.setattr(api_client, "_BACK_OFF_MARGIN", 0)
    monkeypatch.setattr(api_client, "REPEAT_AFTER", 0)
    samples, api = shared / "samples/stackexchange", StackExchange(generate())
    throttle = (samples / "error_throttle_ip.json").read_text().replace("17524", "0")
    breach = (samples / "error_backoff_violation.json").read_text()
    api.faults, api.extra = [None, json.loads(throttle), json.loads(breach)], {"backoff": 1}
    with serve(api) as server, caplog.at_level(logging.DEBUG, "threadslice"):
        status, posts = harvested(tmp_path, live(server))
    assert (status.state, texts(posts)) == ("complete", wanted_texts(generate()))
    first, second, third, *_ = (asked.at for asked in server.asked)
    assert min(second - first, third - second) >= 1


def test_recorded_questions(tmp_path, shared):
    path = shared / "samples/stackexchange/questions_with_nested_answers_comments_bodies_emacs.json"
    api = StackExchange([], sites=["emacs"])
    api.faults = [None, json.loads(path.read_bytes()) | {"has_more": False}]
    with serve(api) as server:
        status, posts = harvested(tmp_path, live(server, site="emacs"), all_dates=True)
    assert (status.threads, status.posts, status.requests) == (30, 30 + 40 + 113, 2)
    assert any(post["thread_title"].startswith('"Making tag') for post in posts)


def test_unknown_site_and_refused_key_stop_only_their_source(tmp_path):
    with serve(StackExchange(generate())) as server:
        entries = [live(server, name="a", site="gradens"), live(server, name="b", api_key="no")]
        config = write_config(tmp_path, *entries, live(server, name="c"), window=WINDOW)
        unknown, refused, good = threadslice.harvest(config=config).sources
    assert "'gradens'" in unknown.error
    assert "api_key" in refused.error
    assert "stackapps.com" in refused.error
    assert good.state == "complete"


def test_all_sites_and_a_glob_become_a_source_each(tmp_path):
    folder, posts = write_dump(tmp_path / "xml", generate()), len(wanted_texts(generate()))
    packed(tmp_path / "beer.stackexchange.com.7z", folder)
    packed(tmp_path / "superuser.com.7z", folder, py7zr.FILTER_LZMA2)
    with serve(StackExchange(generate(), sites=["a", "b"])) as server:
        entries = live(server, name="live", site="all"), dump("*.7z", name="old")
        status = threadslice.harvest(config=write_config(tmp_path, *entries, window=WINDOW))
    names = ["live/a", "live/b", "old/beer", "old/superuser"]
    assert {source.name: source.posts for source in status.sources} == dict.fromkeys(names, posts)


def test_all_sites_with_a_refused_key_is_one_failed_source(tmp_path):
    with serve(StackExchange([])) as server:
        assert "api_key" in harvested(tmp_path, live(server, site="all", api_key="no"))[0].error


def test_estimate(tmp_path):
    with serve(StackExchange(generate(), inclusive=False)) as server:
        estimate, (status, _) = estimated(tmp_path, live(server)), harvested(tmp_path, live(server))
    assert (estimate.threads, estimate.requests) == (status.threads, status.requests)


@pytest.mark.parametrize("name", ["conlang.meta.*.7z", "dump_conlang.*"])
def test_recorded_dump(tmp_path, shared, name):
    entry = dump(shared / "samples/stackexchange" / name)
    status, posts = harvested(tmp_path, entry, window=FEBRUARY_2018)
    assert (status.state, status.threads, status.posts) == ("complete", 26, 268)
    assert "end at 2020-08-24" in said(status)
    by_id = {post["id"]: post for post in posts}
    assert by_id["1"]["meta"]["tags"] == ["discussion", "on-topic"]
    assert (by_id["2"]["meta"]["is_accepted"], by_id["2"]["author"]) == (True, "user23")
    assert (by_id["c3"]["parent_id"], by_id["c3"]["depth"]) == ("2", 2)
    assert by_id["1"]["url"] == "https://conlang.meta.stackexchange.com/questions/1"
    assert all(post["author"] for post in posts)
    early = harvested(tmp_path, entry, window=FEBRUARY_2018, replies_until="2018-02")[0]
    assert early.posts == 26 + 61 + 121
    assert estimated(tmp_path, entry, all_dates=True).posts == 399


def test_a_dump_that_ends_before_the_window(tmp_path):
    entry = dump(write_dump(tmp_path / "dump", generate()))
    status, _ = harvested(tmp_path, entry, window={"from": "2012-02", "to": "2013"})
    assert status.gaps_by_reason == {"window not covered": 1}


@pytest.mark.parametrize(
    "resave",
    [
        lambda xml: xml.encode("utf-16"),
        lambda xml: xml.replace("\n", "").encode(),
        lambda xml: xml.replace('" ', '"\n\t').replace("/>", "></row>").encode(),
        lambda xml: xml.replace("post 2", "post&#x0E; 2").encode(),
        lambda xml: xml.replace("&lt;soil&gt;", "|soil|").encode(),
    ],
)
def test_other_editions_of_the_xml(tmp_path, resave):
    folder = write_dump(tmp_path / "dump", generate())
    for path in folder.iterdir():
        path.write_bytes(resave(path.read_text("utf-8-sig")))
    status, posts = harvested(tmp_path, dump(folder, tags="soil"))
    assert (status.state, texts(posts)) == ("complete", wanted_texts(generate()))


def test_entities_are_never_expanded(tmp_path):
    threads = numbered([thread_at(START + n) for n in range(3)])
    posts = write_dump(tmp_path / "dump", threads) / "Posts.xml"
    (tmp_path / "secret").write_text("hidden")
    dtd = f'<!DOCTYPE posts [<!ENTITY a "hidden"><!ENTITY b SYSTEM "{tmp_path.as_uri()}/secret">]>'
    xml = posts.read_text("utf-8").replace("<posts>", f"{dtd}<posts>")
    posts.write_text(xml.replace("0 &amp;", "&a;").replace("1 &amp;", "&b;"), "utf-8")
    status, kept = harvested(tmp_path, dump(posts.parent))
    assert texts(kept) == [threads[2].opening.text]
    assert "Posts.xml 2 bad lines" in said(status)


def test_cut_off_and_wrong_files_are_named(tmp_path):
    folder = write_dump(tmp_path / "dump", generate())
    archive = packed(tmp_path / "site.7z", folder)
    whole = archive.read_bytes()
    archive.write_bytes(whole[:-50])
    assert "site.7z: cut off or damaged" in harvested(tmp_path, dump(archive))[0].error
    archive.write_bytes(whole[:500] + b"?" * 9 + whole[509:])
    assert "Posts.xml cut off or damaged" in said(harvested(tmp_path, dump(archive))[0])
    archive.write_text("<html>Please log in</html>")
    assert "site.7z: line 1" in harvested(tmp_path, dump(archive))[0].error
    lines = (folder / "Posts.xml").read_bytes().splitlines(keepends=True)
    (folder / "Posts.xml").write_bytes(b"".join(lines[:-25]))
    status, posts = harvested(tmp_path, dump(folder))
    assert posts
    assert f"Posts.xml cut off at line {len(lines) - 24}" in said(status)
    assert "belong to posts not in the dump" in said(status)


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("chess.stackexchange.com", "chess"),
        ("meta.stackexchange.com", "meta"),
        ("ru.stackoverflow.com", "ru.stackoverflow"),
        ("mathoverflow.net", "mathoverflow.net"),
    ],
)
def test_site_names(host, site):
    assert (site_in(f"{host}-Posts.7z"), url_of(site)) == (site, f"https://{host}")
    assert load_job([f"stackexchange:{host}"], all_dates=True).sources[0].site == site


def test_a_renamed_site_has_todays_address_under_either_name():
    assert url_of("beer") == url_of("alcohol") == "https://alcohol.stackexchange.com"
    assert url_of("writers.meta") == "https://writing.meta.stackexchange.com"


def test_a_plan_sees_and_obeys_a_request_for_a_pause(tmp_path, monkeypatch):
    monkeypatch.setattr(api_client, "_BACK_OFF_MARGIN", 0)
    api = StackExchange(generate())
    api.faults = [None, {"items": [], "total": 7, "backoff": 1}]
    with serve(api) as server:
        assert estimated(tmp_path, live(server)).threads == 7
    _, paused, following, *_ = server.asked
    assert paused.query["filter"] != "total"
    assert following.at - paused.at >= 1


@pytest.mark.parametrize("status", [400, 503])
def test_a_failed_request_is_not_repeated_within_the_minute(status):
    outage = Answer(json.dumps({"error_id": 503, "error_message": "unavailable"}), status)
    with serve(lambda _: outage) as server:
        settings = StackExchangeSettings(name="it", allow_private="127.0.0.1", **live(server))
        with pytest.raises(Unavailable) as fault:
            api_client.SiteClient(Client(settings), settings).call_site("questions")
    assert (len(server.asked), fault.value.wait > 60) == (1, True)
