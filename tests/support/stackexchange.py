"""Plain threads as Stack Exchange's API and data dump. Use as `serve(StackExchange(threads))`.

A reply to the opening post is an answer if its id is even. Every other reply is a comment.
"""

import gzip
import json
from datetime import UTC, datetime
from html import escape
from urllib.parse import unquote, urlsplit
from xml.sax.saxutils import quoteattr

from tests.support.server import Answer

KEY = "a-registered-key(("
LICENCE = "CC BY-SA 3.0"


def items(threads):
    """Questions, answers and comments, as the API gives them with bodies."""
    found = {"questions": [], "answers": [], "comments": []}
    for thread in threads:
        question, host_of = thread.opening.id, {}
        for post in thread.posts:
            item = {"creation_date": post.at, "score": post.id % 7, "content_license": LICENCE}
            item["owner"] = {"user_id": ord(post.author[0]), "display_name": post.author}
            item["body"], host_of[post.id] = f"<p>{escape(post.text)}</p>", post.id
            if post is thread.opening:
                item |= {"question_id": question, "title": "Q &amp; A", "tags": thread.tags}
                found["questions"].append(item)
            elif post.parent is thread.opening and post.id % 2 == 0:
                found["answers"].append(item | {"answer_id": post.id, "question_id": question})
            else:
                host_of[post.id] = host_of[post.parent.id]
                item |= {"comment_id": post.id, "post_id": host_of[post.id]}
                found["comments"].append(item | {"body_markdown": escape(post.text)})
    return {kind: sorted(some, key=lambda i: i["creation_date"]) for kind, some in found.items()}


class StackExchange:
    """`most_nested` cuts the nested lists short. `faults` are wrappers to be sent first.

    Items whose body is in `unlisted` are counted, and left out of lists.
    """

    def __init__(self, threads, sites=("gardens",), most_nested=1000, inclusive=True):
        self.items, self.sites = items(threads), sites
        self.most_nested, self.inclusive = most_nested, inclusive
        self.faults, self.extra = [], {}
        self.names_its_packing, self.unlisted = True, set()

    def __call__(self, asked):
        path = unquote(urlsplit(asked.path).path).strip("/").split("/")
        wrapper = (self.faults and self.faults.pop(0)) or self._answer(path, asked.query)
        headers = {"Content-Type": "application/json"}
        headers |= {"Content-Encoding": "gzip"} if self.names_its_packing else {}
        body = gzip.compress(json.dumps(wrapper | self.extra).encode(), 1)
        self.extra = {}
        return Answer(body, 400 if "error_id" in wrapper else 200, headers)

    def _answer(self, path, query):
        if query.get("key", KEY) != KEY:
            return _error(400, "`key` doesn't match a known application")
        if path == ["filters", "create"]:
            return {"items": [{"filter": "!nested"}], "has_more": False}
        if path == ["sites"]:
            return {"items": [{"api_site_parameter": s} for s in self.sites], "has_more": False}
        if query["site"] not in self.sites:
            return _error(400, f"No site found for name `{query['site']}`")
        page, size = int(query.get("page", 1)), int(query.get("pagesize", 30))
        if page > 25 and "key" not in query:
            return _error(403, "page above 25 requires access token or app key")
        if size > 100 or (path[1:] and path[1].count(";") >= 100):
            return _error(400, "ids" if size <= 100 else "pagesize")
        found = self._matching(path, query)
        if query.get("filter") == "total":
            return {"total": len(found)}
        is_ours = query.get("filter") == "!nested"
        shown, total = (self._nested, {"total": len(found)}) if is_ours else (_without_body, {})
        found = [item for item in found if item["body"] not in self.unlisted]
        listed = [shown(item) for item in found[(page - 1) * size : page * size]]
        return {
            "items": listed,
            "has_more": len(found) > page * size,
            "quota_remaining": 299,
        } | total

    def _matching(self, path, query):
        found = self.items[path[2] if path[2:] else path[0]]
        if path[1:]:
            ids = set(map(int, path[1].split(";")))
            found = [item for item in found if item[f"{path[0][:-1]}_id"] in ids]
        low = float(query.get("fromdate", "-inf")) - self.inclusive
        high = float(query.get("todate", "inf")) + self.inclusive
        tags = set(query["tagged"].split(";")) if "tagged" in query else set()
        found = [
            i for i in found if low < i["creation_date"] < high and tags <= {*i.get("tags", ())}
        ]
        return found[:: 1 if query.get("order") == "asc" else -1]

    def _nested(self, item):
        if "comment_id" in item:
            return item
        number = item.get("answer_id", item["question_id"])
        lists = {"comment": [c for c in self.items["comments"] if c["post_id"] == number]}
        if "answer_id" not in item:
            lists["answer"] = [a for a in self.items["answers"] if a["question_id"] == number]
        for kind, replies in lists.items():
            item = item | {f"{kind}_count": len(replies)}
            if shown := replies[: self.most_nested]:
                item[f"{kind}s"] = [self._nested(reply) for reply in shown]
        return item


def write_dump(folder, threads):
    """Newest first, since a dump promises no order."""
    folder.mkdir(parents=True, exist_ok=True)
    found = items(threads)
    users = {i["owner"]["user_id"]: i["owner"] for some in found.values() for i in some}
    tables = {
        "posts": map(_post_row, reversed(found["questions"] + found["answers"])),
        "comments": map(_comment_row, found["comments"]),
        "users": ({"Id": n, "DisplayName": user["display_name"]} for n, user in users.items()),
    }
    for name, rows in tables.items():
        write_table(folder, name, rows)
    return folder


def write_table(folder, name, rows):
    with (folder / f"{name.title()}.xml").open("w", encoding="utf-8-sig", newline="\r\n") as file:
        file.write(f'<?xml version="1.0" encoding="utf-8"?>\n<{name}>\n')
        for row in rows:
            fields = " ".join(f"{key}={quoteattr(str(value))}" for key, value in row.items())
            file.write(f"  <row {fields} />\n")
        file.write(f"</{name}>")


def dump_time(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.250")


def _row(item):
    created = dump_time(item["creation_date"])
    return {"CreationDate": created, "Score": item["score"], "ContentLicense": LICENCE}


def _post_row(item):
    row = _row(item) | {"Body": item["body"], "OwnerUserId": item["owner"]["user_id"]}
    if "answer_id" in item:
        return {"Id": item["answer_id"], "PostTypeId": 2, "ParentId": item["question_id"]} | row
    tags = "".join(f"<{tag}>" for tag in item["tags"])
    return {"Id": item["question_id"], "PostTypeId": 1, "Title": "Q & A", "Tags": tags} | row


def _comment_row(item):
    row = {"Id": item["comment_id"], "PostId": item["post_id"], "UserId": item["owner"]["user_id"]}
    return row | _row(item) | {"Text": item["body_markdown"].replace("&amp;", "&")}


def _without_body(item):
    return {key: value for key, value in item.items() if not key.startswith("body")}


def _error(number, message):
    return {"error_id": number, "error_name": "bad_parameter", "error_message": message}
