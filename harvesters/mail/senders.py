"""Reads who wrote a message, also where a list has put its own address in From."""

import re
from collections.abc import Callable
from email.utils import getaddresses
from typing import NamedTuple

_LONGEST_ADDRESS = 250
_VIA = re.compile(r"(?P<name>.+?) \(?via (?P<list>\w+)")
_LIST_HEADERS = ("to", "sender", "list-post", "x-beenthere")
_ORIGINAL_HEADERS = ("x-original-from", "x-original-sender", "x-mailfrom")


class Sender(NamedTuple):
    name: str | None
    address: str | None


def sender_of(header: Callable[[str], str]) -> Sender:
    """Return the author. `header` gives a header's decoded value, by its name in lower case.

    To pass DMARC, lists rewrite From to "Ann via List <the list's address>". Where no other
    header has her own address, as in Pipermail's files, her name keeps her apart from others.
    """
    sender = _parsed(header("from"))
    via = _VIA.match(sender.name or "")
    if not via or not sender.address:
        return sender
    list_addresses = " ".join(map(header, _LIST_HEADERS)).lower()
    if via["list"].lower() not in sender.address and sender.address not in list_addresses:
        return sender
    name = via["name"].strip("'\"")
    address = _own_address(name, sender.address, header) or f"{name.lower()} via {sender.address}"
    return Sender(name, address[:_LONGEST_ADDRESS])


def _own_address(name: str, list_address: str, header: Callable[[str], str]) -> str | None:
    for original in filter(None, map(header, _ORIGINAL_HEADERS)):
        return _parsed(original).address
    reply_to, copied = (
        [each for each in getaddresses([header(field)]) if each[1].lower() != list_address]
        for field in ("reply-to", "cc")
    )
    # A list that has replies sent to itself moves the author to Cc, among other people.
    named = [each for each in reply_to + copied if name in each]
    addresses = (address.lower() for _, address in named or reply_to[:1] if "@" in address)
    return next(addresses, None)


def _parsed(text: str) -> Sender:
    if angled := re.search(r"<([^<>]*)>[^<>]*$", text):
        name, address = text[: angled.start()], angled[1]
    else:
        address, _, name = text.removesuffix(")").partition("(")
    # Pipermail writes "at" for @, in the language of the list.
    address = re.sub(r"^(\S+) (?:at|\w{1,6}(?= \S+\.)) (\S+)$", r"\1@\2", address.strip())
    name = name.strip().strip('"').replace('\\"', '"')
    return Sender(name or address or None, address.lower()[:_LONGEST_ADDRESS] or None)
