import pytest

from slicecore.errors import UsageError
from slicecore.typed_dates import span_of
from slicecore.window import iso
from tests.support import cli
from threadslice.config.job import load_job, source_of

WINDOW = "window: {from: 2012-02-01, to: 2012-05-31}\n"
SOURCE = "sources:\n  - {name: b, type: forum, url: 'http://127.0.0.1:9/'%s}\n"


@pytest.mark.parametrize(
    ("typed", "start", "end"),
    [
        ("2012-05-31", "2012-05-31T00", "2012-06-01T00"),
        ("2012-05", "2012-05-01T00", "2012-06-01T00"),
        ("May 2012", "2012-05-01T00", "2012-06-01T00"),
        ("2012", "2012-01-01T00", "2013-01-01T00"),
        ("2012/2/3", "2012-02-03T00", "2012-02-04T00"),
        ("31.05.2012", "2012-05-31T00", "2012-06-01T00"),
        ("3 February 2012", "2012-02-03T00", "2012-02-04T00"),
        ("2012-05-31T00:00:00+02:00", "2012-05-30T22", "2012-05-30T22"),
    ],
)
def test_typed_dates(typed, start, end):
    assert [iso(edge)[:13] for edge in span_of(typed)] == [start, end]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (WINDOW + SOURCE % ", timezon: UTC", "source b: timezon: .*did you mean timezone"),
        (WINDOW + SOURCE % ", timezone: Mars/Base", "timezone: unknown time zone"),
        (WINDOW + SOURCE % ", files: gone.warc", "files: no file matches"),
        (WINDOW + SOURCE % ", contact: '${NOT_SET}'", "NOT_SET is not set"),
        (WINDOW + SOURCE.replace("forum", "blog") % "", "type: unknown type 'blog'"),
        (WINDOW + "select: all\n" + SOURCE % "", "select: it should be 'started'"),
        (WINDOW + WINDOW + SOURCE % "", "line 2: the key window is given twice"),
        (WINDOW + "\tdelay: 1", "line 2"),
        (WINDOW, "sources: list at least one"),
        ("window: {from: 2013, to: 2012}\n" + SOURCE % "", "window: it is reversed"),
        ("window: {from: 02/03/2012, to: 2013}\n" + SOURCE % "", "window.from: .*ambiguous"),
        (SOURCE % "", "window: give both"),
        ("a: " + "[" * 5000, "nested|line 1"),
    ],
)
def test_a_wrong_config_names_the_file_the_key_and_the_fix(tmp_path, text, words):
    config = tmp_path / "study.yaml"
    config.write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=f"study.yaml.*({words})"):
        load_job([], config)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it(tmp_path, encoding):
    text = (WINDOW + "Select: Active\ndelay: 3\n" + SOURCE % ", Timezone: europe/berlin").replace(
        "\n", "\r\n"
    )
    config = tmp_path / "config.yaml"
    config.write_bytes(text.encode(encoding))
    job = load_job([], config, end="2012-06")
    assert (job.selection.mode, iso(job.selection.window.end)) == ("active", "2012-07-01T00:00:00Z")
    assert (job.sources[0].timezone, job.sources[0].delay) == ("Europe/Berlin", 3)
    assert job.db == str(tmp_path / "snapshot.db")


def test_wrong_usage_exits_2_and_creates_nothing(tmp_path):
    run = cli(
        "harvest", "http://127.0.0.1:9/", "--from", "02/03/2012", "--to", "2013", cwd=tmp_path
    )
    assert (run.returncode, list(tmp_path.iterdir())) == (2, [])
    assert run.stderr.startswith("Error: --from: '02/03/2012' is ambiguous")


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ("https://old.reddit.com/r/Science/", {"type": "reddit", "subreddits": ["science"]}),
        ("beer.stackexchange.com/questions", {"type": "stackexchange"}),
        ("https://boards.4chan.org/sci/catalog", {"type": "4chan", "board": "sci"}),
        ("https://notreddit.com/r/science/", {"type": "forum"}),
    ],
)
def test_a_pasted_address_finds_its_adapter(typed, keys):
    assert keys.items() <= source_of(typed).items()


@pytest.mark.parametrize(
    "typed", ["https://www.reddit.com/r/science/comments/a/", "https://groups.yahoo.com/neo/x"]
)
def test_a_page_of_such_a_site_is_not_walked_as_a_board(typed):
    with pytest.raises(UsageError, match="is not read as a board"):
        source_of(typed)
