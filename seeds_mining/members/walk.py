"""Walks a member list, and opens profiles only if the list shows no websites."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from indexwalk import members as member_pages
from indexwalk.engine import Document
from indexwalk.page import Kind, Member, Page
from indexwalk.reader import BoardReader
from indexwalk.urls.boards import web_address
from indexwalk.walk.paging import Pager, Template
from seeds_mining.miner import MinedSiteSettings, Miner
from slicecore.adapter import Context, Output, Task, TaskArgs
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
class StartPageTask(TaskArgs):
    """Read the address that the user gave: a member list, or a page that links to one."""

    kind = "start"
    url: str


@dataclass
class MemberListTask(TaskArgs):
    """Read a page of the list. All but the first page read have the pager that led to them."""

    kind = "list"
    url: str
    page: int | None = None
    last: int = 1
    template: Template | None = None


@dataclass
class MemberProfileTask(TaskArgs):
    kind = "profile"
    url: str


@dataclass
class _FetchedPage:
    page: Page
    document: Document

    def miss(self) -> Missed:
        problem = self.page.problem
        if not problem and self.page.kind == Kind.OTHER:
            has_password_box = self.document.root.find(".//input[@type='password']") is not None
            problem = Reason.LOGIN if has_password_box else None
        return Missed(problem or Reason.NOT_UNDERSTOOD, self.page.url, _ADVICE.get(problem, ""))


class MemberListMiner(Miner[MinedSiteSettings]):
    def first_tasks(self) -> Iterator[Task]:
        yield _task("start", StartPageTask(self.settings.url))

    def run(self, task: Task, ctx: Context) -> Iterator[Output]:
        match task.args_as(StartPageTask, MemberListTask, MemberProfileTask):
            case StartPageTask(url):
                yield from self._start(url, task.key, ctx)
            case MemberListTask() as args:
                yield from self._list(args, task.key, ctx)
            case MemberProfileTask(url):
                yield from self._profile(url, ctx)

    def _start(self, url: str, key: str, ctx: Context) -> Iterator[Output]:
        fetched = _fetch(ctx, url)
        members, pager = _listed(fetched, None)
        if not members and (list_url := _list_address(fetched)):
            yield _task("list", MemberListTask(list_url))
            return
        yield from self._list_page(key, ctx, fetched, members, pager, is_first=True)

    def _list(self, args: MemberListTask, key: str, ctx: Context) -> Iterator[Output]:
        try:
            fetched = _fetch(ctx, args.url)
            members, pager = _listed(fetched, args.page)
            yield from self._list_page(key, ctx, fetched, members, pager, is_first=not args.page)
        except Missed as missed:
            yield missed.gap
            if args.page and missed.gap.reason != Reason.LOGIN:
                yield from _following(ctx, Pager(args.page, args.last, args.template))

    def _list_page(
        self,
        key: str,
        ctx: Context,
        fetched: _FetchedPage,
        members: list[Member],
        pager: Pager,
        is_first: bool,
    ) -> Iterator[Output]:
        if not members:
            raise fetched.miss()
        content_key = f"seen:{zlib.crc32(' '.join(member.id for member in members).encode())}"
        if ctx.state.get(content_key, key) != key:
            yield Gap(Reason.LISTING_CAP, fetched.page.url, "it repeats an earlier page")
            return
        ctx.state.set(content_key, key)
        websites = [member.website for member in members if member.website]
        yield from self._seeds(websites)
        if websites or member_pages.has_website_column(fetched.document):
            ctx.state.set(_SHOWS_WEBSITES, True)
        if not ctx.state.get(_SHOWS_WEBSITES):
            for member in members:
                yield _task(f"profile:{member.id}", MemberProfileTask(member.url), _AFTER_THE_LIST)
        if is_first:
            ctx.state.set(_FIRST_READ, pager.number)
            pager.number = 0
        yield from _following(ctx, pager)

    def _profile(self, url: str, ctx: Context) -> Iterator[Output]:
        if ctx.state.get(_SHOWS_WEBSITES):  # A later page of the list showed websites after all.
            return
        fetched = _fetch(ctx, url)
        if fetched.page.kind == Kind.PROFILE:
            yield from self._seeds(fetched.page.websites)
        elif website := member_pages.profile_website(fetched.document):
            yield from self._seeds([website])
        elif fetched.page.problem or "login" in fetched.page.url.lower():
            raise fetched.miss()

    def _seeds(self, websites: list[str]) -> Iterator[Seed]:
        for url in sorted(set(filter(None, map(web_address, websites)))):
            yield Seed(url, MEMBERLIST, self.settings.url)


def _task(
    key: str, args: StartPageTask | MemberListTask | MemberProfileTask, phase: int = 0
) -> Task:
    return Task.of(args, key, host_of(args.url), phase=phase)


def _fetch(ctx: Context, url: str) -> _FetchedPage:
    response = ctx.http.get(url)
    if response.status in (401, 403):
        raise Missed(Reason.LOGIN, url, _ADVICE[Reason.LOGIN])
    text = response.expect_ok().text()
    page = BoardReader().read(text, response.url)
    if page.problem == Reason.TOO_LARGE:
        raise Missed(Reason.TOO_LARGE, url, "it passes a limit on pages: see docs/deploying.md")
    return _FetchedPage(page, Document(text, response.url))


def _listed(fetched: _FetchedPage, number: int | None) -> tuple[list[Member], Pager]:
    page, document = fetched.page, fetched.document
    if page.kind == Kind.MEMBERLIST and page.members:
        return page.members, page.pager if page.pager.template else member_pages.member_list_pager(
            document, number
        )
    is_another_kind = page.problem or (page.kind != Kind.OTHER and page.engine != "generic")
    if is_another_kind or not (number or member_pages.is_called_a_list(document)):
        return [], Pager()
    return member_pages.listed_members(document), member_pages.member_list_pager(document, number)


def _list_address(fetched: _FetchedPage) -> str | None:
    url = fetched.page.member_list_url or member_pages.member_list_url(fetched.document)
    return None if url == fetched.page.url or fetched.page.problem else url


def _following(ctx: Context, pager: Pager) -> Iterator[Task | Gap]:
    """Yield the next page's task. The walk goes from page 1, and skips the page it began on."""
    number = pager.number + 1
    number += number == ctx.state.get(_FIRST_READ)
    if number <= pager.last and pager.template:
        url = (number == 1 and pager.first_url) or pager.template.url(number)
        yield _task(f"list:{number}", MemberListTask(url, number, pager.last, pager.template))
    elif number <= pager.last:
        yield Gap(Reason.NOT_UNDERSTOOD, pager.first_url or "", "its further pages cannot be found")
