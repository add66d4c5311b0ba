"""Harvests Debian's HyperKitty and public-inbox on loopback. Run it with `make test-lists`."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.request import urlopen

import pytest

import threadslice
from tests.support import exported
from tests.support.list_servers import mails, mbox_of
from tests.support.one_source import said
from tests.support.plain_threads import WINDOW, generate, wanted_texts

THREADS = generate(count=16)
DEBIAN_PYTHON = "/usr/bin/python3"
# The Mailman core is not needed for reading, so its address is a closed port of this test's own.
HYPERKITTY_SETTINGS = """
from hyperkitty.tests.settings_test import *
ALLOWED_HOSTS = ["127.0.0.1"]
DATABASES["default"]["NAME"] = "{folder}/hyperkitty.db"
WSGI_APPLICATION = None
STATIC_ROOT = "{folder}/static"
MAILMAN_REST_API_URL = "http://127.0.0.1:{closed_port}"
HAYSTACK_SIGNAL_PROCESSOR = "haystack.signals.BaseSignalProcessor"
HYPERKITTY_MBOX_EXPORT = os.environ.get("EXPORT") != "off"
REST_FRAMEWORK = {{
    "PAGE_SIZE": 10,
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.LimitOffsetPagination",
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, env, port=None):
    """Start a server whose command ends in its address, and yield its URL."""
    port = port or free_port()
    with subprocess.Popen([*command, f"127.0.0.1:{port}"], env=env) as server:
        try:
            while server.poll() is None:
                with socket.socket() as trial:
                    if trial.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    env = os.environ | {"HOME": str(folder), "PYTHONPATH": str(folder)}
    env["DJANGO_SETTINGS_MODULE"] = "site_settings"
    settings = HYPERKITTY_SETTINGS.format(folder=folder, closed_port=free_port())
    (folder / "site_settings.py").write_text(settings)
    (folder / "kilns.mbox").write_bytes(mbox_of(mails(THREADS)))
    with (folder / "kilns.mbox").open() as mbox:
        importer = (
            "my $box = PublicInbox::InboxWritable->new(PublicInbox::Config->new->lookup_name("
            "'kilns')); $box->import_mbox(\\*STDIN, 'mboxrd')"
        )
        django = [DEBIAN_PYTHON, "-m", "django"]
        address = "kilns@lists.example"
        inbox_port = free_port()
        inbox_url = f"http://127.0.0.1:{inbox_port}/kilns"
        for command in (
            ["public-inbox-init", "-V2", "kilns", folder / "kilns", inbox_url, address],
            ["git", "config", "-f", ".public-inbox/config", "publicinbox.wwwListing", "all"],
            ["perl", "-MPublicInbox::InboxWritable", "-MPublicInbox::Config", "-e", importer],
            [*django, "migrate", "-v0"],
            [*django, "hyperkitty_import", "-l", address, "--no-sync-mailman", "kilns.mbox"],
        ):
            subprocess.run(command, env=env, cwd=folder, stdin=mbox, check=True)
    runserver = [*django, "runserver", "--noreload"]
    with (
        running(["public-inbox-httpd", "-W0", "-l"], env, inbox_port) as inbox,
        running(runserver, env) as exporting,
        running(runserver, env | {"EXPORT": "off"}) as closed,
    ):
        yield {
            "inbox": f"{inbox}kilns/",
            "inbox index": inbox,
            "hyperkitty": f"{exporting}list/{address}/",
            "hyperkitty index": exporting,
            "hyperkitty api": f"{closed}list/{address}/",
        }


@pytest.mark.parametrize("select", ["started", "active", "posts"])
@pytest.mark.parametrize(
    "route", ["inbox", "inbox index", "hyperkitty", "hyperkitty index", "hyperkitty api"]
)
def test_an_address_gives_the_exact_slice(addresses, db, route, select):
    job = {"start": WINDOW["from"], "end": WINDOW["to"], "select": select, "delay": 0, "db": db}
    [status] = threadslice.harvest(addresses[route], **job).sources
    assert status.state == "complete", said(status)
    posts = exported(db)
    assert sorted(post["text"] for post in posts) == wanted_texts(THREADS, select)
    assert {post["author_id"].partition("@")[2] for post in posts} == {"people.example"}
    with urlopen(posts[0]["url"]) as page:
        assert posts[0]["text"].split()[1].encode() in page.read()

    assert threadslice.harvest(addresses[route], update=True, **job).complete
    assert exported(db) == posts
