"""A post's body, built from HTML, Markdown or plain text."""

from slicecore.body.html import body_of, body_of_html
from slicecore.body.markdown import body_of_markdown
from slicecore.body.model import Attachment, Body
from slicecore.body.plain import body_of_mail, urls_in
from slicecore.body.quotes import Quote

__all__ = [
    "Attachment",
    "Body",
    "Quote",
    "body_of",
    "body_of_html",
    "body_of_mail",
    "body_of_markdown",
    "urls_in",
]
