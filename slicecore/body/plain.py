"""Builds a body from the plain text of mail and news."""

import re
from collections.abc import Iterator

from slicecore.body.model import Body

_SIGNATURE_RULE = re.compile(r"^-- $", re.MULTILINE)
_QUOTE_MARKS = re.compile(r"^>(?: ?>)* ?", re.MULTILINE)
_URL = re.compile(r"""(?:https?://|(?<![\w./@-])www\.(?=\w))[^\s<>"`\[\]]{2,2000}""", re.IGNORECASE)


def body_of_mail(text: str) -> Body:
    """Return the body of a message, whose signature follows its last `-- ` line."""
    signature = ""
    *above, last = _SIGNATURE_RULE.split(text)
    if above:
        text = "-- ".join(above)
        signature = last.strip("\n")
    text = _QUOTE_MARKS.sub(lambda marks: "> " * marks[0].count(">"), text)
    text = text.strip("\n").rstrip()
    return Body(text, links=list(dict.fromkeys(urls_in(text))), signature=signature)


def urls_in(text: str) -> Iterator[str]:
    """Yield the web addresses written out in plain text, without the punctuation after them."""
    for found in _URL.findall(text):
        url = found.rstrip(".,;:!?'*)")
        unclosed = url.count("(") - url.count(")")
        stripped = found.count(")", len(url))
        url += ")" * min(unclosed, stripped)
        yield f"http://{url}" if url[0] in "wW" else url
