"""From dates, as people and programs write them, to days."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

from kgembed.common import InputError

ORDERS = ("dmy", "mdy", "ymd")
PERIODS = ("day", "week", "month", "quarter", "year")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)(?:\2(\d\d?))?(?:[T\s].*)?", re.DOTALL)
_THREE_NUMBERS = re.compile(r"(?:[a-z]{2,9},? )?(\d\d?)[-/. ]+(\d\d?)[-/., ]+(\d{4}|\d\d)(?:[T\s,].*)?", re.I)
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_NUMBER = re.compile(r"(\d{5,19})(\.\d*)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_NAMES = parser.parserinfo()
_LONGEST = 100


def _day(year: int, month: int, day: int = 1) -> date | None:
    try:
        day_given = date(year if year > 99 else datetime.strptime(f"{year:02}", "%y").year, month, day)
    except ValueError:
        return None
    return day_given if 1900 <= day_given.year < 2200 else None


def _from_number(digits: str) -> date | None:
    number = int(digits)
    if len(digits) == 5:
        day = _SPREADSHEET_EPOCH + timedelta(days=number)
    elif len(digits) in (6, 8, 14):
        return _day(int(digits[:4]), int(digits[4:6]), int(digits[6:8] or 1)) if digits >= "19" else None
    elif len(digits) in (9, 10, 12, 13, 16, 19):  # Unix time, in seconds or in thousandths of them
        day = datetime.fromtimestamp(number // 1000 ** ((len(digits) - 8) // 3), UTC)
    else:
        return None
    return _day(day.year, day.month, day.day)


def _from_words(text: str) -> date | None:
    """Only with a month's name, so that no order is guessed, and only if it has a year."""
    if not any(map(_NAMES.month, re.findall(r"[a-zA-Z]+", text))):
        return None
    with suppress(ValueError, OverflowError):
        one, other = (
            parser.parse(text, default=datetime(year, 1, 1), fuzzy=True, ignoretz=True)
            for year in (2000, 2004)
        )
        return _day(one.year, one.month, one.day) if one.year == other.year else None
    return None


def readings(text: str) -> dict[str, date] | date | None:
    """The day or, where it depends on the order, that of each possible one. A bare month is its first."""
    if len(text := text.strip()) > _LONGEST:
        return None
    if match := _YEAR_FIRST.fullmatch(text):
        return _day(int(match[1]), int(match[3]), int(match[4] or 1))
    if match := _THREE_NUMBERS.fullmatch(text):
        numbers = [*map(int, match.groups())]
        orders = ORDERS if len(match[3]) == 2 else ORDERS[:2]
        days = {order: _day(*(numbers[order.index(part)] for part in "ymd")) for order in orders}
        return {order: day for order, day in days.items() if day} or None
    if match := _MONTH_AND_YEAR.fullmatch(text):
        return _day(int(match[2]), int(match[1]))
    if match := _NUMBER.fullmatch(text):
        return _from_number(match[1])
    return _from_words(text)


def _start_with_no_year(dates: Iterable[str]) -> bool:
    """A year has two digits. Nor do reviews span twenty years and fall on only a few days of the month."""
    ends = [match.group(1, 3) for text in dates if (match := _THREE_NUMBERS.fullmatch(text.strip()))]
    firsts, lasts = ({pair[side] for pair in ends} for side in (0, 1))
    return any(len(first) == 1 for first in firsts) or len(firsts) >= max(20, 2 * len(lasts))


def days_of(places: Mapping[str, str], asked_order: str | None) -> dict[str, date | None]:
    """For each date of a column, given with its first place. All of them show the order together."""
    read = {text: readings(text) for text in places}
    open_dates = {text: days for text, days in read.items() if isinstance(days, dict)}
    orders = [order for order in ORDERS if all(order in days for days in open_dates.values())]
    if len(orders) > 1 and _start_with_no_year(open_dates):
        orders = [order for order in orders if order != "ymd"]
    if asked_order:
        orders = [asked_order]
    for text, days in open_dates.items():
        possible = {days.get(order) for order in orders}
        if len(possible) > 1 or (not orders and len(days) == 1):
            cause = (
                f"may be in {' or '.join(sorted(f'{day:%Y-%m}' for day in possible if day))}"
                if orders
                else "is unlike others"
            )
            raise InputError(
                f"{places[text]}: the date {text!r} {cause}. Give the order of day, month and year: "
                f"--date-order {' or '.join(orders or ORDERS)}."
            )
    if not orders:
        raise InputError("The dates are not all in one order. Give --date-order dmy, mdy or ymd.")
    return {text: days.get(orders[0]) if isinstance(days, dict) else days for text, days in read.items()}
