"""Debian's WordPress on loopback, with its own requests and mail switched off.

Run by `make test-wordpress`. Its name keeps it out of the default run.
"""

import getpass
import hashlib
import json
import shutil
import socket
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

import threadslice
from tests.support import exported
from tests.support.blogs import IP, MAIL, PENDING, stored_bytes
from tests.support.one_source import config_of, estimated, harvested, said
from tests.support.plain_threads import END, START, generate, numbered, wanted_texts

MAIL_HASH = hashlib.md5(MAIL.encode()).hexdigest()
PHP = ["php", "-d", "disable_functions=mail,curl_exec,fsockopen,stream_socket_client"]
CONFIG = """<?php
define('DB_NAME', 'blog'); define('DB_USER', 'root'); define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:' . dirname(__DIR__) . '/sock');
define('WP_HOME', '%(url)s'); define('WP_SITEURL', '%(url)s'); define('WP_DEFAULT_THEME', 'bare');
define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
if (!defined('ABSPATH')) define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
"""
PLUGIN = """<?php
add_filter('pre_http_request', fn() => new WP_Error('off', 'off'));
add_filter('pre_wp_mail', '__return_false');
add_action('init', function () {
    $parts = ['title', 'editor', 'author', 'comments'];
    $shown = ['public' => true, 'show_in_rest' => true];
    register_post_type('recipe', $shown + ['supports' => $parts]);
    register_post_type('banner', $shown);
});
if (get_option('api_closed')) add_filter('rest_authentication_errors',
    fn() => new WP_Error('rest_login_required', 'Log in', ['status' => 401]));
"""
THEME = "<html><head><?php wp_head(); ?></head><body <?php body_class(); ?>></body></html>"
INSTALL = """
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Blog', 'ada', 'ada@mail.test', true, '', 'password');
foreach ([1, 2, 3] as $sample) wp_delete_post($sample, true);
update_option('timezone_string', 'Pacific/Auckland');
"""
FILL = """
wp_defer_comment_counting(true);
$wpdb->query('START TRANSACTION');
foreach (json_decode(file_get_contents('php://stdin'), true) as $thread) {
    $gmt = gmdate('Y-m-d H:i:s', $thread['at']);
    $post = wp_insert_post($thread['fields'] + ['post_title' => 'Peas & beans', 'post_author' => 1,
        'post_status' => 'publish', 'post_date_gmt' => $gmt,
        'post_date' => get_date_from_gmt($gmt)]);
    $ids = [];
    foreach ($thread['comments'] as $each) {
        $gmt = gmdate('Y-m-d H:i:s', $each['at']);
        $ids[$each['id']] = wp_insert_comment($each['fields'] + ['comment_post_ID' => $post,
            'comment_parent' => $ids[$each['parent']] ?? 0, 'comment_date_gmt' => $gmt,
            'comment_date' => get_date_from_gmt($gmt)]);
    }
}
$wpdb->query('COMMIT');
"""


