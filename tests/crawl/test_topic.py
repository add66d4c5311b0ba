from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import threadslice
from seeds_mining import extras
from seeds_mining.crawl.examples import read_examples
from seeds_mining.crawl.frontier import PAGES, CrawlLink, Frontier
from slicecore.state import State
from tests.support import cli, exported, write_config
from tests.support.board import SimBoard, generate
from tests.support.server import Answer, serve

pytestmark = pytest.mark.slow

BREAD = "Knead the dough with flour, yeast and water, and bake the loaf in a hot oven until brown."
MOTOR = "Change the oil and the filter, then check the engine, the brakes and the tyres of the car."
TEXTS = f"relevant: {BREAD}\nirrelevant: {MOTOR}\nkeywords: baking\n"
SITE = {
    "/": f'<p>{MOTOR} <a href="/one">here</a></p><hr>x<p>{BREAD} <a href="/two">here</a></p>',
    "/two": f'<title>Loaf</title><p>{BREAD}</p><a href="/tyres">tyres</a>',
    "/one": f'<p>{MOTOR}</p><a href="/brakes">a</a> <a href="/baking/rye">b</a>',
    "/baking/rye": f"<p>Rye. {BREAD}</p>",
    "/tyres": f"<p>Tyres. {MOTOR}</p>",
    "/brakes": f"<p>Brakes. {MOTOR}</p>",
}


@pytest.fixture
def examples(tmp_path):
    (path := tmp_path / "examples.txt").write_text(TEXTS)
    return path


def crawl(db, examples, respond=lambda asked: SITE.get(asked.path) or Answer("", 404), **flags):
    with serve(respond) as server:
        flags = {"goal": "topic", "budget": 500, "delay": 0} | flags
        crawled = threadslice.crawl(server.url, db=db, examples=examples, **flags)
    finds = {find["url"].removeprefix(server.url) for find in crawled.finds()}
    return [asked.path for asked in server.asked[1:]], finds


@pytest.mark.parametrize("strategy", ["breadth", "best", "learned", "topic-pagerank"])
def test_every_strategy_keeps_the_relevant_pages(db, examples, strategy):
    asked, finds = crawl(db, examples, strategy=strategy)
    assert set(asked) == set(SITE)
    assert finds - {""} == {"two", "baking/rye"}


def test_after_three_irrelevant_pages_a_link_needs_a_key_word(db, examples):
    def respond(asked):
        name = asked.path[1:]
        if name == "baking":
            return f"<p>{BREAD}"
        keyword = '<a href="/baking">on</a>' if name == "abc" else ""
        return f'<p>{MOTOR} <a href="/{"abcdef"[: len(name) + 1]}">to x{name}</a> {keyword}'

    assert crawl(db, examples, respond) == (["/", "/a", "/ab", "/abc", "/baking"], {"baking"})


@pytest.mark.parametrize(("blocks", "first"), [("density", "/two"), ("none", "/one")])
def test_a_link_is_scored_by_its_own_block(db, examples, blocks, first):
    assert crawl(db, examples, blocks=blocks)[0][1] == first


def test_words_of_relevant_pages_guide_later_links(db, examples):
    site = {
        "/": f'<p>{BREAD} A brioche, brioche. <a href="/list">more</a>',
        "/list": '<a href="/one">gasket</a> <a href="/two">brioche</a>',
    }
    asked, _ = crawl(db, examples, lambda asked: site.get(asked.path, "<p>Empty"), blocks="none")
    assert asked == ["/", "/list", "/two", "/one"]


def test_a_link_moves_down_when_irrelevant_pages_have_it_too(db, examples):
    site = {
        "/": f'<p>{BREAD} <a href="/cars">baking</a> <a href="/hub">1</a> <a href="/own">2</a>',
        "/cars": f'<p>{MOTOR} <a href="/hub">1</a>',
    }
    asked, _ = crawl(db, examples, lambda asked: site.get(asked.path, "<p>Empty"), blocks="none")
    assert asked == ["/", "/cars", "/own", "/hub"]


def test_a_kind_of_address_that_brings_nothing_is_put_last(db, examples):
    names = ["".join(letters) for letters in product("bcdfg", repeat=2)]
    links = (f'<a href="/images/{x}">dough</a> <a href="/wiki/{x}">dough</a>' for x in names)
    start = f"<p>{BREAD} {' '.join(links)}"

    def respond(asked):
        if "images" in asked.path:
            return Answer("", 404)
        return start if asked.path == "/" else f"<p>{BREAD} {asked.path}"

    asked, _ = crawl(db, examples, respond, budget=30)
    assert sum("images" in path for path in asked) <= 6


def test_the_rate_is_called_an_estimate_and_leaves_out_doubtful_pages(db, examples):
    site = {"/": f'<p>{BREAD} <a href="/two">on</a>', "/two": f"<title>Baking</title>{MOTOR}"}
    with serve(lambda asked: site.get(asked.path) or Answer("", 404)) as server:
        flags = ["--goal=topic", "--budget=9", "--delay=0", "--no-blocks", "--examples", examples]
        run = cli("crawl", server.url, *flags, "--db", db)
    assert run.stdout.split() == [server.url, f"{server.url}two"]
    assert "2 kept pages in 3 requests: an estimated harvest rate of 33.3%" in run.stderr


