"""WordPress, Blogger, Flarum, NodeBB and Hacker News, beyond what every adapter must do."""

from contextlib import ExitStack

import pytest

import threadslice
from harvesters.kit.probes import recognise
from slicecore.http.messages import Response
from tests.support import cli, exported, write_config
from tests.support.blogs import IP, MAIL, PENDING, Blogger, WordPress, stored_bytes, write_wxr
from tests.support.newer_boards import Flarum, NodeBB
from tests.support.one_source import config_of, estimated, harvested, said, texts
from tests.support.plain_threads import (
    DAY,
    END,
    START,
    WINDOW,
    generate,
    numbered,
    thread_at,
    wanted_texts,
)
from tests.support.server import Answer, Asked, serve
from tests.support.small_apis import HackerNews
from threadslice.config.adapters import source_of_target

pytestmark = pytest.mark.slow
SITES = [WordPress, Blogger, Flarum, NodeBB, HackerNews]
CHALLENGE = Answer("<html><title>Just a moment...</title></html>", 403)
WORDPRESS_HEAD = '<link rel="https://api.w.org/" href="/wp-json/" />'


def source_at(server, site):
    """As the bare address gives it, so that the site has to be recognised."""
    if site is HackerNews:
        return {"type": "hackernews", "base_url": server.url}
    return {"type": "forum", "url": server.url}


def discussed(count, replies=1, first=START):
    threads = [thread_at(first + 600 * number) for number in range(count)]
    for thread in threads:
        for second in range(1, replies + 1):
            thread.reply(thread.opening.at + second)
    return numbered(threads)


def add_reply(thread, at):
    thread.reply(at).id = at


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (WORDPRESS_HEAD + '<body class="home blog">', "wordpress"),
        (WORDPRESS_HEAD + '<body class="home page page-id-2">', "wordpress"),
        (WORDPRESS_HEAD + '<body class="single single-post"><a href="/forums/">', "wordpress"),
        ('<meta name="generator" content="WordPress 4.0" /><body>', "wordpress"),
        (WORDPRESS_HEAD + '<body class="home page"><div id="bbpress-forums">', None),
        (WORDPRESS_HEAD + '<body class="home page"><div id="wpforo-wrap">', None),
        (WORDPRESS_HEAD + '<body class="page page-id-9"><div id="unknown-forum">', None),
        (WORDPRESS_HEAD + '<body class="archive post-type-archive">', None),
        (WORDPRESS_HEAD + '<body><a href="./viewforum.php?f=2" class="forumtitle">', None),
        ('<a href="https://blog.test/wp-json/">WordPress</a><img src="/wp-content/a.png">', None),
        ("<code>&lt;meta name='generator' content='WordPress'&gt;</code>", None),
        ('<meta name="description" content="WordPress and Blogger help">', None),
        ("<a href='https://www.blogger.com/feeds/1/posts/default'>our blog</a>", None),
    ],
)
def test_a_forum_is_not_taken_for_a_blog(page, expected):
    site = recognise(Response("https://site.test/", 200, [], page.encode()))
    assert (site and site.type) == expected


def test_the_address_of_hacker_news_is_its_source():
    assert source_of_target("https://news.ycombinator.com/")["type"] == "hackernews"


@pytest.mark.parametrize("site", SITES)
def test_a_plan_counts_the_slice_and_an_update_reads_only_what_changed(tmp_path, db, site):
    threads = discussed(1, replies=450) if site is WordPress else discussed(30)
    with serve(site(threads)) as server:
        source = source_at(server, site)
        plan = estimated(tmp_path, source)
        assert (plan.threads, plan.posts) == (len(threads), len(wanted_texts(threads)))
        config = config_of(tmp_path, source)
        server.asked.clear()
        assert threadslice.harvest(config=config).complete
        first, before = len(server.asked), exported(db)
        assert plan.requests == pytest.approx(first, abs=5)
        assert threadslice.harvest(config=config, update=True).complete
        assert len(server.asked) - first <= 7
        assert exported(db) == before
        add_reply(threads[0], END + 90 * DAY)
        assert threadslice.harvest(config=config, update=True).complete
    assert texts(exported(db)) == wanted_texts(threads)


