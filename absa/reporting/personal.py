"""Keeping e-mail addresses and phone numbers out of a page that will be passed on."""

import re

from absa.text.sentences import EMAIL

_LONGEST = 100  # characters of a detail that may lie beyond a span
_EMAIL_MARK, _PHONE_MARK = "\ufdd0", "\ufdd1"  # reserved for a program's own use, so no review has them
_MARKS = {_EMAIL_MARK: "[e-mail]", _PHONE_MARK: "[phone]"}
_DIGITS = re.compile(
    r"(?=[\d+(])(?<![\w$£€])(?:\+ ?\(?\d|\(\d|1[ .-]\d{3}|\d\d)(?:[\s./()\u2010-\u2015-]{0,3}\d){4,16}(?!\d)"
)
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})(?!\d)")
_SHORT = re.compile(r"\d{3}[ .-]\d{4}|\d{4}[ -]\d{4}|\d\d( \d\d){3}")
_RANGE = re.compile(r"\d+0[ -]\d+00|(19|20)\d\d[ -](19|20)\d\d")
_PHONE_COLUMN = re.compile(r"(?i)phone|mobile|\btel\b|cell|msisdn|whatsapp|contact")


def _is_phone(number: str) -> bool:
    if number[0] in "+(" or _SHORT.fullmatch(number):
        return sum(map(str.isdigit, number)) >= 7 and not _RANGE.fullmatch(number)
    return sum(map(str.isdigit, number)) >= 9 and not _DATE.match(number)


def marked(text: str) -> str:
    """The text, of the same length, with a mark in place of each character of a personal detail."""
    text = EMAIL.sub(lambda found: _EMAIL_MARK * len(found[0]), text) if "@" in text else text
    return _DIGITS.sub(lambda found: _PHONE_MARK * len(found[0]) if _is_phone(found[0]) else found[0], text)


def is_part(text: str, start: int, end: int) -> bool:
    """Whether this span of the text touches a personal detail."""
    if start == end or ("@" not in text and not any(map(str.isdigit, text[start:end]))):
        return False
    first = max(0, start - _LONGEST)
    span = marked(text[first : end + _LONGEST])[start - first : end - first]
    return any(mark in span for mark in _MARKS)


def named(text: str) -> str:
    """Each run of marks as the kind of detail that stood there."""
    return re.sub(f"({'|'.join(_MARKS)})\\1*", lambda run: _MARKS[run[1]], text)


def masked_cell(value: str, column: str) -> str:
    """Bare digits and long codes are a product's or a row's number, unless the column's name says not."""
    is_code = value.isdecimal() or (sum(map(str.isdigit, value)) > 11 and not re.search("[+@(]", value))
    return value if is_code and not _PHONE_COLUMN.search(column) else named(marked(value))
