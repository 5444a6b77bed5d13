"""Which language a review is in, by CLD2, and which ones a model can read."""

import re
from collections import Counter
from collections.abc import Iterable

import pycld2

from absa.text.sentences import prose, unescape

ENGLISH = "en"
_LOOKED_AT = 2000  # characters
_FEWEST_WORDS = 4  # in plain ASCII, from which an unsure guess is worth more than the expected language
_LEAST_SHARE = 0.05  # of a model's training sentences
_REFUSED = re.compile(
    "[\0-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff\U0001f000-\U0001ffff\U0002fffe-\U0010ffff]"
)
_USUAL_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh"}
_NO_LANGUAGES = ("un", "xx", "zzp", "sco")  # unknown, a mere script, Pig Latin; Scots is mostly English


def detect(text: str, expected: str = ENGLISH) -> str:
    """Its ISO 639 code. A text that is too short to tell is taken to be in the expected language."""
    text = _REFUSED.sub(" ", prose(unescape(text[:_LOOKED_AT])[0]))
    guesses = not text.isascii() or len(text.split()) >= _FEWEST_WORDS
    is_sure, _, found = pycld2.detect(text, isPlainText=True, hintLanguage=expected, bestEffort=guesses)
    code = found[0][1]
    return (
        _USUAL_CODES.get(code, code) if is_sure and code.partition("-")[0] not in _NO_LANGUAGES else expected
    )


def common_languages(texts: Iterable[str], least_share: float = _LEAST_SHARE) -> list[str]:
    """The commonest first."""
    counts = Counter(map(detect, texts))
    return [code for code, count in counts.most_common() if count >= least_share * counts.total()]
