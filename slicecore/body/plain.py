"""Builds a body from the plain text of mail and news."""

import re
from collections.abc import Iterator

from slicecore.body.model import Body
from slicecore.body.quotes import mail_spans

_SIGNATURE_RULE = re.compile(r"^--[ \xa0]*$", re.MULTILINE)
_LONGEST_SIGNATURE, _LONGEST_DOUBTFUL = 20, 8  # Lines.
# Where a reply is written on top, the message that it answers follows the signature.
_ANSWERED = re.compile(
    r"\n\n(?:.{1,200}\n)?.{0,200}:\n\n?>|\n\n>.*\n>|\n-{2,9} ?Original Message", re.IGNORECASE
)
_CONTACT = re.compile(r"https?://|www\.|\w@\w|\w at \w+\.\w|\+\d[\d ()-]{7}")
_SENTENCE = re.compile(r"(?:\b[a-z]+,? ){5}")
_QUOTE_MARKS = re.compile(r"^>(?: ?>)* ?", re.MULTILINE)
_URL = re.compile(r"""(?:https?://|(?<![\w./@-])www\.(?=\w))[^\s<>"`\[\]]{2,2000}""", re.IGNORECASE)


def body_of_mail(text: str, signer: str = "") -> Body:
    """Return the body of a message. `signer` is its author's name."""
    text, signature = _split_signature(text, signer)
    text = _QUOTE_MARKS.sub(lambda marks: "> " * marks[0].count(">"), text)
    text = text.strip("\n").rstrip()
    links = list(dict.fromkeys(urls_in(text)))
    return Body(text, links=links, signature=signature, find_quotes=mail_spans)


def _split_signature(text: str, signer: str) -> tuple[str, str]:
    """Return the text without its signature, and the signature, which follows a `-- ` line."""
    for rule in reversed(list(_SIGNATURE_RULE.finditer(text))[-3:]):
        answered = _ANSWERED.search(text, rule.end())
        end = answered.start() if answered else len(text)
        is_sure = rule[0] != "--"
        if text.count("\n", rule.end(), end) > (
            _LONGEST_SIGNATURE if is_sure else _LONGEST_DOUBTFUL
        ):
            # More than a signature follows, such as a patch, so it ends at its first blank line.
            blank = text.find("\n\n", rule.end() + 1, end)
            end = end if blank < 0 else blank
        signature = text[rule.end() : end].strip("\n")
        if is_sure or _looks_signed(signature, signer):
            return text[: rule.start()] + text[end:].removeprefix("\n"), signature
    return text, ""


def _looks_signed(block: str, signer: str) -> bool:
    """Many mailers drop the space after `--`, but authors also divide their own text that way."""
    if block.count("\n") >= _LONGEST_DOUBTFUL:
        return False
    names = set(re.findall(r"\w{3,}", signer.casefold()))
    top = " ".join(block.casefold().split("\n")[:2])
    if names.intersection(re.findall(r"\w+", top)):
        return True
    return bool(_CONTACT.search(block)) and not _SENTENCE.search(block)


def urls_in(text: str) -> Iterator[str]:
    """Yield the web addresses written out in plain text, without the punctuation after them."""
    for found in _URL.findall(text):
        url = found.rstrip(".,;:!?'*)")
        unclosed = url.count("(") - url.count(")")
        stripped = found.count(")", len(url))
        url += ")" * min(unclosed, stripped)
        yield f"http://{url}" if url[0] in "wW" else url
