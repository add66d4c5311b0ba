"""A site's two names: its host, and the short one that the API takes."""

import re

_OWN_DOMAINS = ("stackoverflow", "serverfault", "superuser", "askubuntu", "stackapps")
# Sites that moved to another host. Their dumps can still bear the first name.
_RENAMED = {
    "avp": "video",
    "beer": "alcohol",
    "cogsci": "psychology",
    "health": "medicalsciences",
    "moderators": "communitybuilding",
    "programmers": "softwareengineering",
    "writers": "writing",
}
_HOST = re.compile(
    rf"(?:[a-z0-9]+\.)*(?:(?:stackexchange|{'|'.join(_OWN_DOMAINS)})\.com|mathoverflow\.net)"
)


def site_in(text: str) -> str | None:
    """The site whose host stands in an address or a file's name."""
    found = _HOST.search(text.lower())
    if not found or found[0] == "stackexchange.com":
        return None
    return found[0].removeprefix("www.").removesuffix(".com").removesuffix(".stackexchange")


def url_of(site: str) -> str:
    """The site's address of today. A renamed site's two names give the same one."""
    site = ".".join(_RENAMED.get(part, part) for part in site.split("."))
    if site.endswith("mathoverflow"):
        return f"https://{site}.net"
    if site.endswith(".net"):
        return f"https://{site}"
    domain = "com" if site.endswith(_OWN_DOMAINS) else "stackexchange.com"
    return f"https://{site}.{domain}"
