import pytest

from indexwalk.extract.engine import ProfileEngine
from indexwalk.extract.profile import load_profile
from indexwalk.page import Kind
from indexwalk.parked import PARKED_PHRASE
from indexwalk.urls.boards import locate
from indexwalk.urls.pages import page_key
from indexwalk.urls.params import OFFSETS, PAGE_NUMBERS
from indexwalk.urls.places import guess_place, without_view_options
from indexwalk.urls.shapes import id_in, shape_of, tail_of

SITE = "http://board.test"


@pytest.mark.parametrize(
    ("url", "thread_id"),
    [
        (f"{SITE}/threads/0011101001-riddle.4331/", "4331"),
        (f"{SITE}/threads/2019-results.77/page-2", "77"),
        (f"{SITE}/index.php?threads/1999-golf.5/", "5"),
        (f"{SITE}/threads/4331-best-of-2019", "4331"),
        (f"{SITE}/t/20240101-notes/58/3", "58"),
        (f"{SITE}/topic/12-error-50012345/", "12"),
        ("http://z4.invisionfree.com/Cats/ar/t31.htm", "31"),
        ("http://cats.proboards.com/thread/9/2001-odyssey", "9"),
    ],
)
def test_mining_and_harvesting_read_the_same_thread_id(url, thread_id):
    assert locate(url).thread == thread_id
    if "/ar/" not in url:
        assert id_in([shape_of([url])], url) == thread_id
    assert guess_place(url) == (Kind.THREAD, thread_id)


def test_titles_that_all_begin_with_numbers_are_not_learnt_as_ids():
    urls = [f"{SITE}/threads/{2000 + n}-season.{n}/" for n in range(1, 6)]
    assert id_in([shape_of(urls)], f"{SITE}/threads/hello.9/") == "9"


@pytest.mark.parametrize("name", PAGE_NUMBERS + OFFSETS)
def test_every_paging_parameter_is_known_to_every_reader(name):
    engine, url = ProfileEngine(load_profile("vbulletin3")), f"{SITE}/showthread.php?t=5"
    first = 1 if name in PAGE_NUMBERS else 0
    assert tail_of(f"{url}&{name}=20") == tail_of(url)
    assert page_key(engine, f"{url}&{name}={first}") == page_key(engine, url)
    assert page_key(engine, f"{url}&{name}=20").is_later_page


def test_a_style_is_the_same_page_and_an_order_is_another_view():
    engine, url = ProfileEngine(load_profile("vbulletin3")), f"{SITE}/forumdisplay.php?f=5"
    assert page_key(engine, f"{url}&theme=2") == page_key(engine, url)
    assert page_key(engine, f"{url}&dir=asc").view
    assert without_view_options(f"{url}&theme=2&dir=asc&perpage=5") == url


def test_parked_phrases_are_about_domains():
    assert PARKED_PHRASE.search("This web page is parked free, courtesy of a registrar")
    assert PARKED_PHRASE.search("Purchase this domain")
    assert not PARKED_PHRASE.search("My car was parked by the road")
