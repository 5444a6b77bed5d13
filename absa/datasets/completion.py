"""Hu and Liu's labels, completed by rule so that a tagger and a neutral class can learn from them.

They marked a feature only where an opinion is given on it. A noun that they often marked is taken to
be an aspect wherever it stands, and one that they hardly ever marked is taken to be none.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from absa.records import CONFLICT, Aspect, Review
from absa.text import pipelines
from absa.text.words import find_words, overlapping, spell

# They also marked the products themselves and their makers, which are not aspects of anything.
_WHOLES = set(
    """camcorder camera champ computer desktop device genie item jukebox laptop machine model notebook one
    pail pc pda phone player product router thing tv unit
    amazon apex apple archos bosch canon compaq creative dell dewalt ericsson fuji hitachi hp ibm iriver jvc
    kodak linksys makita mcafee microsoft minolta motorola netgear nikon nokia norton olympus panasonic
    philips rca rio samsung sony symantec toshiba walmart
    elph g2 g3 ibook imac ipod mac micro mini nomad powerbook powershot s100 sd500 xtra zen 4300 6600 6610
    """.split()  # noqa: SIM905
)
_NOUNS = ("NOUN", "PROPN")
_OFTEN, _HARDLY_EVER = 0.08, 0.04  # shares of a noun's mentions that are marked
_COMMON = 10  # mentions, from which a noun that is not marked is known to be no aspect


@dataclass(frozen=True)
class _Phrase:
    start: int
    end: int
    head: str  # its last word's lemma
    is_compound: bool
    polarity: str | None = None


@dataclass(frozen=True)
class _Sentence:
    review: Review
    marked: list[_Phrase]
    others: list[_Phrase]  # its other nouns, with those that qualify them
    is_plain: bool  # it has nothing that could carry an opinion
    it: _Phrase | None  # the subject of an opinion whose feature is not named, as in "it broke"


def complete(reviews: Sequence[Review]) -> list[Review]:
    """The sentences that teach something. One is exhaustive if every noun in it is accounted for."""
    words = [find_words(review.text) for review in reviews]
    documents = pipelines.analyse(spell(review.text, own) for review, own in zip(reviews, words, strict=True))
    terms = Counter(aspect.term.lower() for review in reviews for aspect in review.aspects or ())
    pairs = {term for term, count in terms.items() if count > 1 and term.count(" ") == 1}
    sentences = [_analyse(*parts, pairs) for parts in zip(reviews, words, documents, strict=True)]
    marked = Counter(phrase.head for sentence in sentences for phrase in sentence.marked)
    alone = {phrase.head for sentence in sentences for phrase in sentence.marked if not phrase.is_compound}
    mentions = marked + Counter(phrase.head for sentence in sentences for phrase in sentence.others)
    features = sorted(head for head in alone - _WHOLES if marked[head] > 1)
    rng = random.Random(0)

    def is_aspect(phrase: _Phrase) -> bool | None:
        share = marked[phrase.head] / mentions[phrase.head]
        if phrase.head in _WHOLES:
            return False
        if phrase.is_compound and share >= _HARDLY_EVER:
            return True
        if share >= _OFTEN:
            return phrase.head in alone
        return False if share < _HARDLY_EVER and mentions[phrase.head] >= _COMMON else None

    def completed(sentence: _Sentence) -> Iterator[Review]:
        text = sentence.review.text
        # Beside an opinion, its polarity is unknown. As a conflict, it teaches only its span.
        unmarked = "neutral" if sentence.is_plain else CONFLICT
        phrases = [phrase for phrase in sentence.marked if phrase.head not in _WHOLES]
        phrases += [replace(phrase, polarity=unmarked) for phrase in sentence.others if is_aspect(phrase)]
        aspects = [Aspect(text[p.start : p.end], p.start, p.end, p.polarity) for p in phrases]
        is_exhaustive = None not in map(is_aspect, sentence.others)
        review = Review(text, tuple(aspects), sentence.review.extra, exhaustive=is_exhaustive)
        if is_exhaustive or any(aspect.is_example for aspect in aspects):
            yield review
        if whole := next((phrase for phrase in sentence.marked if phrase.head in _WHOLES), sentence.it):
            yield _about(rng.choice(features), whole, review)

    return [review for sentence in sentences for review in completed(sentence)]


def _analyse(review: Review, words: Any, tokens: Any, pairs: set[str]) -> _Sentence:
    """`pairs` are terms of two words, such as "hard drive", which the parser may not take for one name."""

    def phrase(first: int, last: int, polarity: str | None = None) -> _Phrase:
        while first < last and tokens[first].pos_ == "DET":
            first += 1
        is_pair = bool(last) and f"{tokens[last - 1].lower_} {tokens[last].lemma_.lower()}" in pairs
        if first == last and is_pair and tokens[last - 1].pos_ != "DET":
            first -= 1
        while first and _qualifies(tokens[first - 1], last):
            first -= 1
        lemma = tokens[last].lemma_.lower()
        return _Phrase(int(words[first, 0]), int(words[last, 1]), lemma, first < last, polarity)

    marked: list[_Phrase] = []
    for aspect in review.aspects or ():
        for first, last in overlapping(words, np.array([aspect.span])).tolist() if aspect.span else ():
            if tokens[last].pos_ not in ("ADJ", "ADV", "PRON"):  # "small" stands for the size, and is not it
                marked.append(phrase(first, last, aspect.polarity))
    nouns = [
        phrase(token.i, token.i)
        for token in tokens
        if token.pos_ in _NOUNS and token.dep_ != "compound" and token.text[0].isalnum()
    ]
    others = [
        noun for noun in nouns if not any(noun.start < own.end and own.start < noun.end for own in marked)
    ]
    is_plain = not review.aspects and not any(
        token.dep_ in ("neg", "acomp") or token.text == "!" for token in tokens
    )
    polarities = {aspect.polarity for aspect in review.aspects or ()}
    its = [token.i for token in tokens if token.lower_ == "it" and token.dep_ == "nsubj"]
    it = phrase(its[0], its[0], *polarities) if its and len(polarities) == 1 and not marked else None
    return _Sentence(review, marked, others, is_plain, it)


def _qualifies(token: Any, last: int) -> bool:
    return token.dep_ == "compound" and token.i < token.head.i <= last and token.lower_ not in _WHOLES


def _about(feature: str, whole: _Phrase, review: Review) -> Review:
    """The opinion on a whole product, said of a feature instead."""
    words = review.text[: whole.start].split(" ")
    while len(words) > 1 and words[-2].lower() in _WHOLES:
        del words[-2]
    if len(words) > 1 and words[-2].lower() == "this":
        words[-2] = words[-2][:2] + "e"
    before = " ".join(words) + ("the " if whole.head == "it" else "")
    aspect = Aspect(feature, len(before), len(before) + len(feature), whole.polarity)
    return Review(before + feature + review.text[whole.end :], (aspect,), review.extra, exhaustive=False)
