"""Turns Flarum's JSON:API documents into records, from the API or from inside a page."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from harvesters.kit.probes import SavedThread
from harvesters.kit.sites import embedded_json, picked
from slicecore.body import body_of_html
from slicecore.http.messages import Response
from slicecore.records import Author, Forum, Post, Thread

Resource = dict[str, Any]
_POST_MENTION = re.compile(r'<a [^>]*class="PostMention"[^>]*data-id="(\d+)"')


class JsonApiDocument:
    """A reply's resources, which name each other by type and id. `root` is the forum's address."""

    def __init__(self, data: Any, root: str) -> None:
        self.root = root
        self.included = {(each["type"], each["id"]): each for each in data.get("included") or []}

    def related(self, resource: Resource, name: str) -> list[Resource]:
        """Return the resources of a relationship. One that is not included has only its id."""
        named = ((resource.get("relationships") or {}).get(name) or {}).get("data") or []
        names: list[Resource] = named if isinstance(named, list) else [named]
        return [self.included.get((each["type"], each["id"]), each) for each in names]

    def tags(self, discussion: Resource) -> list[Resource]:
        """Return a discussion's tags, beginning with the one that serves best as its forum."""

        def rank(tag: Resource) -> tuple[bool, bool]:
            return not tag["attributes"].get("isChild"), tag["attributes"].get("position") is None

        tags = [tag for tag in self.related(discussion, "tags") if "attributes" in tag]
        return sorted(tags, key=rank)

    def forums(self, discussion: Resource) -> Iterator[Forum]:
        for tag in self.tags(discussion):
            parent_id = next((parent["id"] for parent in self.related(tag, "parent")), None)
            url = f"{self.root}/t/{tag['attributes']['slug']}"
            yield Forum(tag["id"], tag["attributes"]["name"], parent_id, url)

    def thread(self, discussion: Resource) -> Thread:
        fields, tags = discussion["attributes"], self.tags(discussion)
        names = [tag["attributes"]["name"] for tag in tags]
        return Thread(
            discussion["id"],
            time_of(discussion),
            fields.get("title"),
            tags[0]["id"] if tags else None,
            f"{self.root}/d/{discussion['id']}",
            meta=picked(fields, "isSticky", "isLocked") | {"tags": names},
        )

    def post_records(self, post: Resource, thread_id: str) -> Iterator[Post | Author]:
        fields = post["attributes"]
        author_id = name = None
        for user in self.related(post, "user"):
            author_id, name = user["id"], user.get("attributes", {}).get("username")
            yield Author(author_id, name, name and f"{self.root}/u/{name}")
        url = f"{self.root}/d/{thread_id}"
        html = "" if fields.get("renderFailed") else fields.get("contentHtml") or ""
        mention = _POST_MENTION.search(html)
        is_answer = mention and re.search(rf"/d/{re.escape(thread_id)}\b", mention[0])
        yield Post(
            post["id"],
            thread_id,
            time_of(post),
            body=body_of_html(html, url),
            author=name,
            author_id=author_id,
            parent_id=mention[1] if mention and is_answer else None,
            opening=fields["number"] == 1,
            url=f"{url}/{fields['number']}",
            edited_at=time_of(post, "editedAt") if fields.get("editedAt") else None,
            deleted=bool(fields.get("isHidden")) or fields.get("isApproved") is False,
            meta=picked(fields, "number", "likesCount"),
        )


def time_of(resource: Resource, name: str = "createdAt") -> datetime:
    """A discussion whose posts are all gone has no last post, so its start stands in."""
    fields = resource["attributes"]
    return datetime.fromisoformat(fields.get(name) or fields["createdAt"])


def is_comment(resource: Resource) -> bool:
    """Other posts are notices, such as that the title was changed."""
    return bool(resource.get("attributes", {}).get("contentType") == "comment")


def payload_of(page: Response) -> tuple[Any, dict[str, Any]]:
    """Return the API's reply that a page carries, if any, and the forum's attributes."""
    payload = embedded_json(page, "flarum-json-payload")
    [forum] = [each for each in payload["resources"] if each["type"] == "forums"]
    return payload.get("apiDocument"), forum["attributes"]


def read_page(page: Response) -> SavedThread | None:
    data, forum = payload_of(page)
    discussion = (data or {}).get("data")
    if not isinstance(discussion, dict) or discussion["type"] != "discussions":
        return None
    document = JsonApiDocument(data, forum["baseUrl"])
    records: list[Forum | Post | Author] = list(document.forums(discussion))
    for post in filter(is_comment, document.included.values()):
        # A page also carries posts from elsewhere that mention its own.
        owners = [owner["id"] for owner in document.related(post, "discussion")]
        has_words = "contentHtml" in post["attributes"] and not post["attributes"].get(
            "renderFailed"
        )
        if has_words and owners == [discussion["id"]]:
            records += document.post_records(post, discussion["id"])
    count = discussion["attributes"].get("commentCount")
    return SavedThread(document.thread(discussion), records, count)
