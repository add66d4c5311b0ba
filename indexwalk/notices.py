"""Tells from its words why a page of an unknown engine has no rows or posts."""

import re

from indexwalk.parked import PARKED_PHRASE
from slicecore.markup import Element
from slicecore.records import Reason

PARKED = "parked domain"
ARCHIVE_ERROR = "archive's error page"
_DENIED = re.compile(
    r"(?:must|need to|have to|requires you to) (?:be )?(?:log|sign|regist)"
    r"(?!.{0,40} to (?:create|post|reply|start|comment))"
    r"|(?:not|n't) have (?:the )?(?:permission|access)(?! to (?:post|create))|no permission"
    r"|not authori|off limits|access denied|only registered|members only"
    r"|please (?:log|sign) ?in to (?:view|see|access)|keine berechtigung|нет доступа|没有权限",
    re.IGNORECASE,
)
_ERROR = re.compile(
    r"\berror\b|not found|(?:not|n't) exist|bad request|invalid (?:thread|topic|forum)"
    r"|incorrect or outdated|maintenance|\bfehler\b|\berreur\b|ошибка",
    re.IGNORECASE,
)
_ARCHIVE_ERROR = re.compile(
    r"wayback machine (?:has not|doesn.t have)|excluded from the wayback|response at crawl time",
    re.IGNORECASE,
)
_LOGIN_TITLE = re.compile(r"(?:log|sign) ?in|anmeld|connexion|вход", re.IGNORECASE)
_OWN_WORDS = (
    "//text()[not(ancestor::a or ancestor::script or ancestor::style or ancestor::select"
    " or ancestor::nav or ancestor::footer)]"
)
_SHORT_PAGE = 3000


def problem_of(root: Element) -> str | None:
    """Return the reason that a short page gives for having no content, if it gives one."""
    texts: list[str] = root.xpath(_OWN_WORDS, smart_strings=False)  # type: ignore[assignment]
    if sum(len(text.strip()) for text in texts) > 2 * _SHORT_PAGE:
        return None
    words = " ".join(" ".join(texts).split())
    if _ARCHIVE_ERROR.search(words):
        return ARCHIVE_ERROR
    if PARKED_PHRASE.search(words):
        return PARKED
    if _DENIED.search(words):
        return Reason.LOGIN
    if len(words) > _SHORT_PAGE:
        return None
    if _ERROR.search(words):
        return Reason.ERROR_PAGE
    has_password = root.find(".//input[@type='password']") is not None
    is_login = has_password and _LOGIN_TITLE.search(root.findtext(".//title") or "")
    return Reason.LOGIN if is_login else None
