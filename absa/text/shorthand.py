"""Shorthand that an encoder misreads, put into words that it knows: emoji, low scores and non-answers."""

import re
from collections.abc import Iterator

import numpy as np

from absa.text.words import Spans, overlapping

# Laughter, tears and prayer go with praise and with complaints alike, so they are in neither list.
_PLEASED = "👍👌👏🙌💯🔥😀😃😄😁😊☺😍🥰😘🤩😋🤗❤♥💕💖💗💓💞💙💚💛💜🧡"
_DISPLEASED = "👎💩🤮🤢😡😠🤬😤😞😔😟😕🙁☹😣😖😫😒🙄😑💔🤦"
_TONE = r"(?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d[\u2640\u2642])*+"
# Fewer stars are as often bullets as a rating.
_EMOJI = re.compile(
    rf"(?P<great>(?:[{_PLEASED}]{_TONE} ?)++|(?:⭐{_TONE} ?){{4,}})|(?P<bad>(?:[{_DISPLEASED}]{_TONE} ?)++)"
)
_MOST_BEFORE_EMOJI = 3  # words of its clause. More say it themselves, and an added word would blur them.
_MARK = re.compile(r"[^\w\s'\u2019-]")
_NEGATION = re.compile(r"(?i)\b(?:no|not|never)\b|n['\u2019]t\b")  # "never again bad" would be praise

_SCORE = re.compile(
    r"""(?<![\w/.,]) (?P<points>10|\d(?:[.,]\d)?) (?:\ ?/\ ?|\ out\ of\ ) (?P<most>5|10) (?![\w/]|[.,]\d|\ /)
        (?: \ stars?\b | (?!\ *+(?!(?:would|for|on|overall|because|but)\b)\w) )  # not "1/5 of a cup"
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BEFORE_DATE_OR_SIZE = re.compile(
    r"(?i)\b(?:on|since|by|from|to|until|till|of|due|updated?|edit|ordered|bought|purchased|shipped|arrived"
    r"|delivered|received|sizes?|ages?)\W*\Z"
)

_NON_ANSWER = re.compile(
    r"""\W*+ (?: (?:cons?|dislikes?|negatives?|complaints?) \ ?[:-]\ * )?
        (?: none | nothing | nil | n/?a | not\ applicable
          | (?:i\ have\ )? no\ (?:further\ |other\ )? (?:comments?|suggestions?|opinions?|changes)
          | (?:i\ )? can(?:no|['\u2019]?)t\ think\ of\ any(?:thing)?
          | this\ guest\ didn['\u2019]t\ leave\ a\ comment )
        (?: \ (?: really | else | more | yet | so\ far | at\ all | in\ particular | at\ the\ moment
                | at\ this\ time | comes\ to\ mind | to\ (?:add|say|report|note|improve|change) ) )*+
        (?= \W*\Z | ,\ (?:it|i|everything|all|thanks?)\b )
    """,
    re.IGNORECASE | re.VERBOSE,
)


def _verdict(score: re.Match[str]) -> str:
    share = float(score["points"].replace(",", ".")) / int(score["most"])
    return "bad" if share < 0.5 else "average" if share < 0.7 else "great"


def _shorthand(text: str) -> Iterator[tuple[tuple[int, int], str | None]]:
    """Where each is, and the word for it. A non-answer has none."""
    if found := _NON_ANSWER.match(text):
        yield found.span(), None
    scores = {
        found.span(): _verdict(found)
        for found in _SCORE.finditer(text)
        if not _BEFORE_DATE_OR_SIZE.search(text, 0, found.start())
    }
    if set(scores.values()) != {"great"}:  # any score passes for praise, so high ones alone need no help
        yield from scores.items()
    for found in () if text.isascii() else _EMOJI.finditer(text):
        clause = _MARK.split(text[: found.start()])[-1]
        if len(clause.split()) <= _MOST_BEFORE_EMOJI and not _NEGATION.search(clause):
            yield found.span(), found.lastgroup


def spelled_out(text: str, words: Spans) -> tuple[str, Spans] | None:
    """A text with as many words, so that an answer's places hold for both: "2/10" becomes "very very bad".

    None if it has no shorthand.
    """
    changes: dict[int, str] = {}
    for span, verdict in _shorthand(text):
        ((first, last),) = overlapping(words, np.array([span])).tolist()
        changes |= dict.fromkeys(range(first, last + 1), "very" if verdict else ".")
        changes[last] = verdict or "."
    if not changes:
        return None
    spelled, spans, done = "", [], 0
    for at, (start, end) in enumerate(words.tolist()):
        # Without a comma, the verdict in "camera 👍 battery 👎" would be on the word after it too.
        is_after = at - 1 in changes and at not in changes and text[start].isalpha()
        spelled += ", " if is_after else text[done:start] or " " * (at in changes or at - 1 in changes)
        word, done = changes.get(at, text[start:end]), end
        spans.append((len(spelled), len(spelled := spelled + word)))
    return spelled, np.array(spans, np.int64)
