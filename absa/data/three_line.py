"""Three lines an example: the sentence with $T$ for the term, the term, then 1, 0 or -1."""

from absa.data.records import SIGNED_LABELS, Aspect, Review, make_review, merge_repeats
from kgembed import InputError, textfiles

MARKER = "$T$"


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
        aspect = Aspect(term, start, start + len(term), SIGNED_LABELS.get(label, label), place=label_place)
        reviews.append(
            make_review(sentence.replace(MARKER, term), [aspect], {"exhaustive": False}, label_place)
        )
    return merge_repeats(reviews)
