"""Sentences on twenty subjects, on which an adapted model rehearses its parent's answers.

Those in `written/` are model-written and model-labelled. `{words|N}` is an aspect, and `<words|...>` an
opinion. Only the text and the aspects' places are used.
"""

import re
from importlib import resources

from absa.records import Aspect, Review

_OPINION = re.compile(r"<([^<>|]*)\|[^<>]*>")
_ASPECT = re.compile(r"\{([^{}|]*)\|\d+\}")


def sentences() -> list[Review]:
    files = sorted(resources.files("absa.datasets").joinpath("written").iterdir(), key=lambda file: file.name)
    return [_review(line) for file in files for line in file.read_text(encoding="utf-8").splitlines() if line]


def _review(line: str) -> Review:
    text, aspects = "", []
    for at, part in enumerate(_ASPECT.split(_OPINION.sub(r"\1", line))):
        if at % 2:  # the polarity only lets it pass as an example, and is never trained on
            aspects.append(Aspect(part, len(text), len(text) + len(part), "neutral"))
        text += part
    return Review(text, tuple(aspects))
