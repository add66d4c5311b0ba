"""Walks a member list, and opens profiles only if the list shows no websites."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from indexwalk.engine import Document
from indexwalk.page import Kind, Member, Page
from indexwalk.reader import BoardReader
from indexwalk.urls.boards import web_address
from indexwalk.walk.paging import Pager, Template
from seeds_mining.members import generic
from seeds_mining.miner import Miner, SiteSettings
from slicecore.adapter import Context, Output, Task
from slicecore.errors import Missed
from slicecore.records import Gap, Reason, Seed
from slicecore.urls import host_of

MEMBERLIST = "memberlist"
_SHOWS_WEBSITES = "the list shows websites"
_FIRST_READ = "first page read"
_AFTER_THE_LIST = 1
_ADVICE: dict[str | None, str] = {
    Reason.LOGIN: "guests may not see the members; a member can pass --cookies",
    Reason.ERROR_PAGE: "the board answered with an error message",
    None: "no member list was found here: give the list's own address",
}


@dataclass
class _Fetched:
    page: Page
    document: Document

    def miss(self) -> Missed:
        problem = self.page.problem
        if not problem and self.page.kind == Kind.OTHER:
            problem = Reason.LOGIN if generic.asks_for_password(self.document) else None
        return Missed(problem or Reason.NOT_UNDERSTOOD, self.page.url, _ADVICE.get(problem, ""))


class MemberListMiner(Miner[SiteSettings]):
    def first_tasks(self) -> Iterator[Task]:
        yield _task("start", self.settings.url)

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        if task.key.startswith("profile:"):
            yield from self._profile(task, ctx)
            return
        try:
            fetched = _fetch(ctx, task.args["url"])
            members, pager = _listed(fetched, task.args.get("page"))
            if not members and task.key == "start" and (url := _list_address(fetched)):
                yield _task("list", url)
            elif not members:
                raise fetched.miss()
            else:
                yield from self._list_page(task, ctx, fetched, members, pager)
        except Missed as missed:
            yield missed.gap
            if "page" in task.args and missed.gap.reason != Reason.LOGIN:
                known = task.args["page"], task.args["last"], Template(*task.args["template"])
                yield from _following(ctx, Pager(*known))

    def _list_page(
        self, task: Task, ctx: Context, fetched: _Fetched, members: list[Member], pager: Pager
    ) -> Iterator[Output]:
        mark = f"seen:{zlib.crc32(' '.join(member.id for member in members).encode())}"
        if ctx.state.get(mark, task.key) != task.key:
            yield Gap(Reason.LISTING_CAP, fetched.page.url, "it repeats an earlier page")
            return
        ctx.state.set(mark, task.key)
        websites = [member.website for member in members if member.website]
        yield from self._seeds(websites)
        if websites or generic.has_website_column(fetched.document):
            ctx.state.set(_SHOWS_WEBSITES, True)
        if not ctx.state.get(_SHOWS_WEBSITES):
            yield from (_task(f"profile:{m.id}", m.url, _AFTER_THE_LIST) for m in members)
        if "page" not in task.args:
            ctx.state.set(_FIRST_READ, pager.number)
            pager.number = 0
        yield from _following(ctx, pager)

    def _profile(self, task: Task, ctx: Context) -> Iterator[Output]:
        if ctx.state.get(_SHOWS_WEBSITES):  # A later page of the list had some.
            return
        fetched = _fetch(ctx, task.args["url"])
        if fetched.page.kind == Kind.PROFILE:
            yield from self._seeds(fetched.page.websites)
        elif website := generic.profile_website(fetched.document):
            yield from self._seeds([website])
        elif fetched.page.problem or "login" in fetched.page.url.lower():
            raise fetched.miss()

    def _seeds(self, websites: list[str]) -> Iterator[Seed]:
        for url in sorted(set(filter(None, map(web_address, websites)))):
            yield Seed(url, MEMBERLIST, self.settings.url)


def _task(key: str, url: str, phase: int = 0, **args: Any) -> Task:
    return Task(key, host_of(url), {"url": url, **args}, phase=phase)


def _fetch(ctx: Context, url: str) -> _Fetched:
    reply = ctx.http.get(url)
    if reply.status in (401, 403):
        raise Missed(Reason.LOGIN, url, _ADVICE[Reason.LOGIN])
    text = reply.expect_ok().text()
    page = BoardReader().read(text, reply.url)
    if page.problem == Reason.TOO_LARGE:
        raise Missed(Reason.TOO_LARGE, url, "its tags are nested too deep")
    return _Fetched(page, Document(text, reply.url))


def _listed(fetched: _Fetched, number: int | None) -> tuple[list[Member], Pager]:
    page, document = fetched.page, fetched.document
    if page.kind == Kind.MEMBERLIST and page.members:
        return page.members, page.pager if page.pager.template else generic.pager(document, number)
    is_another_kind = page.problem or (page.kind != Kind.OTHER and page.engine != "generic")
    if is_another_kind or not (number or generic.is_called_a_list(document)):
        return [], Pager()
    return generic.listed_members(document), generic.pager(document, number)


def _list_address(fetched: _Fetched) -> str | None:
    url = fetched.page.member_list_url or generic.list_link(fetched.document)
    return None if url == fetched.page.url or fetched.page.problem else url


def _following(ctx: Context, pager: Pager) -> Iterator[Task | Gap]:
    """The walk goes from page 1, and steps over the page that it was started on."""
    number = pager.number + 1
    number += number == ctx.state.get(_FIRST_READ)
    if number <= pager.last and pager.template:
        url = (number == 1 and pager.first_url) or pager.template.url(number)
        yield _task(f"list:{number}", url, page=number, last=pager.last, template=[*pager.template])
    elif number <= pager.last:
        yield Gap(Reason.NOT_UNDERSTOOD, pager.first_url or "", "its further pages cannot be found")
