"""Plain threads as mail, and small simulators of the four list archives that serve it."""

import gzip
import json
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from slicecore.window import from_epoch
from tests.support.server import Answer
from tests.support.usenet import article, message_id

NOT_FOUND = Answer("No such page", 404)


class Mail(NamedTuple):
    """`at` is its Date, by which archives file it."""

    id: str
    at: datetime
    thread: int
    parent: str | None
    author: str
    text: str
    raw: bytes
    received: datetime | None = None

    def misdated(self, at):
        """The same mail from a sender whose clock says `at`."""
        stamp = f"Received: by lists.example; {format_datetime(self.at)}\n"
        raw = re.sub(rb"Date: .*", f"Date: {format_datetime(at)}".encode(), self.raw)
        return self._replace(at=at, received=self.at, raw=stamp.encode() + raw)


def mails(threads, padding=""):
    """In order of time. Only In-Reply-To links them, so every ancestor must be found."""
    made = []
    for thread in threads:
        for post in thread.posts:
            parent, text = post.parent and message_id(post.parent), post.text + padding
            sender = f"{post.author} <{post.author}@people.example>"
            raw = article(message_id(post), post.at, text, [], "", From=sender, In_Reply_To=parent)
            at, root = from_epoch(post.at), thread.opening.id
            made.append(Mail(message_id(post), at, root, parent, post.author, text, raw))
    return sorted(made, key=lambda mail: mail.at)


def mbox_of(some):
    return b"".join(
        b"From %b@people.example %b\n%b\n"
        % (each.author.encode(), each.at.ctime().encode(), each.raw)
        for each in some
    )


def scrubbed(url):
    """The notice that Mailman puts in place of an attachment."""
    return (
        "-------------- next part --------------\nA non-text attachment was scrubbed...\n"
        f"Name: plan.pdf\nType: application/pdf\nSize: 8 bytes\nDesc: not available\nURL: <{url}>\n"
    ).encode()


def packed(some):
    return Answer(gzip.compress(mbox_of(some), 1), headers={"Content-Type": "application/gzip"})


def as_json(value):
    return Answer(json.dumps(value), headers={"Content-Type": "application/json"})


class Archive:
    """Holds the list `kilns` at `path`, and any others that a test adds to `lists`."""

    def __init__(self, threads, padding=""):
        self.lists = {"kilns": mails(threads, padding)}

    def __call__(self, asked):
        parts = unquote(urlsplit(asked.path).path).strip("/").split("/")
        return self.answer(parts, asked.query) or NOT_FOUND

    def between(self, name, start, end, form):
        start, end = (datetime.strptime(each, form).replace(tzinfo=UTC) for each in (start, end))
        return [mail for mail in self.lists[name] if start <= mail.at < end]


class Pipermail(Archive):
    """`lag` is how many of each volume's last messages the nightly .gz lacks."""

    path, volume_name, lag = "pipermail/kilns/", "%Y-%B", 0

    def answer(self, parts, query):
        match parts:
            case ["mailman", "listinfo"]:
                links = "".join(f'<a href="listinfo/{name}">{name}</a>' for name in self.lists)
                return f'{links}<img src="/icons/mailman.jpg" alt="Delivered by Mailman">'
            case ["mailman", "listinfo", name]:
                return f'<a href="/pipermail/{name}/">Archives</a>'
            case ["pipermail", name]:
                row = '<A href="{0}/subject.html">[ Subject ]</a><A href="{0}.txt.gz">[ Text ]</a>'
                return "".join(map(row.format, reversed(self.volumes(name))))
            case ["pipermail", name, volume, "date.html"]:
                count = len(self.volumes(name)[volume])
                return "".join(f'<LI><A HREF="{n:06}.html">Leeks</A>' for n in range(count))
            case ["pipermail", name, file]:
                held = self.volumes(name)[file.partition(".")[0]]
                return mbox_of(held) if file.endswith(".txt") else packed(held[: -self.lag or None])

    def volumes(self, name):
        volumes = defaultdict(list)
        for mail in self.lists[name]:
            volumes[mail.at.strftime(self.volume_name)].append(mail)
        return volumes


