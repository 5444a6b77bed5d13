import json
from collections import Counter

import pytest

from absa import InputError
from absa.datasets import open_dataset

TEXT = "The pizza screen is fine , the pizza and/or bun is not ."
WORDS = TEXT.split()
EXPECTED = [("pizza screen", 4, 16, "positive"), ("pizza", 31, 36, "negative")]


def pyabsa(*blocks):
    return "\n\n".join(
        "\n".join(f"{word} {tags.get(at, 'O -100')}" for at, word in enumerate(WORDS)) for tags in blocks
    )


def arts(**changes):
    examples = {
        f"s{at}": {"sentence": TEXT, "term": term, "polarity": label, "id": "s", "from": start, "to": end}
        | changes
        for at, (term, start, end, label) in enumerate(EXPECTED)
    }
    return json.dumps(examples, indent=1)


DUALGCN = {
    "token": WORDS,
    "aspects": [{"from": 1, "to": 3, "polarity": "positive"}, {"from": 7, "to": 8, "polarity": "negative"}],
}
SETFIT = [
    {"text": TEXT, "span": term, "label": label, "ordinal": at}
    for at, (term, _, _, label) in enumerate(EXPECTED)
]
FORMS = {
    "kgan": TEXT.replace("pizza screen", "pizza/p screen/p") + "\n\n" + TEXT.replace("pizza and", "pizza/n and"),
    "aste": f"{TEXT}####[([1, 2], [4], 'POS'), ([7], [11], 'NEG'), ([7], [10, 11], 'NEG')]\n",
    "dualgcn": json.dumps([DUALGCN], indent=1),
    "dualgcn lines": json.dumps(DUALGCN),
    "pyabsa": pyabsa({1: "B-ASP Positive", 2: "I-ASP Positive", 7: "B-ASP -100"}, {1: "B-ASP -100", 2: "I-ASP -100", 7: "B-ASP Negative"}),
    "setfit": f'text,span,label,ordinal\n"{TEXT}",pizza screen,positive,0\n"{TEXT}",pizza,negative,1\n',
    "setfit lines": "\n".join(map(json.dumps, SETFIT)),
    "arts": arts(),
    "arts on one line": arts().replace("\n", ""),
}  # fmt: skip


def aspects_of(path):
    return [
        (a.term, a.start, a.end, a.polarity) for review in open_dataset(path).read() for a in review.aspects
    ]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_from_windows", [False, True])
def test_every_format_gives_the_same_aspects(form, is_from_windows, write):
    path = write("data", "\ufeff" + FORMS[form].replace("\n", "\r\n") if is_from_windows else FORMS[form])
    assert aspects_of(path) == EXPECTED
    assert {review.text for review in open_dataset(path).read()} == {TEXT}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("i load/p webpages/0 for $100/person", [("load", 2, 6, "positive"), ("webpages", 7, 15, "neutral")]),
        ("a lid####[([1], [0], 'POS'), ([1], [0], 'NEG')]\nno more####[]", [("lid", 2, 5, "conflict")]),
        ("text,span,label,ordinal\nseafood and food,food,pos,1", [("food", 12, 16, "positive")]),
        (
            arts(term="pizza", to=35, **{"from": 30}),
            [("pizza", 31, 36, "positive"), ("pizza", 31, 36, "negative")],
        ),
        (arts(term="Scraen"), [("screen", 10, 16, "positive"), ("screen", 10, 16, "negative")]),
        (arts(term="zipper"), [("zipper", None, None, "positive"), ("zipper", None, None, "negative")]),
    ],
)
def test_quirks(content, expected, write):
    assert aspects_of(write("data", content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a lid/p\nno mark", "data:2: no word ends in"),
        ("a lid####[([5], [0], 'POS')]", "data:1: a span covers words 5 to 5"),
        ("a####[]\na####[(__import__('os'), [0], 'POS')]", "data:2: expected a sentence, then"),
        ("a O -100\nlid B-ASP", "data:2: expected a word"),
        ('[{"token": "lid", "aspects": 3}]', 'record 1: expected a "token" list'),
        (arts(polarity=None), "'s0': an ARTS example needs"),
        ("text,span,label,ordinal\na lid,lid,pos,1", "data:2: the ordinal is 1"),
        ("text,span,label,ordinal\na lid,lid,pos,n/a", "data:2: the ordinal must be a whole number"),
    ],
)
def test_faults_are_named(content, message, write):
    with pytest.raises(InputError, match=message):
        aspects_of(write("data", content))


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("arts/laptop/test.json", (883, 587, 407)),
        ("arts/restaurant/test.json", (1953, 1104, 473)),
        ("laptop14/train.kgan.txt", (980, 858, 454)),
        ("restaurant14/test.kgan.txt", (728, 195, 196)),
        ("formats/dualgcn.json", (17, 9, 1)),
        ("formats/pyabsa.atepc", (79, 13, 8)),
    ],
)
def test_the_public_files_have_their_known_counts(name, counts, benchmark_data):
    found = Counter(
        label for _, start, _, label in aspects_of(benchmark_data / "absa" / name) if start is not None
    )
    assert found == dict(zip(("positive", "negative", "neutral"), counts, strict=True))
