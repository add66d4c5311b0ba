"""Every name here is answered by a stub, and every address is one of the test's own servers."""

import socket

import pytest

from slicecore.errors import Missed
from slicecore.http.client import Client, Session
from slicecore.http.guard import Guard, written_address
from slicecore.settings import SourceSettings
from tests.support.resolver import stub_resolver
from tests.support.server import Answer, serve


class Site(SourceSettings):
    url: str = ""


def client(session=None, **settings):
    return Client(Site(name="s", type="test", delay=0, retries=0, **settings), session)


def at(server, host):
    return f"http://{host}:{server.server_port}/"


@pytest.fixture
def names(monkeypatch):
    return stub_resolver(monkeypatch, {"named.test": "127.0.0.1", "mined.test": "127.0.0.1"})


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 "
    "fe80::1%eth0 fc00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1".split(),
)
def test_addresses_that_are_not_public(address):
    assert not Guard().permits("a.test", address)
    assert Guard(["http://A.test:81/x"]).permits("a.test.", address)


def test_public_addresses_and_allowed_ranges():
    guard = Guard(allowed=["10.0.0.0/8", "wiki"])
    for address in ("93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822", "::ffff:10.0.0.1"):
        assert guard.permits("a.test", address)
    assert guard.permits("wiki", "192.168.0.1")
    assert not guard.permits("a.test", "192.168.0.1")


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "A.localhost."])
def test_other_spellings_of_loopback(host):
    assert written_address(host) == "127.0.0.1"


def test_only_a_named_host_or_an_allowed_range_is_reached(names):
    with serve(lambda asked: "hello") as server:
        for host in ("mined.test", "127.0.0.1"):
            with pytest.raises(Missed, match=r"private address.*--allow-private 127.0.0.1"):
                client(url=at(server, "named.test")).get(at(server, host))
        assert not server.asked
        url = at(server, "mined.test")
        for settings in ({"url": url}, {"endpoints": {"a": url}}, {"allow_private": "127.0.0.0/8"}):
            assert client(**settings).api(url).body == b"hello"
        assert server.asked[0].headers["Host"].startswith("mined.test")
        with pytest.raises(Missed, match="private address"):
            client(url=url, mined=True, contact=url).api(url)


def test_a_redirect_is_checked(names):
    with (
        serve(lambda asked: "secret") as inner,
        serve(lambda asked: Answer("", 302, {"Location": at(inner, "mined.test")})) as outer,
        pytest.raises(Missed, match="private address"),
    ):
        client(url=at(outer, "named.test")).api(at(outer, "named.test"))
    assert (len(outer.asked), len(inner.asked)) == (1, 0)


def test_a_connection_kept_for_one_source_is_checked_for_the_next(names):
    session = Session()
    with serve(lambda asked: "hello") as server:
        client(session, url=server.url).api(server.url)
        with pytest.raises(Missed, match="private address"):
            client(session).api(server.url)
    assert len(server.asked) == 1


def test_the_address_checked_is_the_one_connected_to(monkeypatch):
    answers = iter([["127.0.0.2", "127.0.0.1"], ["127.0.0.2"]])
    stub_resolver(monkeypatch, lambda host: next(answers))
    connected, connect = [], socket.socket.connect

    def spy(self, address):
        connected.append(address[0])
        assert address[0] == "127.0.0.1"
        connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", spy)
    with serve(lambda asked: "hello") as server:
        assert client(allow_private="127.0.0.1").api(at(server, "shifty.test")).body == b"hello"
        with pytest.raises(Missed, match=r"leads to 127\.0\.0\.2"):
            client(allow_private="127.0.0.1").api(at(server, "shifty.test"))
    assert connected == ["127.0.0.1"]


def test_a_proxy_is_reached_but_not_asked_for_private_addresses(names):
    with serve(lambda asked: asked.path) as proxy:
        http = client(proxy=proxy.url)
        assert http.api("http://far.test/a").body == b"http://far.test/a"
        for url in (at(proxy, "mined.test"), proxy.url, at(proxy, "2130706433")):
            with pytest.raises(Missed, match="private address"):
                http.api(url)
    assert len(proxy.asked) == 1


@pytest.mark.parametrize("url", ["ftp://named.test/", "file:///none", "http://a..test/"])
def test_only_web_addresses_are_followed(names, url):
    with pytest.raises(Missed, match=r"malformed|does not resolve"):
        client().api(url)
