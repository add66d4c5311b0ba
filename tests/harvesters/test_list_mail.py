"""Mail as lists really hold it."""

from base64 import b64encode

import pytest

from harvesters.mail.message import Message
from tests.support.one_source import harvested, said
from tests.support.plain_threads import DAY, START
from tests.support.usenet import article, mbox, write_yahoo

RULE = "-------------- next part --------------"
FILE = "http://lists.example/pipermail/beds/attachments/20120203/ab12cd34/attachment"
FOOTER = f"{'_' * 47}\nBeds mailing list\nBeds at lists.example\nhttp://lists.example/listinfo/beds"


def mail(number=1, at=START, body="Sown.", **more):
    return article(f"<{number}@x>", at, body, groups="", **more)


def post_of(body="Sown.", **more):
    return Message(mail(body=body, **more)).post("", "")


def from_files(folder, files, all_dates=True, **keys):
    for name, content in files.items():
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "in" / name).write_bytes(content)
    source = {"type": "usenet", "files": [folder / "in"]} | keys
    return harvested(folder, source, **{"all_dates": True} if all_dates else {})


@pytest.mark.parametrize(
    ("notice", "attachment"),
    [
        (f"{RULE}\nAn HTML attachment was scrubbed...\nURL: <{FILE}.html>", "text/html"),
        (
            f"{RULE}\nA non-text attachment was scrubbed...\nName: not available\n"
            f"Type: application/pgp-signature\nSize: 9 bytes\nDesc: signed\nUrl : {FILE}.pgp ",
            "application/pgp-signature",
        ),
        (
            "-------------- section suivante --------------\nUne pièce jointe a été nettoyée...\n"
            f"Nom: plan.png\nType: image/png\nTaille: 9 octets\nURL: <{FILE}.png>",
            "plan.png",
        ),
    ],
)
def test_an_attachment_notice_is_an_attachment(notice, attachment):
    post = post_of(f"Sown.\n-- \nAda\n{notice}\n{RULE}\n{FOOTER}")
    assert (post.text, post.links) == ("Sown.", [])
    assert post.meta["attachments"] == [attachment]
    assert (post.meta["signature"], post.meta["footer"]) == ("Ada", FOOTER)


@pytest.mark.parametrize(
    "ending",
    [
        f"{FOOTER}\n\n{FOOTER}",
        "-- \nYou received this message because you are in Beds.\nTo unsubscribe, mail b@x.example",
        "--\nAda, allotment 9",
        "--\nhttp://leeks.example/\n+44 20 7946 0000",
    ],
)
def test_footers_and_signatures_are_not_the_authors_words(ending):
    post = post_of(f"Sown.\n\n{ending}")
    assert (post.text, post.links) == ("Sown.", [])


@pytest.mark.parametrize(
    "text",
    [
        "First point.\n--\nThe second point is that it is all at http://leeks.example/ now.",
        "> " + FOOTER.replace("\n", "\n> ") + "\nI agree.",
        f"{FOOTER}\n\nI agree with that.",
        f"Results\n{'-' * 30}\nNobody on this mailing list grows them.",
        "-------- Original Message --------\nSubject: Leeks",
    ],
)
def test_words_that_only_resemble_them_stay(text):
    assert post_of(text).text == text


@pytest.mark.parametrize("rest", ["On Monday, Ben wrote:\n> Sown?", "\n".join(["+ a patch"] * 30)])
def test_what_follows_a_signature_stays(rest):
    post = post_of(f"Yes.\n-- \nAda\n\n{rest}")
    assert (post.text, post.meta["signature"]) == (f"Yes.\n\n{rest}", "Ada")


@pytest.mark.parametrize(
    ("sender", "headers", "author_id"),
    [
        ("Bo Li via Beds <beds@l.example>", {"Reply_To": "bo@b.example"}, "bo@b.example"),
        (
            "\"'Bo Li' via Beds\" <beds@l.example>",
            {"Reply_To": "beds@l.example", "Cc": "Cy <c@c.example>, Bo Li <bo@b.example>"},
            "bo@b.example",
        ),
        ("Bo Li via Beds <beds@l.example>", {"X_Original_From": "bo@b.example"}, "bo@b.example"),
        ("beds at l.example (Bo Li via Beds)", {}, "bo li via beds@l.example"),
        ("bo en b.example (Bo Li)", {}, "bo@b.example"),
    ],
)
def test_a_rewritten_sender_is_the_author(sender, headers, author_id):
    post = post_of(From=sender, **headers)
    assert (post.author, post.author_id) == ("Bo Li", author_id)


@pytest.mark.parametrize(
    ("date", "relays", "expected"),
    [
        ("1 Jan 2001 00:00 +0000", ["1 Jan 2001", "3 Feb 2012", "3 Feb 2012"], "2012-02-03 09:00"),
        ("3 Feb 2020 00:00 +0000", ["3 Feb 2012"], "2012-02-03 09:00"),
        ("3 Feb 2012 08:00 +0000", ["3 Feb 2012", "9 May 2019"], "2012-02-03 08:00"),
        ("1 Feb 2012 08:00 +0000", ["3 Feb 2012"], "2012-02-01 08:00"),
        ("4 Feb 2012 03:00 +1900", [], "2012-02-03 08:00"),
    ],
)
def test_relays_correct_only_a_wrong_clock(date, relays, expected):
    received = "".join(f"Received: by a.example; {day} 09:00 +0000\n" for day in relays)
    assert f"{Message(received.encode() + mail(at=date)).dated.moment:%F %R}" == expected


