import pytest

import threadslice
from tests.support import write_config
from tests.support.board import SimBoard, generate
from tests.support.server import Answer, serve


@pytest.mark.parametrize(
    ("refusal", "state"),
    [("Members only", "complete"), ("<title>Just a moment...</title>", "gaps")],
)
def test_cookies_that_open_a_closed_site_hold_despite_a_login_link(tmp_path, refusal, state):
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tgate\t7\n")
    board = SimBoard(generate(1, replies=[0]))

    def respond(asked):
        if "Cookie" not in asked.headers:
            return Answer(refusal, 403)
        answer = board(asked)
        answer.body = answer.body.replace("<body>", '<body><a href="/login.php">Log in</a>')
        return answer

    with serve(respond) as server:
        config = write_config(tmp_path, {"name": "b", "url": server.url, "cookies": "cookies.txt"})
        source = threadslice.harvest(config=config, all_dates=True).sources[0]
    assert (source.state, source.posts) == (state, 1)