def blog_threads():
    """More than a page of posts, other types, and a thread with more than a page of comments."""
    threads = generate(count=30, crowd=105)
    busy = next(each for each in threads if each.opening.at == START)
    for second in range(230):
        busy.reply(START + 60 + second // 3)
    next(each for each in threads if each.posts[-1].at == START).forum = "page"
    next(each for each in threads if each.opening.at == END - 1).forum = "recipe"
    next(
        each for each in threads if each.posts[-1].at == END - 1 > each.opening.at
    ).forum = "attachment"
    return numbered(threads)


THREADS = blog_threads()


def as_rows(thread):
    def comment(post, **fields):
        private = {"comment_author_email": MAIL, "comment_author_IP": IP}
        given = private | {"comment_author": post.author, "comment_content": post.text} | fields
        return {
            "id": post.id,
            "at": post.at,
            "parent": post.parent and post.parent.id,
            "fields": given,
        }

    comments = [comment(post) for post in thread.posts[1:]]
    for hidden in (
        {"comment_approved": 0},
        {"comment_approved": "spam"},
        {"comment_type": "pingback"},
    ):
        comments.append(comment(thread.opening, comment_content=PENDING, **hidden) | {"parent": 0})
    kind = "post" if thread.forum == "gardens" else thread.forum
    fields = {"post_content": thread.opening.text, "post_type": kind}
    return {"at": thread.opening.at, "fields": fields, "comments": comments}


def hidden_rows():
    yield {"at": START, "fields": {"post_content": PENDING, "post_type": "banner"}, "comments": []}
    for secret in ({"post_password": "x"}, {"post_status": "private"}, {"post_status": "draft"}):
        comment = {"id": 1, "at": START + 9, "parent": 0, "fields": {"comment_content": PENDING}}
        yield {"at": START + 5, "fields": {"post_content": PENDING} | secret, "comments": [comment]}


def wait_for(family, address):
    for _ in range(600):
        with suppress(OSError), socket.socket(family) as probe:
            return probe.connect(address)
        time.sleep(0.1)
    pytest.fail(f"nothing answers at {address}")


@pytest.fixture(scope="module")
def blog(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wp")
    site = folder / "site"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    left_out = shutil.ignore_patterns("wp-content", "js", "css", "images", ".htaccess")
    shutil.copytree(Path("/usr/share/wordpress"), site, ignore=left_out)
    for name, text in {
        "wp-config.php": CONFIG % {"url": url},
        "wp-content/mu-plugins/test.php": PLUGIN,
        "wp-content/themes/bare/index.php": THEME,
        "wp-content/themes/bare/style.css": "/* Theme Name: Bare */",
    }.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)

    def php(code, given="", before=""):
        command = [*PHP, "-r", f"{before} require 'wp-load.php'; {code}"]
        return subprocess.check_output(command, cwd=site, input=given, encoding="utf-8")

    own_data = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    own_socket = f"--socket={folder}/sock"
    subprocess.run(["mariadb-install-db", *own_data], check=True, capture_output=True)
    with ExitStack() as running:
        for command in (
            [
                "/usr/sbin/mariadbd",
                *own_data,
                own_socket,
                "--skip-networking",
                "--skip-grant-tables",
            ],
            [*PHP, "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", site],
        ):
            process = running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            running.callback(process.terminate)
        wait_for(socket.AF_UNIX, f"{folder}/sock")
        wait_for(socket.AF_INET, ("127.0.0.1", port))
        create = ["mariadb", "--no-defaults", own_socket, "-e", "CREATE DATABASE blog"]
        subprocess.run(create, check=True)
        php(INSTALL, before="define('WP_INSTALLING', true);")
        php(FILL, json.dumps([*map(as_rows, THREADS), *hidden_rows()]))
        export = folder / "export.xml"
        export.write_text(php("require ABSPATH . 'wp-admin/includes/export.php'; export_wp();"))
        yield SimpleNamespace(url=f"{url}/", export=export, php=php)


def words(post):
    """WordPress shows an attachment's link above its text."""
    return post["text"].removeprefix("Peas & beans\n\n")


def essence(posts):
    keys = ("id", "thread_id", "parent_id", "created_at", "author")
    return sorted([*(post[key] for key in keys), words(post)] for post in posts)


@pytest.mark.parametrize("select", ["started", "active", "posts"])
def test_the_api_and_the_export_give_the_same_exact_slice(tmp_path, blog, select):
    status, posts = harvested(tmp_path, {"type": "forum", "url": blog.url}, select=select)
    assert status.state == "complete", said(status)
    assert sorted(map(words, posts)) == wanted_texts(THREADS, select)
    times = {post.text: post.at for thread in THREADS for post in thread.posts}
    assert all(
        datetime.fromisoformat(p["created_at"]).timestamp() == times[words(p)] for p in posts
    )

    status, saved = harvested(tmp_path, {"type": "wordpress", "files": blog.export}, select=select)
    assert status.state == "complete", said(status)
    assert essence(saved) == essence(posts)
    stored = stored_bytes(tmp_path)
    assert not [each for each in (MAIL, IP, PENDING, MAIL_HASH) if each.encode() in stored]


def test_pretty_addresses_a_single_post_and_a_plan(tmp_path, blog):
    blog.php(
        "$wp_rewrite->set_permalink_structure('/index.php/%post_id%/'); flush_rewrite_rules();"
    )
    status, posts = harvested(tmp_path, {"type": "forum", "url": blog.url})
    assert (status.state, len(posts)) == ("complete", len(wanted_texts(THREADS)))
    plan = estimated(tmp_path, {"type": "forum", "url": blog.url})
    assert len(posts) <= plan.posts <= 1.1 * len(posts)
    threads = defaultdict(list)
    for post in posts:
        threads[post["thread_id"]].append(post)
    longest = max(threads.values(), key=len)
    _, one = harvested(tmp_path, {"type": "forum", "url": longest[0]["url"]})
    assert essence(one) == essence(longest)


def test_a_closed_api_is_a_gap_and_an_update_finds_a_late_approval(tmp_path, db, blog):
    config = config_of(tmp_path, {"type": "forum", "url": blog.url})
    blog.php("update_option('api_closed', 1);")
    [status] = threadslice.harvest(config=config).sources
    assert status.state != "complete" and "closed this part of its REST API" in said(status)
    blog.php("delete_option('api_closed');")
    assert threadslice.harvest(config=config).complete
    before = exported(db)
    assert threadslice.harvest(config=config, update=True).complete
    assert exported(db) == before
    blog.php(
        "wp_set_comment_status(get_comments(['status' => 'hold', 'number' => 1, "
        f"'post_id' => {before[0]['thread_id']}])[0], 'approve');"
    )
    assert threadslice.harvest(config=config, update=True).complete
    assert len(exported(db)) == len(before) + 1