@pytest.mark.parametrize(
    ("date", "envelope", "expected"),
    [
        ("Sun Jun 10 08:07:57 2012", "Thu Feb  2 14:56:16 2012", "2012-02-02 14:56"),
        ("Thu Feb  2 14:59:04 2012", "Thu Feb  2 14:56:16 2012", "2012-02-02 14:59"),
        ("Thu Feb  2 14:59:04 2012", "Mon Sep 17 00:00:00 2001", "2012-02-02 14:59"),
        ("10 Jun 2012 08:07 +0000", "Thu Feb  2 14:56:16 2012", "2012-06-10 08:07"),
    ],
)
def test_a_post_that_old_pipermail_held_is_dated_when_it_was_sent(date, envelope, expected):
    message = Message(f"Envelope: {envelope}\n".encode() + mail(at=date))
    assert f"{message.dated.moment:%F %R}" == expected


@pytest.mark.parametrize(
    ("content_type", "body", "text"),
    [
        (
            "text/plain; format=flowed",
            "Sown \ntoday.\n>Is \n>it?\n From me",
            "Sown today.\n> Is it?\nFrom me",
        ),
        ("text/plain; format=Flowed; DelSp=Yes", "al \nlot", "allot"),
        ("text/enriched", "<bold>1 << 2</bold>\nso\n\nyes<x><param>r</param></x>", "1 < 2 so\nyes"),
        (
            'multipart/mixed; boundary="b"',
            f"--b\nContent-Transfer-Encoding: BASE64\t\n\n{b64encode(b'Sown.').decode()}\n--b--",
            "Sown.",
        ),
    ],
)
def test_formats_give_their_words(content_type, body, text):
    assert post_of(body, Content_Type=content_type).text == text


def test_lines_in_two_encodings_are_both_read():
    raw = mail(body="Säen\n@").replace(b"\n@", "\nnächster".encode("latin-1"))
    assert Message(raw).post("", "").text == "Säen\nnächster"


def test_an_unnamed_script_is_a_gap_until_its_encoding_is_given(tmp_path):
    text = "Лук посеян сегодня утром"
    files = {"a": mbox([mail(body="@").replace(b"\n@", b"\n" + text.encode("cp1251"))])}
    assert "`encoding`" in said(from_files(tmp_path, files)[0])
    status, [post] = from_files(tmp_path, files, encoding="cp1251")
    assert (status.state, post["text"]) == ("complete", text)


def test_copies_are_one_post_and_a_reused_id_is_two(tmp_path):
    files = {
        "a": mbox([mail(List_Id="<a.example>"), mail(at=START + DAY, body="Other words.")]),
        "b": mbox([mail(body=f"Sown.\n{FOOTER}", List_Id="<b.example>")]),
    }
    _, posts = from_files(tmp_path, files)
    first, second = sorted(posts, key=lambda post: post["created_at"])
    assert (first["id"], first["meta"]["lists"]) == ("<1@x>", ["a.example", "b.example"])
    assert (second["text"], second["meta"]["message_id"]) == ("Other words.", "<1@x>")


def test_a_thread_that_its_unknown_zone_may_put_in_the_window_is_kept(tmp_path):
    dates = ["31 Jan 2012 20:00", "31 Jan 2012 02:00", "31 Jan 2012 20:00 +0000"]
    files = {str(number): mail(number, date) for number, date in enumerate(dates)}
    _, posts = from_files(tmp_path, files, all_dates=False)
    assert [(post["id"], post["zone_error_hours"]) for post in posts] == [("<0@x>", 14)]


@pytest.mark.parametrize(
    "join",
    [
        lambda one, two: one.rstrip() + two,
        lambda one, two: one + b"\xef\xbb\xbf" + two,
        lambda one, two: one.replace(b"\n", b"\r\n") + two + one,
    ],
)
def test_joined_files_give_the_same_messages(tmp_path, join):
    status, posts = from_files(tmp_path, {"a": join(mbox([mail(1)]), mbox([mail(2)]))})
    assert (status.state, [post["text"] for post in posts]) == ("complete", ["Sown.", "Sown."])


def test_a_mirror_names_its_lists_and_the_volumes_that_it_lacks(tmp_path):
    pages = "index.html 2012-February/1.html 2012-March/2.html 2012-March/date.html pipermail.pck"
    files = {f"beds/{name}": b"<html>" for name in pages.split()}
    files["beds/attachments/20120203/ab12/a.mbox"] = mbox([mail(2)])
    files["beds/2012-February.txt"] = mbox([mail(1)])
    status, [post] = from_files(tmp_path, files, type="pipermail")
    [gap] = status.gap_list
    assert post["forum"] == "beds"
    assert "2012-March.txt.gz" in gap["detail"]


def test_words_that_yahoo_withheld_come_from_the_html_copy_or_are_a_gap(tmp_path):
    raw = "From: a@...\n\n[ Attachment content not displayed ]\n"
    saved = [{"msgId": number, "postDate": str(START), "rawEmail": raw} for number in (1, 2)]
    saved.append({"msgId": 1, "postDate": str(START), "messageBody": "<p>Sown.</p>"})
    source = {"type": "yahoogroups", "files": [write_yahoo(tmp_path, saved)]}
    status, posts = harvested(tmp_path, source, all_dates=True)
    assert [(post["text"], post["meta"].get("withheld")) for post in posts] == [
        ("Sown.", None),
        ("", "text"),
    ]
    assert "left the words out of gardens/2" in said(status)