@pytest.mark.parametrize("site", SITES)
def test_an_empty_window_is_complete(tmp_path, site):
    with serve(site(discussed(2, first=END + 9 * DAY))) as server:
        status, posts = harvested(tmp_path, source_at(server, site))
    assert (status.state, posts) == ("complete", []), said(status)


@pytest.mark.parametrize("site", SITES)
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (CHALLENGE, "bot challenge"),
        (Answer("{}", 401), "login wall"),
        (Answer('{"data": [{"id'), "no JSON"),
        (Answer("{", headers={"Content-Length": 99, "Connection": "close"}), "cut off"),
        (Answer('{"other": 1}'), "page not understood"),
    ],
)
def test_a_fault_is_a_named_gap_that_the_next_run_fills(tmp_path, db, site, fault, cause):
    threads = discussed(3)
    whole, is_broken = site(threads), True

    def respond(asked):
        is_of_replies = str(threads[1].opening.id) in asked.path
        return fault if is_broken and is_of_replies else whole(asked)

    with serve(respond) as server:
        config = config_of(tmp_path, source_at(server, site), retries=0)
        [status] = threadslice.harvest(config=config).sources
        assert status.state != "complete" and cause in said(status), said(status)
        assert threads[0].opening.text in texts(exported(db))
        is_broken = False
        assert threadslice.harvest(config=config).complete
    assert texts(exported(db)) == wanted_texts(threads)


@pytest.mark.parametrize(
    ("site", "second_page", "count"),
    [
        (WordPress, "offset=99", 105),
        (lambda threads: Blogger(threads, 5), "start-index=5", 12),
        (lambda threads: Flarum(threads, 5), "offset%5D=4", 12),
        (lambda threads: NodeBB(threads, 5), "page=2", 12),
    ],
)
def test_threads_deleted_between_two_pages_hide_no_others(tmp_path, site, second_page, count):
    threads = discussed(count, replies=0)
    served, gone = site(threads), [*threads[:2], *threads[-2:]]

    def respond(asked):
        if second_page in asked.path:
            for thread in gone:
                served.threads.pop(thread.opening.id, None)
        try:
            return served(asked)
        except (KeyError, AttributeError):
            return Answer("{}", 404)

    with serve(respond) as server:
        _, posts = harvested(tmp_path, source_at(server, site))
    assert len(served.threads) == count - 4
    assert set(wanted_texts(threads[2:-2])) <= set(texts(posts))


@pytest.mark.parametrize(("site", "second_page"), [(Flarum, "offset%5D=4"), (NodeBB, "page=2")])
def test_a_thread_that_a_reply_lifts_to_the_top_is_not_missed(tmp_path, site, second_page):
    threads = discussed(12)
    served = site(threads, 5)

    def respond(asked):
        if second_page in asked.path and len(threads[0].posts) == 2:
            add_reply(threads[0], END + DAY)
        return served(asked)

    with serve(respond) as server:
        status, posts = harvested(tmp_path, source_at(server, site), select="active")
    assert len(threads[0].posts) == 3
    assert (status.state, texts(posts)) == ("complete", wanted_texts(threads, "active"))


def test_fewer_posts_than_the_site_counts_fail_a_check(tmp_path):
    class Overcounting(Flarum):
        def _discussion(self, thread):
            discussion = super()._discussion(thread)
            discussion["attributes"]["commentCount"] += 1
            return discussion

    with serve(Overcounting(discussed(1), folder="/talk")) as server:
        status, posts = harvested(tmp_path, {"type": "flarum", "url": f"{server.url}talk/"})
    assert status.state != "complete" and len(posts) == 2
    assert "the site counts 3, and gave 2" in said(status)


