"""Finds the addresses of files in posts, pages and style sheets."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from slicecore.body import Attachment
from slicecore.body.html import is_smiley
from slicecore.http.messages import Response
from slicecore.markup import Element, parse_html, words_of
from slicecore.urls import absolute, site_or_empty, without_session

IN_MESSAGE = "mid:"  # RFC 2392's scheme, for a part of a mail message.
_LONGEST_ADDRESS = 2000
_LARGEST_SHEET = 4 << 20
_UPLOAD = re.compile(
    r"/download/file[^/]*[?&@F]id=|/download\w*\.\w+(\W|%3F)id=|[/?]attachments?/|/attachment\w*\.\w+\W+\w"
    r"|dlattach|filedata/fetch|attach_id=|act=attach|/uploads/|/assets/files/"
    # HTTrack gives a script's download the name that it was sent under, and a hash of its query.
    r"|[0-9a-f]{4}\.(?!html?\b|php)\w{2,4}\?(aid|attachmentid|id|thumbnail)=",
    re.IGNORECASE,
)
_NO_UPLOAD = re.compile(r"avatar|/emoji/|/uploads/(profile|system)/", re.IGNORECASE)
_UPLOAD_CLASSES = {"attachment", "lightbox", "ipsAttachLink"}  # These may lead to another host.
_UPLOAD_HOSTS = {"i.redd.it", "i.sstatic.net", "i.stack.imgur.com", "uploads.disquscdn.com"}
_MARKDOWN_IMAGE = re.compile(r"!\[[^\]\n]{0,300}\]\((https?://[^\s)]+)")
_IN_STYLE = re.compile(r"""url\(\s*["']?([^"'()\s]+)|@import\s+["']([^"']+)""", re.IGNORECASE)
_IN_SRCSET = re.compile(r"(?:^|,)\s*([^\s,]+)")
_FILE_NAME = re.compile(r"[^/]+\.(?!php|aspx?$|cgi$|pl$)[a-z]\w{0,4}", re.IGNORECASE)
_NEEDED_LINKS = {"stylesheet", "icon"}


def files_of_post(post: Any, links: list[str], with_images: bool) -> list[Attachment]:
    """Return a stored post's attachments and, if asked, its other images, each address once."""
    base = post.url if (post.url or "").startswith("http") else ""
    shown = list(_in_html(post.html, base)) if post.html else []
    if not post.html:
        pictures = _MARKDOWN_IMAGE.findall(post.text)
        shown = [(Attachment(url, is_inline=True), False) for url in pictures]
    uploads = [Attachment(url) for url in links if site_or_empty(url) in _UPLOAD_HOSTS]
    named = list(_named_in_meta(post.id, post.meta or {}))
    attached = {each.url for each in named}
    found: dict[str | None, Attachment] = {}
    for file, is_upload in shown:
        if is_upload or file.url in attached or (with_images and file.is_inline):
            found.setdefault(file.url, file)
    for file in named + uploads:
        known = found.setdefault(file.url, file)
        known.name = known.name or file.name
    return [file for url, file in found.items() if url and len(url) <= _LONGEST_ADDRESS]


def part_address(post_id: str, number: int) -> str:
    return f"{IN_MESSAGE}{quote(post_id.strip('<>'), safe='@')}/{number}"


def name_in(url: str) -> str | None:
    """Return the file's name that an address ends in, unless that is a script's."""
    last = unquote(urlsplit(url).path).rpartition("/")[2]
    return last if _FILE_NAME.fullmatch(last) else None


def page_resources(page: Response) -> dict[str, bool]:
    """Return the addresses of a page's styles and pictures. True marks one in the page's body."""
    if "html" not in (page.header("Content-Type") or "html"):
        return {}
    root = parse_html(page.text())
    stated = next((each.get("href") for each in root.iter("base")), None)
    base = absolute(page.url, stated) or page.url
    found: dict[str, bool] = {}
    for element in root.iter("*"):
        pictures = [element.get("background"), *_style_addresses(element.get("style") or "")]
        others = _style_addresses(element.text or "") if element.tag == "style" else []
        if element.tag in ("img", "input"):
            choices = _IN_SRCSET.findall(element.get("srcset") or "")
            pictures += [element.get("src"), element.get("data-src"), *choices]
        elif element.tag == "link" and _NEEDED_LINKS & set(element.get("rel", "").lower().split()):
            others = [element.get("href") or ""]
        found |= dict.fromkeys(_resolved(base, pictures), True)
        found |= dict.fromkeys(_resolved(base, others), False)
    return found


def style_resources(sheet: Response) -> list[str]:
    """Return the addresses of the pictures, fonts and other sheets that a style sheet names."""
    content = sheet.body
    if sheet.file:
        sheet.file.seek(0)
        content = sheet.file.read(_LARGEST_SHEET)
    return _resolved(sheet.url, _style_addresses(content.decode(errors="replace")))


def _style_addresses(style: str) -> list[str]:
    return [in_url or imported for in_url, imported in _IN_STYLE.findall(style)]


def _resolved(base: str, addresses: list[Any]) -> list[str]:
    urls = (absolute(base, (address or "").partition("#")[0]) for address in addresses)
    return [without_session(url) for url in urls if url and len(url) <= _LONGEST_ADDRESS]


def _in_html(html: str, base: str) -> Iterator[tuple[Attachment, bool]]:
    """Yield each image and link, and whether it is an upload to the post's own site."""
    if not re.search("<(a|img)\\b", html, re.IGNORECASE):
        return
    for element in parse_html(f"<div>{html}").iter("a", "img"):
        is_image = element.tag == "img"
        if is_image and is_smiley(element):
            continue
        address = element.get("data-src") or element.get("src") if is_image else element.get("href")
        for url in _resolved(base, [address]):
            is_upload = _is_upload(url, base) or bool(_UPLOAD_CLASSES & _classes(element))
            yield Attachment(url, _label(element), is_inline=is_image), is_upload


def _is_upload(url: str, base: str) -> bool:
    if site_or_empty(url) in _UPLOAD_HOSTS:
        return True
    return site_or_empty(url) == site_or_empty(base) and has_path_of_upload(url)


def has_path_of_upload(url: str) -> bool:
    return bool(_UPLOAD.search(url)) and not _NO_UPLOAD.search(url)


def _classes(element: Element) -> set[str]:
    return set((element.get("class") or "").split())


def _label(element: Element) -> str | None:
    labels = (words_of(element), element.get("alt"), element.get("title"))
    return next((label for label in labels if label and _FILE_NAME.fullmatch(label)), None)


def _named_in_meta(post_id: str, meta: dict[str, Any]) -> Iterator[Attachment]:
    """Boards and APIs list addresses, and mail lists the names of a message's parts."""
    listed = meta.get("attachments")
    if not isinstance(listed, list):
        return
    names = meta.get("upload_names") or []
    for number, entry in enumerate(map(str, listed)):
        if not entry.startswith(("http://", "https://")):
            yield Attachment(part_address(post_id, number), entry)
            continue
        for url in _resolved("", [entry]):
            yield Attachment(url, names[number] if len(names) == len(listed) else None)
