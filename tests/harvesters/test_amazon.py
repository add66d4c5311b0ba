import gzip
import io
import json
import zipfile

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

import threadslice
from tests.support import amazon
from tests.support.one_source import config_of, estimated, harvested, said, texts
from tests.support.plain_threads import START, PlainPost, generate, wanted_texts

PRODUCT = "B000000001"


def source(*files):
    return {"type": "amazon", "files": list(files)}


def written(folder, content, name="reviews.json"):
    (path := folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return source(path)


def one_row(edition=2018, **changes):
    return amazon.line(amazon.row(PlainPost(START), PRODUCT, edition) | changes, edition)


def write_warc(folder, *replies):
    with (path := folder / "crawl.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        for address, year, status, body in replies:
            record = writer.create_warc_record(
                f"http://www.amazon.com/{address}",
                "response",
                io.BytesIO(body.encode()),
                len(body.encode()),
                http_headers=StatusAndHeaders(status, [("Content-Type", "text/html")], "HTTP/1.1"),
                warc_headers_dict={"WARC-Date": f"{year}-06-01T00:00:00Z"},
            )
            writer.write_record(record)
    return source(path)


@pytest.mark.parametrize("edition", [2013, 2014, 2018, 2023])
def test_each_edition_gives_the_same_reviews(tmp_path, edition):
    threads = generate()
    status, posts = harvested(
        tmp_path, source(*amazon.write_data_set(tmp_path, threads, edition)), select="started"
    )
    assert (status.state, texts(posts)) == ("complete", wanted_texts(threads))
    assert "--select posts" in said(status)
    for post in posts:
        assert (post["thread_title"], post["forum"]) == (f"Spade {post['thread_id']}", "Garden")
        assert post["meta"].items() >= {"rating": 4, "helpful_votes": 3, "title": "Fine"}.items()
        assert post["meta"].get("verified_purchase") == (True if edition >= 2018 else None)


@pytest.mark.parametrize("name", ["Gift_Cards", "Appliances"])
def test_samples_match_their_manifest(tmp_path, shared, name):
    rows = map(json.loads, (shared / "samples/manifest.jsonl").read_bytes().splitlines())
    [sample] = (row for row in rows if row["file"] == f"amazon/2018_{name}_5.json.gz")
    holds, given = sample["holds"], source(shared / "samples" / sample["file"])
    status, posts = harvested(tmp_path, given, all_dates=True)
    assert (status.state, status.threads) == ("complete", holds["products"])
    assert len(posts) == holds["distinct_rows"] == estimated(tmp_path, given, all_dates=True).posts
    dates = sorted(post["created_at"] for post in posts)
    assert [dates[0], dates[-1]] == holds["created"]
    if repeats := holds["rows"] - holds["distinct_rows"]:
        assert f"duplicates that were dropped: {repeats:,}." in said(status)


def test_2023_as_its_own_page_names_the_fields(tmp_path):
    line = one_row(2023).replace('"timestamp', '"sort_timestamp').replace("_vote", "_votes")
    _, [post] = harvested(tmp_path, written(tmp_path, line), all_dates=True)
    assert (post["created_at"], post["meta"]["helpful_votes"]) == ("2012-02-01T00:00:00Z", 3)


def test_markup_in_a_row_becomes_text_and_links(tmp_path):
    text = 'I <3 it &#34;a lot&#34;<br />See <a href="/dp/B2?a=1&amp;b">this</a> http://x.example/?a&copy=1'
    _, [post] = harvested(tmp_path, written(tmp_path, one_row(reviewText=text, vote="1,913")))
    assert post["text"] == 'I <3 it "a lot"\nSee this http://x.example/?a&copy=1'
    links = ["https://www.amazon.com/dp/B2?a=1&b", "http://x.example/?a&copy=1"]
    assert ([link["url"] for link in post["links"]], post["meta"]["helpful_votes"]) == (links, 1913)


def test_2013_has_latin_1_stray_lines_and_unknown_users(tmp_path):
    row = one_row(2013, **{"review/userId": "unknown", "review/text": "café: good\nand more"})
    _, [post] = harvested(tmp_path, written(tmp_path, row.encode("latin-1")))
    assert (post["text"], post["author_id"]) == ("café: good\nand more", None)


def test_a_row_in_another_encoding_is_a_gap(tmp_path):
    rows = one_row(2014, reviewText="good") + one_row(2014, reviewText="?").replace("?", "café")
    status, posts = harvested(tmp_path, written(tmp_path, rows.encode("cp1252")))
    assert [post["text"] for post in posts] == ["good"]
    assert "save it as UTF-8" in said(status)


@pytest.mark.parametrize("form", ["\ufeff{}", "My reviews\r\n\r\n{}", "[\n{},\n]"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_saved_again_gives_the_same_review(tmp_path, form, encoding):
    _, clean = harvested(tmp_path, written(tmp_path, one_row()))
    content = form.format(one_row().strip()).encode(encoding)
    assert harvested(tmp_path, written(tmp_path, content))[1] == clean != []


def test_bad_lines_are_counted_and_never_run(tmp_path):
    code = f"{{'asin': open({str(tmp_path / 'ran')!r}, 'w')}}\n"
    bad = [code, "{" * 9000 + "\n", one_row(unixReviewTime=-1), one_row(asin=[]), '{"asin": "B\n']
    status, posts = harvested(tmp_path, written(tmp_path, "".join([one_row(), *bad])))
    assert (status.state, len(posts)) == ("gaps", 1)
    assert "5 places, the first at line 2" in said(status)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("edition", [2013, 2018])
def test_lines_that_end_in_cr_are_named_as_the_cause(tmp_path, edition):
    status, _ = harvested(tmp_path, written(tmp_path, 2 * one_row(edition).replace("\n", "\r")))
    assert "end in CR alone" in status.error


def test_a_cut_off_file_keeps_its_start(tmp_path):
    whole = gzip.compress("".join(one_row(summary=n) for n in range(900)).encode())
    status, posts = harvested(tmp_path, written(tmp_path, whole[: len(whole) // 2]))
    assert 0 < len(posts) < 900
    assert "cut off" in said(status)


@pytest.mark.parametrize(
    "content", ["user,item,rating\n1,2,3\n", '{"stars": 5}\n', "", b"\0\xff" * 99]
)
def test_an_unknown_layout_names_the_file_and_the_known_ones(tmp_path, content):
    status, _ = harvested(tmp_path, written(tmp_path, content, "odd.txt"))
    assert all(word in status.error for word in ("odd.txt", "2013", "2014", "2018", "2023", "WARC"))


@pytest.mark.parametrize(("start", "how"), [("2012-01", "reaches"), ("2015-01", "lies")])
def test_a_window_past_the_end_says_so(tmp_path, start, how):
    window = {"from": start, "to": "2015-12"}
    status, _ = harvested(tmp_path, written(tmp_path, one_row(2014)), window=window)
    assert status.state == "gaps"
    assert f"ends in 2014-07, and these files on 2012-02-01. The window {how} past" in said(status)


@pytest.mark.parametrize("keys", [{}, {"url": "http://127.0.0.1:9/dp/B000000001"}])
def test_the_live_site_is_refused(tmp_path, keys):
    with pytest.raises(threadslice.UsageError, match="need a login"):
        threadslice.harvest(config=config_of(tmp_path, {"type": "amazon"} | keys))


def test_real_pages_in_a_folder(tmp_path, shared):
    status, posts = harvested(tmp_path, source(shared / "pages/amazon"), all_dates=True)
    assert (status.threads, len(posts)) == (2, 20)
    [post] = (post for post in posts if post["id"] == "R1TJY7AT8PD6FZ")
    assert (post["author_id"], post["created_at"]) == ("A1WIB3F6DBU39G", "2012-10-20T00:00:00Z")
    votes = {"helpful_votes": 41, "total_votes": 49, "comments": 0}
    assert (
        post["meta"]
        == {"title": "Python and Pandas", "rating": 5, "verified_purchase": True} | votes
    )
    assert "product 1449319793 has 12 of 112" in said(status)


def test_comments_are_replies_in_a_zipped_page_of_2012(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "pages.zip", "w") as archive:
        archive.writestr("review.html", amazon.OLD_PAGE)
        archive.writestr("style.css", "b {}")
    status, (review, first, second) = harvested(tmp_path, source(path))
    assert (status.state, review["thread_id"], review["thread_title"]) == (
        "complete",
        PRODUCT,
        "Spade",
    )
    assert (review["text"], review["meta"]["rating"]) == ("It bent.\nSee this.", 2)
    assert (first["parent_id"], first["depth"], first["author"]) == ("R1OLDREVIEW00", 1, "Ben")
    assert (first["in_window"], second["in_window"]) == (True, False)


def test_the_later_capture_wins_and_losses_are_gaps(tmp_path):
    comment = (
        '<div class="review-comment" id="Mx9"><a class="author">Ben</a><span class="comment-time-'
        'stamp">5 years ago</span><span class="review-comment-text">Yes</span></div>'
    )
    new = amazon.page(PRODUCT, [amazon.card(1, "February 2, 2012", "edited", comment, 3)], 1)
    old = amazon.page(PRODUCT, [amazon.card(1, "February 2, 2012", "first")], 1)
    listing = f"product-reviews/{PRODUCT}"
    given = write_warc(
        tmp_path,
        (listing, 2017, "200 OK", new),
        (listing, 2016, "200 OK", old),
        (f"{listing}?pageNumber=2", 2017, "200 OK", '<form action="/errors/validateCaptcha">'),
        (f"{listing}?pageNumber=3", 2017, "503 No", ""),
        ("gp/help", 2017, "200 OK", "<html>Help</html>"),
    )
    status, posts = harvested(tmp_path, given)
    assert [post["text"] for post in posts if post["created_at"]] == ["edited"]
    reasons = {"bot challenge", "error page", "unreadable date", "fewer comments than promised"}
    assert {gap["reason"] for gap in status.gap_list} == reasons


def test_unclosed_reviews_stay_apart_and_a_later_window_is_not_covered(tmp_path):
    cards = [amazon.card(n, f"February {n}, 2012", f"r{n}").removesuffix("</div>") for n in (1, 2)]
    given = written(tmp_path, amazon.page(PRODUCT, cards, 2), "page.html")
    status, posts = harvested(tmp_path, given)
    assert (status.state, texts(posts)) == ("complete", ["r1", "r2"])
    status, _ = harvested(tmp_path, given, window={"from": "2013-01", "to": "2013-02"})
    assert "nothing after 2012-02-02" in said(status)