@pytest.mark.parametrize("order", [None, "newest_to_oldest", "most_posts"])
def test_nodebb_is_exact_in_any_order_with_pins_and_hidden_children(tmp_path, order):
    threads = generate(count=24)
    threads[0].tags = threads[12].tags = ["pinned"]
    for thread in threads[::3]:
        thread.forum = "sheds"
    with serve(NodeBB(threads, 3, order)) as server:
        status, posts = harvested(tmp_path, source_at(server, NodeBB))
    assert (status.state, texts(posts)) == ("complete", wanted_texts(threads))


def test_nodebb_seeks_an_old_window_in_few_requests(tmp_path):
    threads = numbered(discussed(3) + discussed(4000, replies=0, first=END))
    with serve(NodeBB(threads)) as server:
        status, posts = harvested(tmp_path, source_at(server, NodeBB))
    assert (status.state, len(posts)) == ("complete", 6)
    assert sum("/category/2" in asked.path for asked in server.asked) <= 12


@pytest.mark.parametrize("site", [Blogger, NodeBB])
def test_a_removed_post_is_marked_and_its_reply_keeps_its_parent(tmp_path, site):
    thread = thread_at(START)
    thread.reply(START + 2, thread.reply(START + 1, author="removed"))
    with serve(site(numbered([thread]))) as server:
        _, (opening, removed, answer) = harvested(tmp_path, source_at(server, site))
    assert (removed["deleted"], removed["text"]) == (True, "")
    assert (removed["parent_id"], answer["parent_id"]) == (opening["id"], removed["id"])


def test_a_short_blogger_feed_is_a_gap(tmp_path):
    with serve(Blogger(discussed(1), text_field="summary")) as server:
        status, _ = harvested(tmp_path, source_at(server, Blogger))
    assert status.state != "complete" and "only the first lines" in said(status)


def test_a_blogger_feed_that_stops_at_the_jump_break_is_a_gap(tmp_path):
    class Jumping(Blogger):
        def _entry(self, thread, post):
            entry = super()._entry(thread, post)
            entry["content"]["$t"] += f'<a href="{entry["link"][0]["href"]}#more">Read more</a>'
            return entry

    with serve(Jumping(discussed(1, replies=0))) as server:
        status, _ = harvested(tmp_path, source_at(server, Blogger))
    assert status.state != "complete" and "only the first lines" in said(status)


@pytest.mark.parametrize(("is_deleted", "state"), [(False, "gaps"), (True, "complete")])
def test_a_blogger_post_is_checked_against_its_own_count(tmp_path, is_deleted, state):
    counted, emptied = Blogger(discussed(1)), Blogger(discussed(1, replies=0))

    def respond(asked):
        is_recount = "/posts/default/" in asked.path
        return (emptied if "comments" in asked.path or (is_recount and is_deleted) else counted)(
            asked
        )

    with serve(respond) as server:
        status, _ = harvested(tmp_path, source_at(server, Blogger))
    assert status.state == state, said(status)


@pytest.mark.parametrize(("site", "kind"), [(Blogger, "pages"), (WordPress, "recipes")])
def test_a_blog_has_threads_besides_its_posts(tmp_path, db, site, kind):
    threads = discussed(3)
    threads[0].forum = threads[1].forum = kind
    others = [thread_at(START, forum=forum) for forum in ("banners", "orders")]
    served = site([*threads, *numbered(others, 900)] if site is WordPress else threads)
    with serve(served) as server:
        config = config_of(tmp_path, source_at(server, site))
        assert threadslice.harvest(config=config).complete
        assert texts(exported(db)) == wanted_texts(threads)
        [late] = numbered([thread_at(START + DAY, forum=kind)], 30_000_000)
        served.threads[late.opening.id] = late
        assert threadslice.harvest(config=config, update=True).complete
    assert texts(exported(db)) == wanted_texts([*threads, late])


def test_an_exported_attachment_is_as_public_as_its_post(tmp_path):
    public, private, shown, hidden = threads = discussed(4)
    private.tags = ["private"]
    shown.forum, shown.parent, hidden.forum, hidden.parent = "media", public, "media", private
    export = {"type": "wordpress", "files": write_wxr(tmp_path, threads[::-1])}
    _, posts = harvested(tmp_path, export, all_dates=True)
    assert texts(posts) == wanted_texts([public, shown])