class HyperKitty(Archive):
    path, has_export, has_api = "archives/list/kilns@lists.example/", True, True
    page = '<link rel="shortcut icon" href="/static/hyperkitty/img/favicon.ico" />'

    def answer(self, parts, query):
        match [part.removesuffix("@lists.example") for part in parts[1:]]:
            case []:
                link = '<a href="/archives/list/{}@lists.example/">list</a>'
                return self.page + "".join(map(link.format, self.lists))
            case ["list", _]:
                return self.page
            case ["list", name, "export", _]:
                if not self.has_export:
                    return Answer("Archive download disabled.", 400)
                return packed(self.between(name, query["start"], query["end"], "%Y-%m-%d"))
            case ["api", "list", name, *rest] if self.has_api:
                return self.api([self.row(mail) for mail in self.lists[name]], rest, query)

    def api(self, rows, parts, query):
        if parts[0] == "email":
            return as_json(next(row for row in rows if row["url"] == f"/email/{parts[1]}/"))
        rows = [row for row in rows if parts == ["emails"] or row["thread"] == f"/{parts[1]}/"]
        end = int(query.get("offset", 0)) + 20
        following = f"http://unreachable.invalid/?offset={end}" if end < len(rows) else None
        return as_json({"results": rows[end - 20 : end], "next": following})

    def row(self, mail):
        return {
            "url": f"/email/{mail.id[1:9]}/",
            "message_id": mail.id.strip("<>"),
            "thread": f"/{mail.thread}/",
            "parent": mail.parent and f"/email/{mail.parent[1:9]}/",
            "sender": {"address": f"{mail.author} (a) people.example"},
            "sender_name": mail.author,
            "subject": "Leeks",
            "date": mail.at.isoformat(),
            "content": mail.text,
            "attachments": [],
        }


class HyperKittyApi(HyperKitty):
    has_export = False


class PublicInbox(Archive):
    path, has_thread_ids, searches_receipt = "kilns/", True, True

    def answer(self, parts, query):
        if parts == [""]:
            row = '* 2012-03-01  9:30 - <a\nhref="{0}/">{0}</a>\n'
            rows = "".join(map(row.format, self.lists))
            return f"<title>public-inbox listing</title><pre>{rows}"
        if parts[0] not in self.lists:
            return None
        if "rt:" in query.get("q", "") and not self.searches_receipt:
            return Answer("Bad query: Unknown range operation", 400)
        if query.get("x") != "m":
            button = '<input value="full threads"/>' * self.has_thread_ids
            form = f"<form method=post>{button}</form>Re: No results found for leeks"
            return f'<a\nhref="_/text/help/">help</a>{form}'
        found = [mail for mail in self.lists[parts[0]] if self.matches(mail, query["q"])]
        if self.has_thread_ids and "t" in query:
            threads = {mail.thread for mail in found}
            found = [mail for mail in self.lists[parts[0]] if mail.thread in threads]
        return packed(found[::-1]) if found else Answer("No results found\n", 404)

    def matches(self, mail, search):
        received = mail.received or mail.at
        values = {"dt": int(f"{mail.at:%Y%m%d%H%M%S}"), "rt": received.timestamp()}
        ranges = (re.split(r":|\.\.", each) for each in search.split(" OR "))
        return any(int(first) <= values[name] <= int(last) for name, first, last in ranges)


class PonyMail(Archive):
    """Written from Pony Mail Foal's endpoints. `lost` is how many messages each mbox drops."""

    path, lost = "list.html?kilns@lists.example", 0

    def answer(self, parts, query):
        match parts:
            case ["list.html"] | [""]:
                return '<script src="js/ponymail.js?revision=1"></script>'
            case ["api", "preferences.lua"]:
                return as_json({"lists": {"lists.example": dict.fromkeys(self.lists, 1)}})
            case ["api", "stats.lua"]:
                dates = [mail.at for mail in self.lists[query["list"]]]
                months = Counter(f"{at:%Y-%m}" for at in dates)
                # These two are in the server's own zone, and the months are in UTC.
                oldest, newest = (at - timedelta(hours=8) for at in (min(dates), max(dates)))
                first = {"firstYear": oldest.year, "firstMonth": oldest.month}
                last = {"lastYear": newest.year, "lastMonth": newest.month}
                return as_json(first | last | {"active_months": months})
            case ["api", "mbox.lua"]:
                held = [m for m in self.lists[query["list"]] if f"{m.at:%Y-%m}" == query["d"]]
                return Answer(
                    mbox_of(held[self.lost :]), headers={"Content-Type": "application/mbox"}
                )
