import json
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import threadslice
from slicecore.records import Post, Thread
from tests.support import cli
from tests.support.snapshots import add_source, day, mixed
from threadslice.exports.sampling import Draw, SampleRequest, Unit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The source")]


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Forums of 30, 8 and 2 threads. Each thread has a post in March and one in April."""
    records = []
    for n, forum in enumerate("a" * 30 + "b" * 8 + "c" * 2):
        records += [
            Thread(str(n), day(0), "Title", forum),
            Post(f"{n}a", str(n), day(0), "first", author="Annabel", opening=True),
            Post(f"{n}b", str(n), day(40), "second", author="Bo"),
        ]
    return add_source(tmp_path_factory.mktemp("samples") / "board.db", "board", records)


def ids(db, **filters):
    with threadslice.open_snapshot(db) as snapshot:
        return [post.id for post in snapshot.posts(source="board", **filters)]


def test_the_unit_says_what_a_filter_takes(any_db):
    db, whole = mixed(any_db), ["10", "11", "12"]
    assert ids(db, match="leeks") == ids(db, match="leeks", unit="thread") == whole
    assert ids(db, match="leeks", unit="post") == ["10"]
    assert ids(db, author="ZOË") == ids(db, author="Zoë", unit="post") == ["11"]
    assert ids(db, author="Zoë", unit="thread") == whole
    assert ids(db, author="Ann", match="leeks") == ["10", "12"]
    assert ids(db, author="Ann", keep_deleted=False) == ["10"]
    assert ids(db, start="2012-06") == ids(db, start="2012-06", unit="post") == ["12"]
    assert ids(db, start="2012-06", unit="thread") == whole
    assert len(ids(db, sample=2, unit="post", stratify="month")) == 2


def test_posts_are_picked_from_a_thread_too_long_to_hold(db):
    posts = [Post(str(n), "1", day(0), f"word{n % 1000}", opening=not n) for n in range(2100)]
    add_source(db, "board", [Thread("1", day(0)), *posts])
    assert sorted(ids(db, match="word7", unit="post")) == ["1007", "2007", "7"]


def test_a_sample_of_posts_has_its_size_and_holds_a_smaller_one(board):
    few, more = ids(board, sample="10%", unit="post"), ids(board, sample=20, unit="post")
    assert (len(few), len(more)) == (8, 20)
    assert set(few) < set(more) != set(ids(board, sample=20, unit="post", seed=1))


@pytest.mark.parametrize(("evenly", "sizes"), [(False, [15, 4, 1]), (True, [10, 8, 2])])
def test_strata_are_drawn_in_proportion_or_evenly(board, evenly, sizes):
    frame = threadslice.dataframe(board, sample=20, stratify="forum", evenly=evenly)
    assert list(frame.groupby("forum").thread_id.nunique()) == sizes


def test_the_manifest_records_the_design_and_a_dataframe_has_the_same_rows(board, tmp_path):
    flags = "--unit post --author bo --author Annabel --sample 10 --stratify month --evenly"
    assert cli("export", "--db", board, *flags.split(), "--out", f"{tmp_path}/s/").returncode == 0
    manifest = json.loads((tmp_path / "s/manifest.json").read_text())
    design = {"author": ["Annabel", "Bo"], "unit": "post", "sample": 10, "stratify": ["month"]}
    assert manifest["filters"] == design | {"seed": 0, "allocation": "even"}
    months = ("2012-03", "2012-04")
    assert manifest["strata"] == [{"month": m, "population": 40, "drawn": 5} for m in months]
    rows = list(map(json.loads, (tmp_path / "s/posts.jsonl").read_text().splitlines()))
    frame = threadslice.dataframe(board, **design, evenly=True)
    assert json.loads(frame.to_json(orient="records", date_format="iso", date_unit="s")) == rows


def test_a_pseudonymised_manifest_names_no_author(board, tmp_path):
    flags = {"author": "Annabel", "sample": 3, "stratify": "forum", "key_file": tmp_path / "key"}
    threadslice.export(board, out=f"{tmp_path}/s/", pseudonymise=True, **flags)
    manifest = (tmp_path / "s/manifest.json").read_text()
    first = json.loads((tmp_path / "s/posts.jsonl").read_text().splitlines()[0])
    assert "annabel" not in manifest.lower()
    assert json.loads(manifest)["filters"]["author"] == [first["author"]]


def test_an_empty_dataframe_has_its_columns_and_a_warning(board):
    with pytest.warns(UserWarning, match="the filters leave none"):
        frame = threadslice.dataframe(board, match="absent")
    assert list(frame) == list(threadslice.dataframe(board, sample=1))


def test_only_a_dataframe_needs_pandas(board, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert threadslice.trend(board).rows()
    with pytest.raises(threadslice.UsageError, match="pip install"):
        threadslice.dataframe(board)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"unit": "word"}, "post or thread"),
        ({"stratify": "forum"}, "add --sample"),
        ({"sample": 5, "stratify": "colour"}, "source, forum, month"),
        ({"sample": 5, "evenly": True}, "add --stratify"),
        ({"author": "Nobody"}, "--author"),
    ],
)
def test_a_mistake_gets_a_plain_message(board, flags, message):
    with pytest.raises(threadslice.UsageError, match=message):
        ids(board, **flags)


@given(st.lists(st.integers(1, 20), min_size=1, max_size=6), st.integers(1, 90), st.booleans())
def test_a_stratified_sample_has_its_size_and_its_shares(sizes, wanted, evenly):
    units = [Unit(f"{s}", f"{n}", None, None) for s, size in enumerate(sizes) for n in range(size)]
    draw = Draw(SampleRequest(wanted, 0, ("source",), evenly), lambda: units, is_exact=True)
    drawn = Counter(unit.source for unit in units if draw.takes(unit))
    assert drawn.total() == min(wanted, len(units))
    for source, size in enumerate(sizes):
        count = drawn[str(source)]
        if evenly:
            assert count == size or count >= max(drawn.values()) - 1
        else:
            assert abs(count - drawn.total() * size / len(units)) < 1
