"""Replies, archive records and cookie files as they really come."""

import gzip
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import brotli
import pytest

from slicecore.archives import remote
from slicecore.archives.frames import Place
from slicecore.archives.records import ArchiveRecord
from slicecore.body import body_of_html
from slicecore.errors import Missed, UsageError
from slicecore.files import zstd
from slicecore.http.challenges import is_challenge
from slicecore.http.cookies import read_cookies
from slicecore.http.messages import Response
from slicecore.urls import url_key
from tests.slicecore.test_client import client
from tests.support.server import Answer, serve

URL = "http://b.example/"


@pytest.mark.parametrize(
    ("status", "headers", "title", "expected"),
    [
        (202, [("X-Amzn-Waf-Action", "challenge")], "", True),
        (200, [], "Just a moment...", True),
        (200, [], "Making sure you&#39;re not a bot!", True),
        (403, [], "Checking your browser on its way in", True),
        (200, [], "Are you a robot collector?", False),
        (200, [], "Attention Required! - Plots", False),
    ],
)
def test_a_challenge_is_told_from_a_thread_with_such_a_title(status, headers, title, expected):
    response = Response(URL, status, headers, f"<title>{title}</title>".encode())
    assert is_challenge(response) == expected


@pytest.mark.parametrize("date", ["Sat, 10 Mar 2012 00:00:00 GMT", "Thu, 08 Mar 2012 00:00:00 GMT"])
def test_a_cached_page_was_written_its_age_ago_whoever_set_the_date(date):
    now = datetime(2012, 3, 10, tzinfo=UTC)
    response = Response(URL, 200, [("Date", date), ("Age", "172800")], b"", now)
    assert response.written_at == now - timedelta(days=2)


def test_a_redirect_keeps_its_raw_bytes():
    moved = Answer("", 301, {"Location": "/thé?a=%20".encode().decode("latin-1")})
    with serve(lambda asked: moved if asked.path == "/" else "") as server:
        assert client().api(server.url).url == server.url + "th%C3%A9?a=%20"


@pytest.mark.parametrize("coding", [", gzip", "gzip, gzip"])
def test_a_repeated_content_encoding_counts_once(coding):
    answer = Answer(gzip.compress(b"leeks"), 200, {"Content-Encoding": coding})
    with serve(lambda asked: answer) as server:
        assert client().api(server.url).body == b"leeks"


@pytest.mark.parametrize("coding", ["br", "zstd", "gzip"])
@pytest.mark.parametrize("is_packed", [True, False])
def test_a_record_is_unpacked_if_it_is_as_its_header_says(coding, is_packed):
    page = b"<html>leeks</html>"
    pack = {"br": brotli.compress, "zstd": zstd.compress, "gzip": gzip.compress}[coding]
    head = f"HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\n\r\n".encode()
    assert ArchiveRecord({}, head + (pack(page) if is_packed else page), Place()).body() == page


def test_the_index_is_asked_for_fewer_rows_and_may_answer_with_only_a_key(monkeypatch):
    monkeypatch.setattr(remote, "INDEX_SECONDS", 0)
    with serve(lambda a: Answer("", 504) if int(a.query["limit"]) > 500 else "\nkey1\n") as server:
        page = remote.Wayback(client(endpoints={"wayback": server.url})).index("b.example")
    assert page == ([], "key1")


def test_a_name_outside_ascii_is_the_same_site_as_its_punycode():
    assert url_key("http://www.bücher.example:81/a") == url_key("http://xn--bcher-kva.example:81/a")


def first_bytes_sent(listener, received, wrap=lambda connection: connection):
    with suppress(OSError), listener.accept()[0] as connection:
        received.append(wrap(connection).recv(1))


def test_a_socks_proxy_is_spoken_to():
    received = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=first_bytes_sent, args=(listener, received), daemon=True).start()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(Missed):
            client(proxy=f"socks5h://{address}", timeout=2).api(f"http://{address}/")
    assert received == [b"\x05"]


def test_an_untrusted_certificate_is_no_outage(tmp_path):
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=b -keyout key -out certificate"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = (listener, [], lambda plain: context.wrap_socket(plain, server_side=True))
        threading.Thread(target=first_bytes_sent, args=arguments, daemon=True).start()
        with pytest.raises(Missed, match="untrusted certificate"):
            client(retries=3).get(f"https://127.0.0.1:{listener.getsockname()[1]}/")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", ["\t", "    ", ";"])
def test_cookies_survive_an_editor(tmp_path, encoding, separator):
    line = separator.join(["#HttpOnly_.b.example", "true", "/", "TRUE", "17", "member", "a b"])
    (tmp_path / "c").write_bytes(f"\r\n{line} \r\n".encode(encoding))
    (cookie,) = read_cookies(tmp_path / "c")
    assert (cookie.domain, cookie.value, cookie.secure) == (".b.example", "a b", True)


def test_a_bad_line_of_cookies_is_named_and_not_shown(tmp_path):
    (tmp_path / "c").write_text("# Cookies\nb.example\tTRUE\tmember=secret")
    with pytest.raises(UsageError, match="line 2") as caught:
        read_cookies(tmp_path / "c")
    assert "=secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("html", "text", "links"),
    [
        ('<a href="/cdn-cgi/l/email-protection" data-cfemail="01604163">[x]</a>!', "a@b!", []),
        ('<a href="/cdn-cgi/l/email-protection#01604163">Write</a>', "Write", []),
        ('<a class="lightbox" href="a.png"><div class="meta">9 KB</div></a>Hi', "Hi", ["a.png"]),
        ('<iframe src="v/1"></iframe><video><source src="v/2"></video>', "", ["v/1", "v/2"]),
        ("""<span data-s9e-mediaembed-iframe='["src","v\\/3"]'></span>""", "", ["v/3"]),
    ],
)
def test_a_body_has_what_a_reader_sees(html, text, links):
    body = body_of_html(html, URL)
    assert (body.text, body.links) == (text, [URL + link for link in links])
