from indexwalk.walk.paging import read_pager


def test_a_pager_that_links_its_own_page_and_marks_none():
    first = "http://board.example/topic/7"
    pager = read_pager([("1", first), ("2", f"{first}?page=2")], None, None, first)
    assert (pager.number, pager.last, pager.next_url()) == (1, 2, f"{first}?page=2")


def test_a_lone_number_that_links_to_its_own_page_is_no_pager():
    own = "https://b.example/threads/leeks.8228/"
    assert read_pager([("55", own)], None, None, own).last == 1


def test_a_last_page_without_links_is_numbered_by_its_address():
    assert read_pager([], None, None, "https://b.example/t.php?7-my-page-9/page3").number == 3
    assert read_pager([], None, None, "https://b.example/t.php?7-my-page-9").number == 1
