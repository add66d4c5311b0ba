from indexwalk.walk.paging import read_pager


def test_a_pager_that_links_its_own_page_and_marks_none():
    first = "http://board.example/topic/7"
    pager = read_pager([("1", first), ("2", f"{first}?page=2")], None, None, first)
    assert (pager.number, pager.last, pager.next_url()) == (1, 2, f"{first}?page=2")
