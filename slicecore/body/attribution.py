"""Reads the lines that say whose words a quotation holds, such as "Ann wrote:"."""

import re

_LONGEST = 300
_WROTE = (
    r"(?:wrote|writes|said|says|schrieb|hat geschrieben|a écrit|a dit|escribió|dijo|escreveu"
    r"|ha scritto|schreef|skrev|kirjoitti|napisał(?:\(a\)|a)?|(?:на)?писал(?:\(а\)|а)?|пишет"
    r"|写道|wrote in message.*|wrote, quoted .*)"
)
_END = r" ?[:：](?: ?↑.*)?"
# A name has few words, which tells it from a sentence that happens to end in "said:".
_NAME = r"(?P<author>\S+(?: \S+){0,3}?)"
_ADDRESS = r"[<(][^<>()]*(?:@| at )[^<>()]*[>)]"
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"In (?:article|message) (?P<post_id><[^<>\s]+>),? (?P<author>.+) {_WROTE}:",
        rf"(?:On|Le|El|Em|Il giorno|At|Den) .*\d(?: ?[ap]m)?(?: [+-]\d{{4}}| \w{{3}})?, "
        rf"(?P<author>.+) {_WROTE}{_END}",
        rf"(?:On|At|Le|El) .*\d:\d\d(?: ?[ap]m)?(?: [+-]\d{{4}})? (?P<author>.+) {_WROTE}{_END}",
        r"(?:Am|Op) .*\d,? (?:schrieb|schreef) (?P<author>.+):",
        rf"(?:\([^()]*\d[^()]*\) ?|.{{1,20}} ago, |Just now, |-+ ){_NAME} {_WROTE}{_END}",
        rf"{_NAME}, on .*\d.*, said:",
        rf"@?{_NAME} said in .+:",
        rf"(?P<author>.+{_ADDRESS}) ?{_WROTE}(?:{_END})?",
        rf"(?:Quoting|Quoth) (?P<author>.+{_ADDRESS}):",
        rf"\d{{4}}[-/]\d.*\d (?P<author>\D.*{_ADDRESS}):?",
        rf"{_NAME} {_WROTE}(?: on .*\d.*)?{_END}",
        r"(?:Quote:? ?)?Originally Posted by:? (?P<author>.+)",
        r"(?:Quote from|Zitat von|Citation de|Cita de):? (?P<author>.+?)"
        r"(?: (?:on|am|le|en) .*\d.*)?",
        r"Quote ?\((?P<author>.+?)(?: @ .*)?\)",
        r"From: (?P<author>.+?)(?: ?\[mailto:.*)?",
    )
]
_LABEL = re.compile(r"(?:quote|zitat|citation|cita|citazione|цитата) ?:?", re.IGNORECASE)
_MAIL_ADDRESS = re.compile(rf" ?(?:<[^<>]*>|{_ADDRESS})$")


def attribution_in(line: str) -> dict[str, str]:
    """Return the author, and any post id, that an attribution line names. Others give nothing."""
    if len(line) > _LONGEST or line.startswith(">"):
        return {}
    for pattern in _PATTERNS:
        if found := pattern.fullmatch(line.strip()):
            author = _MAIL_ADDRESS.sub("", found["author"]).strip('" ') or found["author"]
            return found.groupdict() | {"author": author}
    return {}


def is_label(line: str) -> bool:
    """Return whether a line only announces a quotation, as "Quote:" does."""
    return bool(_LABEL.fullmatch(line))
