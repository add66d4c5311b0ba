"""Turns questions, answers, comments and users, in the API's shape, into records."""

from collections.abc import Iterator
from html import unescape
from typing import Any

from harvesters.stackexchange.sites import site_in, url_of
from slicecore.body import Body, body_of_html, body_of_markdown
from slicecore.http.messages import Response
from slicecore.limits import TooLarge
from slicecore.records import Author, Forum, Gap, Post, Reason, Record, Thread
from slicecore.window import Selection, from_epoch

Item = dict[str, Any]
_NOT_META = frozenset(
    "question_id answer_id comment_id post_id creation_date last_edit_date owner title link "
    "body body_markdown answers comments user_id display_name".split()
)
_THREAD_META = ("tags", "score", "view_count", "answer_count", "accepted_answer_id")
_PATHS = {"question": "questions", "answer": "a", "comment": "posts/comments"}


def kind_of(item: Item) -> str:
    return "comment" if "comment_id" in item else "answer" if "answer_id" in item else "question"


def number_of(item: Item) -> int:
    return int(item[f"{kind_of(item)}_id"])


class RecordBuilder:
    """`site` is None for a dump that does not say where it is from. Its posts have no address."""

    def __init__(self, site: str | None, selection: Selection) -> None:
        self._site = site
        self._url = url_of(site) if site else ""
        self._selection = selection

    def follow_link(self, question: Item) -> None:
        """Take the site's host from a question's link, since the site may have been renamed."""
        if site := site_in(question.get("link", "")):
            self._url = url_of(site)

    def forum(self) -> list[Forum]:
        return [Forum(self._site, self._site, url=f"{self._url}/")] if self._site else []

    def author(self, user: Item) -> Author:
        url = self._address("users", user["user_id"])
        return Author(str(user["user_id"]), _name(user), url, _meta(user))

    def records(
        self, item: Item, question: int, response: Response | None = None
    ) -> Iterator[Record]:
        is_question = kind_of(item) == "question"
        if not is_question and not self._selection.wants_reply(from_epoch(item["creation_date"])):
            return
        try:
            post = self._post(item, question, self._body(item))
        except TooLarge as fault:
            post = self._post(item, question, Body("", item["body"]))
            yield Gap(Reason.TOO_LARGE, post.url or post.id, f"no text: {fault}", retry=False)
        yield post.cite(response) if response else post
        if is_question:
            meta = {key: item[key] for key in _THREAD_META if key in item}
            title = unescape(item.get("title", ""))
            yield Thread(post.id, post.created_at, title, self._site, post.url, meta=meta)

    def _post(self, item: Item, question: int, body: Body) -> Post:
        kind, number, owner = kind_of(item), number_of(item), item.get("owner") or {}
        parent = {"question": None, "answer": question, "comment": item.get("post_id")}[kind]
        edited = item.get("last_edit_date")
        reputation = {"owner_reputation": owner["reputation"]} if "reputation" in owner else {}
        return Post(
            id=f"c{number}" if kind == "comment" else str(number),
            thread_id=str(question),
            created_at=from_epoch(item["creation_date"]),
            body=body,
            author=_name(owner),
            author_id=str(owner["user_id"]) if "user_id" in owner else None,
            parent_id=None if parent is None else str(parent),
            opening=kind == "question",
            url=self._address(_PATHS[kind], number),
            edited_at=from_epoch(edited) if edited else None,
            deleted="deletion_date" in item,
            meta=_meta(item) | reputation | {"post_type": kind},
        )

    def _body(self, item: Item) -> Body:
        """The dump has comments only as Markdown, so that is their text on both routes."""
        if kind_of(item) == "comment" and "body_markdown" in item:
            text = unescape(item["body_markdown"])
            return body_of_markdown(text, self._url, item.get("body") or None)
        return body_of_html(item.get("body", ""), self._url)

    def _address(self, path: str, number: int) -> str | None:
        return f"{self._url}/{path}/{number}" if self._url else None


def _name(user: Item) -> str | None:
    return unescape(user.get("display_name", "")) or None


def _meta(item: Item) -> Item:
    return {key: value for key, value in item.items() if key not in _NOT_META}
