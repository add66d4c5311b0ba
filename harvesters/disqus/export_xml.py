"""Splits a forum's XML export into threads and comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from harvesters.disqus.records import Fields, scrubbed
from harvesters.kit.input_files import InputFile
from harvesters.kit.two_pass import Located, ParseError
from harvesters.kit.xml_records import XmlLayout, elements_in, local_name

_ID = "{http://disqus.com/disqus-internals}id"
_LAYOUT = XmlLayout(
    "Disqus",
    ("disqus", "thread", "post"),
    b'<disqus xmlns="http://disqus.com" xmlns:dsq="http://disqus.com/disqus-internals">',
    re.compile(rb"(?=<post [^<>]{0,99}>|<thread [^<>]{0,99}[^/]>(?!\s*</thread))"),
    lambda element: element.getparent().getparent() is None,
)


@dataclass(slots=True)
class ExportRecord:
    """A thread or a comment, in the API's shape. `kind` is "thread" or "post"."""

    kind: str
    fields: Fields

    @property
    def thread_id(self) -> str:
        return str(self.fields.get("thread" if self.kind == "post" else "id") or "")

    @property
    def has_ids(self) -> bool:
        return bool(self.fields["id"] and self.thread_id)


def records_in(member: InputFile, most_bytes: int) -> Iterator[Located[ExportRecord] | ParseError]:
    for found in elements_in(member, _LAYOUT, most_bytes):
        yield replace(found, value=_record(found.value)) if isinstance(found, Located) else found


def _record(element: Any) -> ExportRecord:
    fields = scrubbed(_fields(element))
    if identifier := fields.pop("id", None):  # The site's own name for it.
        fields["identifiers"] = [identifier]
    fields["id"] = element.get(_ID)
    return ExportRecord(local_name(element), fields)


def _fields(element: Any) -> Fields:
    fields: Fields = {}
    for child in element.iterchildren("{*}*"):
        name = local_name(child)
        if name == "author":
            fields[name] = _fields(child)
        elif name.startswith("is"):
            fields[name] = _text(child).lower() in ("true", "1")
        else:
            fields[name] = _text(child)
    return fields


def _text(element: Any) -> str:
    """Return the id that an element refers to, or else its text."""
    text = "".join(element.itertext()) if len(element) else element.text
    return str(element.get(_ID) or text or "").strip()
