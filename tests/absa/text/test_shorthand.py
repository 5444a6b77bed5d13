import random

import pytest

from absa.text.shorthand import spelled_out
from absa.text.words import find_words, spell


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("Food 2/10.", "Food very very bad ."),
        ("3 out of 5 stars", "very very very very average"),
        ("Food 10/10, bar 1,5/5", "Food very very great , bar very very bad"),
        ("Camera👍🏽 battery 👎", "Camera very great, battery bad"),
        ("⭐⭐⭐⭐", "very very very great"),
        ("Cons: none so far", ". . . . ."),
        ("This guest didn't leave a comment", ". . . . . . ."),
        ("Nothing, it was great", ". , it was great"),
    ],
)
def test_shorthand_becomes_words(text, spelled):
    assert spelled_out(text, find_words(text))[0].strip() == spelled


@pytest.mark.parametrize(
    "text",
    [
        "I am usually an 8/10.",
        "It was due on 2/10.",
        "Bought 1/5/2020",
        "Add 1/5 of a cup.",
        "Only 2 out of 5 worked",
        "It broke on day two 😡",
        "⭐ Fast delivery",
        "5⭐",
        "Won't return 👎",
        "So funny 😭",
        "Nothing works",
        "Pros: none",
        "None of them fit",
        "No changes were ever made",
    ],
)
def test_what_only_looks_like_shorthand_stays(text):
    assert spelled_out(text, find_words(text)) is None


def test_each_word_keeps_its_place():
    rng, changed = random.Random(14), 0
    parts = ["👍", "❤️", "🤦‍♀️", "2/10", "1 out of 5", "none", "lid", "好", ",", " ", " ", "\n", "."]
    for _ in range(500):
        text = "".join(rng.choices(parts, k=rng.randint(1, 7))) + "!"
        spelled, spans = spelled_out(text, words := find_words(text)) or (text, words)
        changed += spelled != text
        assert (spans[1:, 0] >= spans[:-1, 1]).all()
        for old, new in zip(spell(text, words), spell(spelled, spans), strict=True):
            assert new in (old, "very", "great", "bad", "average", ".")
    assert changed > 200
