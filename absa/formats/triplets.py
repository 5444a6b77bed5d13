"""Research formats that list opinions: ASTE's and DMASTE's, MEMD's and M-ABSA's."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from absa.formats.locating import make_review
from absa.formats.tokenised import Words, placed_lines
from absa.records import Aspect, Opinion, Record, Review, with_aspects
from kgembed.common import InputError, textfiles

_INDICES = r"\[((?:\s*-?\d{1,9}\s*,?){1,999}+)\]"
_ASTE = re.compile(rf"""\(\s*{_INDICES}\s*,\s*(?:{_INDICES}|\[\s*\])\s*,\s*['"](\w+)['"]\s*\)""")
# M-ABSA's terms hold unescaped quote marks, so its lists are not Python.
_MABSA = re.compile(r"""\[['"](.{0,500}?)['"],\s*['"]([^'"]{1,200})['"],\s*['"](\w+)['"]\]""")


def aste_share(lines: list[str]) -> float:
    return sum(bool(re.search(r"####\s*\[\s*(\(|\]\s*($|####))", line)) for line in lines) / len(lines)


def mabsa_share(lines: list[str]) -> float:
    return sum(bool(re.search(r"""####\[\[['"]""", line)) for line in lines) / len(lines)


def _parts(
    file: textfiles.TextFile, item: re.Pattern[str], example: str
) -> Iterator[tuple[str, str, Any, str]]:
    """Each line's place, its text, its list's items, and what follows the list."""
    for place, line in placed_lines(file):
        if not line.strip():
            continue
        text, _, rest = re.sub(r"####\s*\[", "####[", line.strip()).rpartition("####[")
        items, closing, ending = rest.partition("####")[0].rpartition("]")
        if not text or not closing or ending.strip() or item.sub("", items).strip(", \t"):
            raise InputError(f"{place}: expected a sentence, then ####[{example}, ...].")
        yield place, text, item.findall(items), rest.partition("####")[2].strip()


def _opinion(phrase: Aspect | None, aspect: Aspect | None, label: str, topic: str | None = None) -> Opinion:
    words, start, end = (phrase.term, phrase.start, phrase.end) if phrase else (None, None, None)
    return Opinion(words, start, end, label, topic, aspect)


def _review(text: str, opinions: Iterable[Opinion], extra: Record, place: str) -> Review:
    return with_aspects(make_review(text, None, extra, place, opinions))


def read_aste(file: textfiles.TextFile) -> list[Review]:
    """`The food is good####[([1], [3], 'POS')]`. DMASTE adds `####subdomain`, and [-1] for no aspect."""

    def term(words: Words, indices: str) -> Aspect | None:
        # ASTE lists every word of a span, and DMASTE its first and last.
        positions = [*map(int, re.findall(r"-?\d+", indices))]
        return None if positions in ([], [-1]) else words.term(min(positions), max(positions) + 1)

    reviews = []
    for place, text, triplets, subdomain in _parts(file, _ASTE, "([1], [3], 'POS')"):
        words = Words(text.split(), place)
        opinions = [
            _opinion(term(words, phrase), term(words, aspect), label) for aspect, phrase, label in triplets
        ]
        reviews.append(_review(words.text, opinions, {"subdomain": subdomain} if subdomain else {}, place))
    return reviews


def read_mabsa(file: textfiles.TextFile) -> list[Review]:
    """`Good food####[['food', 'food quality', 'positive']]`. It marks no phrases."""
    reviews = []
    for place, text, triplets, _ in _parts(file, _MABSA, "['food', 'food quality', 'positive']"):
        opinions = [
            _opinion(None, None if term.strip().upper() in ("", "NULL") else Aspect(term), label, topic)
            for term, topic, label in triplets
        ]
        reviews.append(_review(text, opinions, {}, place))
    return reviews


def from_memd(record: Any, place: str) -> Review:
    """Its `raw_words` and `quadruples`. A span from -1 is implicit."""

    def term(span: Any) -> Aspect | None:
        return None if int(span["from"]) < 0 else words.term(int(span["from"]), int(span["to"]))

    try:
        words = Words(record["raw_words"].split(), place)
        opinions = [
            _opinion(term(one["opinion"]), term(one["aspect"]), str(one["sentiment"]), str(one["category"]))
            for one in record["quadruples"]
        ]
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f'{place}: expected "raw_words", and "quadruples" '
            'with "aspect", "opinion", "category" and "sentiment".'
        ) from error
    return _review(words.text, opinions, {}, place)
