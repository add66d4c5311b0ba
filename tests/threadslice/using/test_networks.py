import networkx
import pytest

import threadslice
from slicecore.body import body_of_html
from slicecore.records import Post, Thread
from storage.database import Database
from storage.write.word_index import index_threads
from tests.support.snapshots import MARKUP, add_source, day

pytestmark = pytest.mark.slow
ODD_NAME = f"Di \x1b {MARKUP}"


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    said = [
        ("Ann", "When do the leeks go in?"),
        ("Bo", "They go in after the last frost has passed."),
        ("Bo Peep", "<blockquote>They go in after the last frost has passed.</blockquote>Agreed"),
        ("Ann", "Thanks @bo peep, and @Bo."),
        (ODD_NAME, "Write to me@Bo or to @Bobby"),
        ("Bo", "<blockquote><cite>Ann wrote:</cite>Something else</blockquote>@Ann No"),
        ("Bo Peep", "<blockquote>A line from a newspaper, says @Bo</blockquote>Hm"),
    ]
    posts = [
        Post(str(n), "1", day(n), author=author, body=body_of_html(html), opening=not n)
        for n, (author, html) in enumerate(said)
    ]
    posts.append(Post("7", "1", day(7), "@Ann look", author="Bo", parent_id="2"))
    db = tmp_path_factory.mktemp("networks") / "board.db"
    add_source(db, "board", [Thread("1", day(0), "Leeks"), *posts])
    with Database(db, write=True) as database:
        index_threads(database)
    return db


def edges(db, **filters):
    frame = threadslice.dataframe(db, table="reply-edges", **filters).fillna({"parent_id": ""})
    return sorted(map(tuple, frame[["post_id", "to_author", "basis", "parent_id"]].values))


def test_a_flat_boards_replies_follow_quotations_and_mentions(board):
    assert edges(board) == [
        ("1", "Ann", "opening", "0"),
        ("2", "Bo", "quote", "1"),
        ("3", "Bo", "mention", ""),
        ("3", "Bo Peep", "mention", ""),
        ("4", "Ann", "opening", "0"),
        ("5", "Ann", "quote", ""),
        ("6", "Ann", "opening", "0"),
        ("7", "Bo Peep", "parent", "2"),
    ]


def test_a_chosen_post_keeps_its_edge_to_one_that_was_not_chosen(board):
    assert edges(board, match="agreed", unit="post") == [("2", "Bo", "quote", "1")]


def test_networkx_loads_the_graph_with_weights_and_attributes(board, tmp_path):
    threadslice.export(board, out=tmp_path / "replies.graphml")
    graph = networkx.read_graphml(tmp_path / "replies.graphml")
    assert graph.is_directed()
    assert graph.size("weight") == len(edges(board))
    weights = {"weight": 2, "parent": 0, "quote": 1, "mention": 0, "opening": 1}
    assert graph.edges["board:name:Bo", "board:name:Ann"] == weights
    assert graph.nodes["board:name:Ann"] == {
        "label": "Ann",
        "site": "board",
        "posts": 2,
        "threads": 1,
        "threads_started": 1,
        "first_post": "2012-03-01T09:30:00Z",
        "last_post": "2012-03-04T09:30:00Z",
    }
    assert ODD_NAME.replace("\x1b", "\\u001b") in dict(graph.nodes("label")).values()


def test_pseudonyms_leave_the_networks_shape(board, tmp_path):
    plain, masked = tmp_path / "plain.graphml", tmp_path / "masked.graphml"
    threadslice.export(board, out=plain)
    threadslice.export(board, out=masked, pseudonymise=True, key_file=tmp_path / "key")
    graphs = map(networkx.read_graphml, (plain, masked))
    assert networkx.is_isomorphic(*graphs, edge_match=dict.__eq__)
    assert "Peep" not in masked.read_text()
