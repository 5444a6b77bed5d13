"""Ratings, as sites and exports write them."""

import re

_NUMBER = re.compile(
    r"(?:rated )?([+-]?\d{1,3}(?:[.,]\d{1,20})?)(?:(?:\s*[^\d\s.,-]|\s+-\s*[^\d\s]).*)?", re.I
)
_WORDS = {word: float(at) for at, word in enumerate(("one", "two", "three", "four", "five"), start=1)}
_STARS = re.compile("([\u2605\u2b50]+)\u2606*")


def read(text: str) -> float | None:
    """From 4, "4,5", "4/5", "4.0 out of 5 stars", "4 - Good", "Four stars" or a row of stars."""
    if len(text) > 100 or re.fullmatch(r"\d+([/.])\d+\1\d+.*", text):  # a date
        return None
    if number := _NUMBER.fullmatch(text):
        return float(number[1].replace(",", "."))
    if stars := _STARS.fullmatch(re.sub("[\ufe0f ]", "", text)):
        return float(len(stars[1]))
    return _WORDS.get(re.sub(r"[ _]stars?$", "", text.lower()))
