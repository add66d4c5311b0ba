import pytest

from indexwalk.engine import Document
from indexwalk.members import listed_members

NAMES = ["mailman", "sorter", "researcher", "x", "1984"]


@pytest.mark.parametrize("host", ["club.test", "mail-order.test"])
def test_no_member_is_lost_for_a_name_that_looks_like_a_control(host):
    rows = "".join(
        f"<tr><td><a href='/user/{name}'>{name}</a><td><a href='/user/{name}/message'>PM</a>"
        f"<td><a href='http://game.test/'>Plays</a> <a href='http://{name}.test/'>Website</a>"
        for name in NAMES
    )
    heading = "<tr><th><a href='/members?sort=name'>Name</a>"
    html = f"<title>Members</title><table>{heading}{rows}</table><p>Powered by a forum"
    members = listed_members(Document(html, f"http://{host}/members"))
    assert [(m.id, m.website) for m in members] == [(n, f"http://{n}.test/") for n in NAMES]


def test_a_list_whose_links_name_another_host_than_its_page():
    rows = "".join(f"<li><a href='http://old.test/?showuser={n}'>m{n}</a>" for n in "123")
    members = listed_members(Document(f"<ul>{rows}</ul>", "http://new.test/members"))
    assert [(m.id, m.website) for m in members] == [(n, None) for n in "123"]