def test_a_relevant_trap_ends(db, examples):
    def respond(asked):
        day = int(asked.query.get("day", 0))
        return f'<p>{BREAD} {day}</p><a href="/?day={day + 1}">next</a>'

    asked, finds = crawl(db, examples, respond)
    assert len(asked) < 30
    assert len(finds) == 1


def test_a_failing_page_of_the_users_own_site_is_a_gap(db, examples):
    with serve(lambda asked: Answer("", 500) if asked.path == "/two" else SITE["/"]) as server:
        flags = {"goal": "topic", "budget": 50, "delay": 0, "examples": examples}
        crawled = threadslice.crawl(server.url, db=db, **flags)
    assert crawled.status.sources[0].gaps_by_reason == {"unavailable": 1}


def test_a_window_is_said_to_have_no_effect(db, examples, caplog):
    crawl(db, examples, start="2012-01", end="2012-02", budget=2)
    assert "select only threads" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy examples\r\n\r\nRelevant: rye\r\nIRRELEVANT: oil\r\nKey words: Bake, sour dough",
        'label;text\n"relevant";"rye"\n;\nnot relevant;oil\nkeywords;bake;sour dough',
        'text,label\nrye,relevant\n"oil",irrelevant\n"bake, sour dough",keywords',
        "[relevant]\nrye\n\n# Irrelevant\noil\nkeywords:\n- bake\n- sour dough\n",
    ],
)
def test_examples_as_people_write_them(examples, text):
    examples.write_bytes(text.encode())
    read = read_examples(examples)
    assert [text.strip('"') for text in read.relevant + read.irrelevant] == ["rye", "oil"]
    assert read.keywords == ["bake", "sour dough"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no relevant and no irrelevant example"),
        ("relevant: rye", "no irrelevant example"),
        ("relevant: rye\nirrelevent: oil", "line 2"),
        ("PK\0\0", "not text"),
    ],
)
def test_bad_examples_say_what_is_needed(db, examples, text, message):
    examples.write_text(text)
    with pytest.raises(threadslice.UsageError, match=message):
        crawl(db, examples)
    assert not db.exists()


def test_a_missing_extra_says_how_to_install_it(db, examples, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    with pytest.raises(threadslice.UsageError, match=r'pip install "\.\[learn\]"'):
        crawl(db, examples, blocks="visual")


@pytest.mark.parametrize("run_by", ["sqlite", "postgresql", "workers"])
def test_the_topic_filter_can_be_changed_without_a_request(examples, tmp_path, request, run_by):
    db = tmp_path / "s.db" if run_by == "sqlite" else request.getfixturevalue("postgres_url")
    board = SimBoard(generate(6, replies=[1]))
    ids = {str(thread.id) for thread in board.threads}
    wanted = set(sorted(ids)[:2])

    def respond(asked):
        reply, text = (
            board(asked),
            BREAD
            if any(asked.query.get("t") == i or f"?{i}-" in asked.path for i in wanted)
            else MOTOR,
        )
        reply.body = reply.body.replace("</blockquote>", f" {text}</blockquote>")
        return reply

    def harvest(**keys):
        source = {"name": "board", "url": server.url, **keys}
        config = write_config(tmp_path, source, all_dates=True)
        if run_by == "workers":
            threadslice.submit(config=config, db=db)
            threadslice.worker(db, until_idle=True)
        else:
            threadslice.harvest(config=config, db=db)
        return {post["thread_id"] for post in exported(db)}

    with serve(respond) as server:
        assert harvest(topic="examples.txt") == wanted
        server.asked.clear()
        assert harvest() == ids
        assert not server.asked


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.floats(0, 1e9).map(abs))))
def test_the_frontier_holds_each_page_once_at_its_best_score(links):
    frontier, best = Frontier(State()), {}
    for key, score in links:
        frontier.add([CrawlLink(key, key, score=score)])
        best[key] = max(best.get(key, 0), score)
    waiting = list(frontier.waiting(PAGES))
    assert {link.key: link.score for link in waiting} == best
    assert [link.score for link in waiting] == sorted(best.values(), reverse=True)


@pytest.mark.parametrize(
    "text",
    [
        "label,text,source\nrelevant,rye,book\nirrelevant,oil,manual\n",
        "My list\nid;Text;Class;year\n1;rye;Relevant;2012\n2;oil;not relevant;2013\n",
    ],
)
def test_further_columns_are_no_part_of_the_examples(examples, text):
    examples.write_text(text)
    read = read_examples(examples)
    assert (read.relevant, read.irrelevant) == (["rye"], ["oil"])


def test_further_columns_without_a_header_are_refused(examples):
    examples.write_text("rye,relevant,book\noil,irrelevant,manual\n")
    with pytest.raises(threadslice.UsageError, match="columns besides label and text"):
        read_examples(examples)
