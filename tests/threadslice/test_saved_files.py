"""Files as editors and spreadsheets save them give the clean file's result, or name the cause."""

import shutil
import tarfile
from pathlib import Path

import pytest

import threadslice
from seeds_mining.crawl.backlinks import Backlinks, in_list
from seeds_mining.crawl.examples import read_examples
from seeds_mining.lists import read_list
from slicecore.archives.files import captures
from slicecore.http.cookies import read_cookies
from slicecore.state import State
from tests.support import exported, gaps_in, write_config
from threadslice.config.file import read_config

EXAMPLES = Path(__file__).parents[2] / "examples"
IDS = ["clueweb12-0000wb-00-00000", "clueweb12-0000wb-00-00001"]
URLS = ["http://a.example/x", "http://b.example/?t=1"]
WITH_COMMAS = ["http://a.example/topic,5.0.html", "http://a.example/topic,6.0.html"]
MESSAGE = (
    "From ann@a.example Fri Feb  3 10:00:00 2012\nFrom: Ann <ann@a.example>\nNewsgroups: rec.pets\n"
    "Date: Fri, 3 Feb 2012 10:00:00 +0000\nMessage-ID: <{0}@a.example>\nSubject: Cats\n\n"
    "Words{0}\n\n-- \nSent by a cat\n\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    ("header", "line", "urls"),
    [
        ("id,url,note\n", "{},{},seen\n", URLS),
        ("id;url;note\n", "{};{};a, b\n", URLS),
        ("", "{},{},\n", URLS),
        ("", "{} {} seen\n", URLS),
        ("", "{}\t{}\tseen\n", WITH_COMMAS),
        ("", "{}, {}, seen\n", URLS),
        ("", '{},"{}",seen\n', WITH_COMMAS),
        ("", '"{}";"{}";"seen"\n', URLS),
        ("id,url\n", "{}, {}\n", WITH_COMMAS),
        ("", "{}, {}\n", [WITH_COMMAS[0], URLS[0]]),
    ],
)
def test_an_id_maps_further_columns_are_left_out(saved, header, line, urls):
    path = saved(header + "".join(map(line.format, IDS, urls)))

    def sift(keys):
        return ["seen" not in key for key in keys]

    found = [(each.id, each.url) for each in captures(path, sift=sift)]
    assert found == list(zip(IDS, urls, strict=True))


def test_an_id_map_whose_commas_may_begin_a_column_asks_for_a_header(saved):
    with pytest.raises(threadslice.UsageError, match="further column"):
        list(captures(saved("".join(map("{},{},seen\n".format, IDS, URLS)))))


def test_cdxj_lines_may_end_in_spaces(saved):
    path = saved(f'example,a)/x 20120203100000 {{"url": "{URLS[0]}"}} \n')
    assert [each.url for each in captures(path)] == URLS[:1]


@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize("title", ["", "Links, 2012\n"])
def test_a_title_or_cell_that_looks_like_a_header_is_none(saved, separator, title):
    rows = [("Title", "Source URL", "Target URL"), ("Links, more", *URLS), ("Cats", *URLS)]
    path = saved(title + "\n".join(map(separator.join, rows)))
    assert [(link.url, link.target) for link in in_list(path)] == [tuple(URLS)] * 2
    assert [line.urls for line in read_list(path)] == [URLS[:1]] * 2


@pytest.mark.parametrize(
    ("old", "new"),
    [(" ", "\xa0"), ("Fri Feb", "Fri\xa0Feb"), ("-- \n", "--  \n"), ("\n", "  \n")],
)
def test_an_mbox_with_other_spaces_keeps_its_messages_apart(saved, tmp_path, db, old, new):
    path = saved((MESSAGE.format(1) + MESSAGE.format(2)).replace(old, new))
    config = write_config(tmp_path, {"name": "news", "type": "usenet", "files": [str(path)]})
    [source] = threadslice.harvest(config=config, db=db, all_dates=True).sources
    posts = [(post["author"], post["text"]) for post in exported(db)]
    assert (posts, source.state) == ([("Ann", "Words1"), ("Ann", "Words2")], "complete")


def test_a_config_may_be_indented_with_no_break_spaces(saved):
    path = saved("sources:\n  - name: a\n    delay: 5\n".replace(" ", "\xa0"))
    assert read_config(path) == {"sources": [{"name": "a", "delay": "5"}]}


