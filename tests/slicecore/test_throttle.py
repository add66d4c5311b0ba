import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from slicecore.errors import Missed
from slicecore.http.client import Client
from slicecore.http.throttle import Throttle
from slicecore.settings import SourceSettings
from tests.support.server import Answer, serve


def paced(delay):
    throttle = Throttle()
    throttle.at_least(delay)
    return throttle


@pytest.mark.parametrize("status", [429, 503])
def test_an_overloaded_host_is_asked_less_often_until_it_mends(status):
    throttle = paced(1)
    throttle.observe(status, 0.01)
    throttle.observe(status, 0.01)
    throttle.observe(500, 0.01)
    assert throttle.interval == 4
    for _ in range(15):
        throttle.observe(200, 0.01)
    assert throttle.interval == 1


def test_a_host_that_slows_down_gets_a_rest_but_one_slow_reply_does_not_count():
    throttle = paced(1)
    for seconds in (0.2, 0.2, 9, 0.2, 4, 4):
        throttle.observe(200, seconds)
    assert throttle.wait() == 0
    throttle.observe(200, 4)
    assert throttle.wait() > 3


@given(st.lists(st.tuples(st.sampled_from([200, 404, 429, 500, 503]), st.floats(0, 60))))
def test_the_spacing_stays_between_the_delay_and_its_cap(replies):
    throttle = paced(2)
    for reply in replies:
        throttle.observe(*reply)
        assert 2 <= throttle.interval <= 120


@pytest.mark.parametrize("wait", [7200, "9" * 400])
def test_a_client_on_its_own_does_not_sit_through_hours(wait):
    http = Client(SourceSettings(name="s", type="forum", delay=0, allow_private="127.0.0.1"))
    with serve(lambda _: Answer("", 429, {"Retry-After": wait})) as server:
        for words in ("HTTP 429", "asks for a wait"):
            with pytest.raises(Missed, match=words):
                http.api(server.url)
    assert len(server.asked) == 1


def test_the_minimum_delay_counts_from_the_last_request():
    throttle = paced(60)
    assert throttle.take() == 0
    assert 50 < throttle.take() <= 60
    throttle.at_least(600)
    throttle.at_least(1)
    assert 590 < throttle.take() <= 600
    assert throttle.requests == 1


def test_each_request_is_logged_without_keys(caplog):
    class Keyed(SourceSettings):
        key: SecretStr

    http = Client(Keyed(name="s", type="t", delay=0, allow_private="127.0.0.1", key="hush-hush"))
    with serve(lambda _: Answer("", 404)) as server, caplog.at_level("DEBUG", "threadslice"):
        http.api(f"{server.url}hush-hush/posts", secret_params={"key": "hush-hush"})
    [line] = [record.getMessage() for record in caplog.records if record.name == "threadslice"]
    assert re.fullmatch(rf"GET {server.url}\*\*\*/posts 404 \d+ ms", line)