def test_a_topic_made_by_a_merge_begins_with_its_first_post(tmp_path):
    older, inside = discussed(1, 4, START - 9 * DAY) + discussed(1, 4, START + DAY)
    older.merged_at, inside.merged_at = START + DAY, END + 9 * DAY
    with serve(NodeBB(numbered([older, inside]), 3)) as server:
        for select in ("started", "active"):
            status, posts = harvested(tmp_path, source_at(server, NodeBB), select=select)
            assert (status.state, texts(posts)) == ("complete", wanted_texts([inside]))


def test_a_category_that_is_a_link_may_have_children(tmp_path):
    class Linking(NodeBB):
        def _category(self, cid):
            link = {"link": "/elsewhere", "children": [{"cid": 2}]} if cid == 1 else {}
            return super()._category(cid) | link

    with serve(Linking(discussed(2))) as server:
        status, posts = harvested(tmp_path, source_at(server, NodeBB))
    assert (status.state, len(posts)) == ("complete", 4)


def test_a_dead_comment_does_not_make_up_for_a_missing_one(tmp_path):
    class Lacking(HackerNews):
        def _item(self, thread, post):
            item = super()._item(thread, post)
            return item | {"children": item["children"][:1]}

    [thread] = discussed(1, replies=2)
    thread.posts[1].author = "dead"
    with serve(Lacking([thread])) as server:
        status, _ = harvested(tmp_path, source_at(server, HackerNews))
    assert "the site counts 1, and gave 0" in said(status)


def test_a_comment_whose_story_is_not_known_is_a_gap(tmp_path):
    class Unresolved(HackerNews):
        def _hit(self, thread, post):
            return super()._hit(thread, post) | {"story_id": None}

    [thread] = discussed(1, replies=0, first=START - DAY)
    add_reply(thread, START + DAY)
    with serve(Unresolved([thread])) as server:
        status, _ = harvested(tmp_path, source_at(server, HackerNews), select="active")
    assert status.state == "gaps" and "which story" in said(status)


def test_polls_and_the_replies_to_a_dead_comment_are_kept(tmp_path):
    poll = thread_at(START, tags=["poll"])
    answer = poll.reply(START + 2, poll.reply(START + 1, author="dead"))
    with serve(HackerNews(numbered([poll]))) as server:
        status, posts = harvested(tmp_path, source_at(server, HackerNews))
    assert (status.state, texts(posts)) == ("complete", [poll.opening.text, answer.text])


@pytest.mark.parametrize("route", ["api", "export"])
def test_wordpress_stores_nothing_private(tmp_path, route):
    public, attachment, protected = threads = [thread_at(START + each) for each in range(3)]
    attachment.forum, protected.tags = "media", ["protected"]
    for thread in threads:
        thread.reply(END - 1)
    wanted = [*public.posts, *attachment.posts]
    public.reply(START + 9, author=PENDING)
    with serve(WordPress(numbered(threads), leaks=True)) as server:
        export = {"type": "wordpress", "files": write_wxr(tmp_path, threads)}
        source = source_at(server, WordPress) if route == "api" else export
        status, posts = harvested(tmp_path, source, select="active")
    assert (status.state, texts(posts)) == ("complete", sorted(post.text for post in wanted))
    stored = stored_bytes(tmp_path)
    assert [secret for secret in (MAIL, IP, PENDING) if secret.encode() in stored] == []


def test_a_page_of_comments_that_fails_halfway_loses_no_thread(tmp_path, db):
    threads = discussed(2, replies=0, first=START - 9 * DAY)
    for thread in threads:
        add_reply(thread, thread.opening.at + 10 * DAY)

    class Flawed(WordPress):
        broken = threads[0]

        def _comment(self, root, thread, post):
            flaw = {"parent": None} if thread is self.broken else {}
            return super()._comment(root, thread, post) | flaw

    with serve(site := Flawed(threads)) as server:
        config = config_of(tmp_path, source_at(server, WordPress), select="active")
        assert not threadslice.harvest(config=config).complete
        site.broken = None
        assert threadslice.harvest(config=config).complete
    assert texts(exported(db)) == wanted_texts(threads, "active")