@pytest.mark.parametrize("space", ["", "\xa0"])
def test_a_key_that_runs_into_its_value_is_refused(saved, space):
    with pytest.raises(threadslice.UsageError, match="line 1: a colon needs"):
        read_config(saved(f"sources: [{{name: a, timezone:{space}Europe/Berlin}}]"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("row", ["{}\t{}\r\n", "{},{}\n", '"{}";"{}"\n', " {} {} \n\n"])
@pytest.mark.parametrize("above", ["", "Host graph, 2012\n\nid,name\n"])
def test_a_host_graph_may_be_saved_again(tmp_path, above, row, encoding):
    files = {"v": [(0, "test.hub"), (1, "Test.One")], "e": [(0, 1)]}
    for name, rows in files.items():
        text = above + "".join(row.format(*each) for each in rows)
        (tmp_path / name).write_bytes(text.encode(encoding))
    graph = Backlinks.of_files(tmp_path.iterdir())
    state = State()
    assert list(graph.in_graph(["one.test"], state)) == [
        ("http://hub.test/", "", "http://one.test/")
    ]
    assert list(graph.gaps(state)) == []


def test_a_numbered_list_of_sites_is_not_taken_for_a_host_graph(saved):
    [read] = Backlinks.of_files([saved("rank,domain\n1,hub.test\n")]).readers.values()
    assert [link.url.rstrip("/") for link in read()] == ["http://hub.test"]
    with pytest.raises(threadslice.UsageError, match="name their column"):
        Backlinks.of_files([saved("1,hub.test\n")])


def test_a_link_to_a_folder_is_never_passed_over_in_silence(tmp_path, db):
    for key in ("here", "away"):
        (tmp_path / key).mkdir()
        (tmp_path / key / "a.mbox").write_text(MESSAGE.format(key))
    (tmp_path / "here/again").symlink_to(tmp_path / "here")
    (tmp_path / "here/more").symlink_to(tmp_path / "away")
    source = {"name": "s", "type": "usenet", "files": ["here"]}
    with pytest.raises(threadslice.UsageError, match="more is a link to a folder"):
        threadslice.harvest(config=write_config(tmp_path, source), db=db, all_dates=True)
    config = write_config(tmp_path, source | {"files": ["here", "away"]})
    threadslice.harvest(config=config, db=db, all_dates=True)
    assert len(exported(db)) == 2


@pytest.mark.parametrize(
    ("kind", "sample", "moved_to", "posts"),
    [
        ("usenet", "allotments.mbox", ".lists.garden/cur/1", 8),
        ("usenet", "allotments.mbox", ".garden", 8),
        ("forum", "board.warc", ".old/board.warc", 67),
        ("reddit", "reddit", ".old", 40),
    ],
)
def test_hidden_files_are_read_but_litter_is_not(tmp_path, db, kind, sample, moved_to, posts):
    for name in (".git/config", ".DS_Store", "._a.mbox", ".a.swp", moved_to):
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("litter")
    path.unlink()
    (shutil.copytree if kind == "reddit" else shutil.copy)(EXAMPLES / sample, path)
    [source] = threadslice.harvest(str(tmp_path / "in"), db=db, all_dates=True).sources
    assert (source.posts, source.state) == (posts, "complete")


def test_a_reddit_dump_is_read_whatever_its_name(tmp_path, db):
    folder = shutil.copytree(EXAMPLES / "reddit", tmp_path / "in")
    (folder / "example_plots_comments.ndjson").rename(folder / "part2.txt")
    (folder / "README").write_text("Two dumps.")
    [source] = threadslice.harvest(str(folder), db=db, all_dates=True).sources
    assert (source.posts, source.state) == (40, "complete")


@pytest.mark.parametrize("kind", ["reddit", "stackexchange"])
def test_a_tar_among_dumps_is_a_gap(tmp_path, db, kind):
    folder = shutil.copytree(EXAMPLES / kind, tmp_path / "in")
    with tarfile.open(folder / "more.tgz", "w:gz") as tar:
        tar.add(EXAMPLES / kind, "more")
    threadslice.harvest(str(folder), db=db, all_dates=True)
    assert [gap["url"] for gap in gaps_in(db)] == [str(folder / "more.tgz")]


@pytest.mark.parametrize("pattern", ["", "*.warc"])
@pytest.mark.parametrize("command", ["harvest", "link", "corpus"])
def test_a_link_to_nothing_is_refused(tmp_path, db, command, pattern):
    (folder := tmp_path / "in").mkdir()
    shutil.copy(EXAMPLES / "board.warc", folder)
    threadslice.harvest(str(folder), db=db, all_dates=True)
    (folder / "more.warc").symlink_to(tmp_path / "gone")
    files = str(folder / pattern)
    source = {"name": "s", "url": "https://allotment.example/", "files": [files]}
    config = write_config(tmp_path, source)
    calls = {
        "harvest": lambda: threadslice.harvest(config=config, db=db, all_dates=True),
        "link": lambda: threadslice.link(files, db=db),
        "corpus": lambda: threadslice.seeds.corpus(files, db=db),
    }
    with pytest.raises(threadslice.UsageError, match=r"more\.warc is a link to nothing"):
        calls[command]()


@pytest.mark.parametrize("line", ["b.example\t/\tFALSE\t0\tsid\tx", ".b.example TRU / FALSE 0 s x"])
def test_a_damaged_cookie_is_refused(saved, line):
    with pytest.raises(threadslice.UsageError, match="line 3 lacks"):
        read_cookies(saved(f"cookies.txt\na.example\tTRUE\t/\tFALSE\t0\tsid\tx\n{line}\n"))


@pytest.mark.parametrize(
    "text",
    [
        "My boards\na.example\nb..example\n",
        "My boards\na.example\nhttp:/b.example/\n",
        "name,url,note\na,a.example,\nb,big,http://b.example/,\n",
    ],
)
def test_a_mistyped_site_is_kept_for_a_gap(saved, text):
    assert [(line.number, bool(line.urls)) for line in read_list(saved(text))] == [
        (2, True),
        (3, False),
    ]


def test_examples_above_the_first_label_are_named(saved, caplog):
    examples = read_examples(saved("good: Knead it.\nrelevant: Bake it.\nirrelevant: Drive it."))
    assert examples.relevant == ["bake it."]
    assert "left out: 1, from 'good: knead it.' on" in caplog.text
