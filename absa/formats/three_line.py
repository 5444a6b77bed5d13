"""Three lines an example: the sentence with $T$ for the term, the term, then 1, 0 or -1."""

import re

from absa.formats.locating import make_review
from absa.records import Aspect, Review, merge_repeats
from kgembed.common import InputError, textfiles

MARKER = "$T$"
_LABEL = re.compile(r"[-+]?\d|(pos|neu|neg|con)[a-z]*", re.IGNORECASE)


def share(lines: list[str]) -> float:
    """Of the lines that are in a whole example."""
    examples = zip(lines, lines[2:], strict=False)
    whole = sum(MARKER in sentence and bool(_LABEL.fullmatch(label.strip())) for sentence, label in examples)
    return 3 * whole / len(lines)


def read(file: textfiles.TextFile) -> list[Review]:
    numbered = enumerate(textfiles.split_lines(file.text()), start=1)
    lines = [(f"{file.name}:{number}", line.strip()) for number, line in numbered if line.strip()]
    reviews = []
    for at in range(0, len(lines), 3):
        place, sentence = lines[at]
        if MARKER not in sentence or at + 3 > len(lines):
            raise InputError(
                f"{place}: expected a sentence with {MARKER}, then a line each for its term and label."
            )
        (_, term), (label_place, label) = lines[at + 1 : at + 3]
        start = sentence.index(MARKER)  # a tweet may name its target again; the first mention stands for all
        aspect = Aspect(term, start, start + len(term), label, place=label_place)
        reviews.append(
            make_review(sentence.replace(MARKER, term), [aspect], {}, label_place, exhaustive=False)
        )
    return merge_repeats(reviews)
