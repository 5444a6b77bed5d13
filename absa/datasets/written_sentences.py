"""The model-written, model-labelled sentences in `written/` by subject, and `written-languages/` by language.

`{words|N}` is aspect N. `<words|P|N|topic>` is an opinion of polarity P (+, - or =) on the aspects N, such
as 1 or 1,2, or on none if N is 0. Without a polarity, the words only name their topic.
"""

import re
from importlib import resources

from absa.records import Aspect, Opinion, Review, aspects_of
from kgembed.common import textfiles

_MARK = re.compile(r"\{([^{}|]+)\|(\d+)\}|<([^<>|]+)\|([-+=]?)\|([\d,]+)\|(\w+)>")
_POLARITIES = {"+": "positive", "=": "neutral", "-": "negative", "": None}


def files(name: str = "written") -> list[textfiles.TextFile]:
    found = sorted(resources.files("absa.datasets").joinpath(name).iterdir(), key=lambda file: file.name)
    return [textfiles.TextFile(file.name, file.read_bytes()) for file in found]


def read(file: textfiles.TextFile) -> list[Review]:
    subject = file.name.removesuffix(".txt")
    return [parse(line, subject) for line in textfiles.split_lines(file.text()) if line]


def parse(line: str, subject: str) -> Review:
    text, done, aspects, phrases = "", 0, dict[str, Aspect | None]({"0": None}), []
    for mark in _MARK.finditer(line):
        text += line[done : mark.start()]
        words, done = mark[1] or mark[3], mark.end()
        span = words, len(text), len(text) + len(words)
        text += words
        if mark[1]:
            aspects[mark[2]] = Aspect(*span)
        else:
            phrases += [(span, mark[4], mark[6], number) for number in mark[5].split(",")]
    opinions = tuple(
        Opinion(*span, _POLARITIES[sign], topic, aspects[at]) for span, sign, topic, at in phrases
    )
    exhaustive = None if all(opinion.polarity for opinion in opinions) else False
    extra = {"subject": subject}
    return Review(text + line[done:], aspects_of(opinions), extra, opinions=opinions, exhaustive=exhaustive)
