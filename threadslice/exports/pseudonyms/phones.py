"""Finding phone numbers. A post does not say which country a national number belongs to."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import phonenumbers
from phonenumbers import NumberParseException, PhoneNumber, PhoneNumberFormat

_REGIONS = (
    "US GB DE FR ES IT NL BE CH AT SE FI PL CZ PT IE RU UA TR IL IN CN JP KR AU NZ BR MX AR ZA"
).split()
_DIGITS = re.compile(
    r"""
    (?<![\w$€£¥\#=+]) (?<!\d[.,:/-]) (?<![/\\_])
    (?: \(?[+＋]\ ? | \( )? \d{1,15}+ (?: (?:[ \xa0]?[()/.–-]{1,2}[ \xa0]?|[ \xa0]) \d{1,12}+ ){0,8}
    (?![.,:]\d|\d|[a-fA-F]{4})  # Such as 0123456789abcdef.
    """,
    re.VERBOSE,
)
_ANNOUNCED = re.compile(
    r"(?:\b(?:t[eé]l|t[eé]l[eé](?:ph|f)on\w*|phone|ph|fax|call|ring|dial|mob|mobile?|m[oó]vil|"
    r"cell\w*|celular|handy|voice|whatsapp|sms|text me|my number|тел\w*)\b|電話|电话)"
    r"[^\d\n]{0,20}$",
    re.IGNORECASE,
)
_OTHER_KIND = re.compile(
    r"(?:\b(?:isbn\S*|issn|version|build|rev|order|serial|id|bug|usd|eur|gbp)|[$€£¥])\W{0,3}$", re.I
)
_UNIT = re.compile(r" ?(?:[$€£¥%]|(?:usd|eur|gbp|euros?|dollars|bytes|[kmg]b|ms|km)\b)", re.I)
_NO_PHONE = re.compile(
    r"""
    (?:19|20)\d\d ([./-]) [01]?\d \1 [0-3]?\d (?!\d|\1) .*     # Dates
    | [0-3]?\d ([./ -]) [0-3]?\d \2 (?:19|20)\d\d (?!\d|\2) .*
    | [0-3]?\d ([./-]) [0-3]?\d \3 \d\d (?:\ .*)?
    | (?:19|20)\d\d \ ?[–-]\ ? (?:19|20)\d\d
    | \d{1,3} (?:\.\d{1,3}){3} | \d (?:\.\d{1,3})+             # IP addresses and versions
    | \d+\.\d+ (?:\ .*)? | \+\d+\.\d{1,8} (?:\ .*)? | .*\ 0\.\d.*  # Decimals
    """,
    re.VERBOSE,
)
_THOUSANDS = re.compile(r"\d{1,3}(?:[ \xa0.]\d{3})+")
_NORTH_AMERICAN = re.compile(r"(?:1[ .-]?)?(?:\(\d{3}\)[ -]?\d{3}[ .-]|\d{3}[./-]\d{3}[.-])\d{4}")
_LEAST_DIGITS, _MOST_DIGITS = 7, 17


def without_phones(text: str) -> str:
    return _DIGITS.sub(_masked, text)


def _masked(found: re.Match[str]) -> str:
    if len(found[0]) < _LEAST_DIGITS:
        return found[0]
    before = found.string[max(0, found.start() - 40) : found.start()]
    if _OTHER_KIND.search(before) or _UNIT.match(found.string, found.end()):
        return found[0]
    return _masked_run(found[0], bool(_ANNOUNCED.search(before)))


@lru_cache(10_000)
def _masked_run(run: str, is_announced: bool) -> str:
    """Mask a run of digits, which may also hold a postcode, opening hours or a second number."""
    if _is_phone(run, is_announced):
        return "[phone]"
    for space in reversed(list(re.finditer(r" [/-] | ", run))):
        head, tail = run[: space.start()], run[space.end() :]
        # Part of a row of plain numbers is too likely to look like a phone number by chance.
        if (is_announced or re.search("[+(-]", head)) and _is_phone(head, is_announced):
            return f"[phone]{space[0]}{_masked_run(tail, is_announced)}"
        if re.search("[(-]", tail) and _is_phone(tail, False):
            return f"{_masked_run(head, is_announced)}{space[0]}[phone]"
    return run


def _is_phone(spelled: str, is_announced: bool) -> bool:
    """Return whether digits are a phone number. `is_announced` means after a word like "fax"."""
    digits = re.sub(r"\D", "", spelled)
    if not _LEAST_DIGITS <= len(digits) <= _MOST_DIGITS or _NO_PHONE.fullmatch(spelled):
        return False
    if spelled.lstrip("(")[0] in "+＋":
        return _is_possible(spelled, ["US"])
    if is_announced or _NORTH_AMERICAN.fullmatch(spelled):
        return _is_possible(spelled, _REGIONS)
    return _looks_like_a_phone(spelled)


def _looks_like_a_phone(spelled: str) -> bool:
    """Decide by the digits and their grouping alone, which needs stricter rules."""
    groups = re.findall(r"\d+", spelled)
    digits = "".join(groups)
    lone_digits = list(map(len, groups)).count(1)
    if len(digits) < 9 or lone_digits > 2 or _THOUSANDS.fullmatch(spelled):
        return False
    is_grouped = len(groups) > 1
    if is_grouped and re.match("00[1-9]", digits):
        return _is_valid(f"+{digits[2:]}", ["US"])
    if len(groups) > 5:
        return False
    if re.fullmatch(r"0[1-9]\d{8,10}", digits):
        return _is_possible(spelled, _REGIONS) if is_grouped else _is_valid(spelled, _REGIONS)
    regions = _REGIONS if len(groups) > 2 else ["US", "BR"]
    valid = filter(phonenumbers.is_valid_number, _readings(spelled, regions))
    return is_grouped and groups in map(_national_groups, valid)


def _is_possible(spelled: str, regions: list[str]) -> bool:
    return any(map(phonenumbers.is_possible_number, _readings(spelled, regions)))


def _is_valid(spelled: str, regions: list[str]) -> bool:
    return any(map(phonenumbers.is_valid_number, _readings(spelled, regions)))


def _readings(spelled: str, regions: list[str]) -> Iterator[PhoneNumber]:
    for region in regions:
        with suppress(NumberParseException):
            yield phonenumbers.parse(spelled, region)


def _national_groups(number: PhoneNumber) -> list[str]:
    """Return the groups of digits in which the number's own country writes it."""
    return re.findall(r"\d+", phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