def test_a_damaged_export_loses_only_the_damaged_item(tmp_path):
    threads = discussed(4)
    path = write_wxr(tmp_path, threads)
    items = path.read_text().split("<item>")
    items[2] = items[2].replace("&amp;", "&", 1)
    path.write_text("<item>".join(items)[:-700])
    status, posts = harvested(tmp_path, {"type": "wordpress", "files": path}, all_dates=True)
    assert texts(posts) == wanted_texts([threads[0], threads[2]])
    assert "2 places" in said(status) and "malformed XML" in said(status)


def test_an_export_keeps_typed_lines_and_owns_up_to_a_missing_zone(tmp_path):
    [thread] = discussed(1)
    path = write_wxr(tmp_path, [thread])
    text = path.read_text().replace("&amp; more", "\nline\n\nparagraph")
    path.write_text(text.replace("2012-02-01 00:00:01", "0000-00-00 00:00:00"))
    _, (post, comment) = harvested(tmp_path, {"type": "wordpress", "files": path}, all_dates=True)
    assert (post["author"], post["zone_error_hours"], comment["zone_error_hours"]) == ("Ada", 0, 14)
    assert comment["text"].splitlines()[1:] == ["line", "paragraph"]


def test_the_exports_of_two_blogs_are_not_mixed(tmp_path):
    files = [write_wxr(tmp_path, discussed(1), f"https://{name}.test") for name in "ab"]
    status, _ = harvested(tmp_path, {"type": "wordpress", "files": files})
    assert "ids collide" in status.error


@pytest.mark.parametrize(("second_page", "state"), [(True, "complete"), (False, "gaps")])
@pytest.mark.parametrize(("site", "path"), [(Flarum, "d"), (NodeBB, "topic")])
def test_saved_pages_are_read_from_their_data(tmp_path, site, path, second_page, state):
    [thread] = discussed(1, replies=4)
    folder = tmp_path / "board.test" / path
    folder.mkdir(parents=True)
    for number in range(1, 2 + second_page):
        address = f"/{path}/{thread.opening.id}?page={number}"
        page = site([thread], 3)(Asked(address, {"Host": "board.test"}))
        (folder / f"{thread.opening.id}-{number}.html").write_text(page)
    source = {"type": site.__name__, "url": "http://board.test/", "files": folder.parent}
    status, posts = harvested(tmp_path, source)
    expected = [post.text for post in thread.posts[: 5 if second_page else 3]]
    assert (status.state, texts(posts)) == (state, expected), said(status)


def test_files_are_refused_where_they_would_be_ignored(tmp_path):
    source = {"type": "blogger", "url": "http://127.0.0.1:9/", "files": write_wxr(tmp_path, [])}
    with pytest.raises(threadslice.UsageError, match="reads no files"):
        harvested(tmp_path, source)


def test_an_export_is_recognised_as_a_target(tmp_path, db):
    threadslice.harvest(str(write_wxr(tmp_path, discussed(2))), all_dates=True, db=db)
    assert texts(exported(db)) == wanted_texts(discussed(2))


def test_a_worker_harvests_them_all(tmp_path, postgres_url):
    threads = discussed(2)
    with ExitStack() as servers:
        sources = [
            {"name": site.__name__} | source_at(servers.enter_context(serve(site(threads))), site)
            for site in SITES
        ]
        threadslice.submit(config=write_config(tmp_path, *sources, window=WINDOW), db=postgres_url)
        run = cli("worker", "--db", postgres_url, "--until-idle", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    found = [(each.state, each.posts) for each in threadslice.status(postgres_url).sources]
    assert found == [("complete", 4)] * len(SITES)
