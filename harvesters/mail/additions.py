"""Separates an author's words from what lists and archives add: attachment notices and footers."""

import re
from collections.abc import Iterator

from slicecore.body import Attachment, Body, body_of_mail

# Mailman translates "next part" and its notices, so they are known by their shape.
_PART_RULE = re.compile(r"(^-{6,20} ?\w[^\n-]{2,40}-{6,20} *$|-{14} next part -{14}$)", re.M)
_NEXT_PART = "next part"
_NOTICE = re.compile(
    r"(?P<kind>^[^\n>:]{1,100}\n)(?P<fields>(?:^[^\n>:]{1,20}:.{0,400}\n(?:[ \t].{1,400}\n){0,3})"
    r"{0,6}?)^url ?: ?<?(?P<url>[^\s<>]{0,300}attachments/[^\s<>]{1,400})>? *$",
    re.IGNORECASE | re.MULTILINE,
)
_FILE_NAME = re.compile(r"^(?:n[aoe]\w{1,4}|имя) ?: *(.+)", re.IGNORECASE | re.MULTILINE)
_MEDIA_TYPE = re.compile(r": *([a-z]+/[\w.+-]+) *$", re.MULTILINE)
_NO_NAME = ("not available", "non disponible", "no disponible", "nicht verfügbar")
_REMOVAL = re.compile(
    r"^(?:Skipped content of type \w+/[\w.+-]+|\[Non-text portions of this message have been "
    r"removed\]|[ \t]{0,8}\[\[alternative HTML version deleted\]\])",
    re.MULTILINE,
)
_RULE = re.compile(r"(?:[-_=*~+]{10}[-_=*~+ ]*|-- ?|---|--~--~[-~]+)")
_LIST_BUSINESS = re.compile(
    r"^\S*/listinfo/\S+ *$|^.{0,80} mailing list(?: --? \S+@\S+| *\n.{0,80}(?:@| at )\S+) *$"
    r"|^\W{0,9}(?:to unsubscribe|unsubscribe:|you received this message because|yahoo! groups l)",
    re.IGNORECASE | re.MULTILINE,
)
_LONGEST_FOOTER = 20


def body_of_list_mail(text: str, signer: str) -> Body:
    """Return a message's body, with Mailman's notices as attachments and its footer apart."""
    attachments: list[Attachment] = []
    text = "".join(_without_notices(_REMOVAL.sub("", text), attachments))
    lines = text.rstrip().split("\n")
    end = len(lines)
    while (start := _footer_start(lines, end)) is not None:
        end = start
    body = body_of_mail("\n".join(lines[:end]), signer)
    body.footer = "\n".join(lines[end:])
    body.attachments = attachments
    return body


def _without_notices(text: str, attachments: list[Attachment]) -> Iterator[str]:
    """Yield the pieces of text to keep, and add to `attachments` for each notice."""
    pieces = ["", *_PART_RULE.split(text)]
    for rule, part in zip(pieces[::2], pieces[1::2], strict=True):
        notice = _NOTICE.match(part.lstrip("\n"))
        if notice and (rule or notice["kind"].rstrip().endswith("...")):
            attachments.append(_attachment(notice))
            yield notice.string[notice.end() :]
        elif _NEXT_PART in rule:
            yield part
        else:
            yield rule + part


def _attachment(notice: re.Match[str]) -> Attachment:
    named = _FILE_NAME.search(notice["fields"])
    name = named[1].strip() if named else None
    typed = _MEDIA_TYPE.search(notice["fields"])
    usual_type = "text/html" if "html" in notice["kind"].lower() else "text/plain"
    media_type = typed[1] if typed else usual_type
    return Attachment(notice["url"], None if name in _NO_NAME else name, media_type)


def _footer_start(lines: list[str], end: int) -> int | None:
    """Return the last ruled line before `end`, if the lines under it are about the list."""
    for at in reversed(range(max(end - _LONGEST_FOOTER, 0), end)):
        if lines[at].startswith(">"):
            return None
        below = "\n".join(lines[at + 1 : end]).strip()
        if below and _RULE.fullmatch(lines[at]):
            return at if _is_footer(below) else None
    return None


def _is_footer(block: str) -> bool:
    """A footer gets to its business at once. One that is pasted above a reply does not end so."""
    first, *others = block.split("\n\n")
    if not _LIST_BUSINESS.search(first):
        return False
    return not others or bool(re.search(r"://|@|subscri", others[-1], re.IGNORECASE))
