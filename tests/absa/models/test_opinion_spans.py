import numpy as np
import pytest

from absa.features.passages import Mark, Passage, Tokens
from absa.models.opinions import OpinionLogits, Sentence
from absa.models.tagging import NO_LABEL, Span
from absa.records import LABELS
from absa.training.opinion_loss import opinion_labels

WORDS = ["lovely", "but", "it", "fell", "apart", "…"]


def found(chances, verdicts, aspects=(), is_exact=False):
    """The phrases of a sentence whose first word praises, and whose others complain."""
    size = len(WORDS)
    phrases, polarities = np.full((size, size), -20.0), np.zeros((size, len(LABELS)))
    for span, chance in chances.items():
        phrases[span] = np.log(chance / (1 - chance))
    polarities[0, LABELS.index("positive")] = polarities[1:, LABELS.index("negative")] = 9
    sentence = np.array([9.0 if label in verdicts else -9.0 for label in LABELS])
    logits = OpinionLogits(phrases, polarities, None, np.zeros((size, size, 2)), np.ones((size, 1)), sentence)
    guesses = Sentence(Passage(WORDS, Tokens([], [])), logits, None).opinions(
        0.3, [0.5] * 3, aspects, is_exact
    )
    return [" ".join(WORDS[first : last + 1]) for (first, last), *_ in guesses]


@pytest.mark.parametrize(
    ("chances", "verdicts", "phrases"),
    [
        ({(0, 0): 0.5, (3, 4): 0.6, (2, 4): 0.4, (4, 4): 0.35}, ["positive", "negative"], ["lovely", "fell apart"]),
        ({(0, 0): 0.9, (2, 4): 0.05, (1, 1): 0.04}, ["positive", "negative"], ["lovely", "it fell apart"]),
        ({(0, 0): 0.9, (3, 4): 0.01}, ["positive", "negative"], ["lovely"]),
        ({(5, 5): 0.9, (3, 4): 0.1}, ["negative"], ["fell apart"]),
        ({(0, 0): 0.9, (3, 4): 0.9}, [], []),
    ],
)  # fmt: skip
def test_the_likeliest_spans_are_kept_and_each_verdict_gets_one(chances, verdicts, phrases):
    assert found(chances, verdicts) == phrases


def test_exact_phrases_leave_a_verdict_without_one():
    assert found({(0, 0): 0.9, (2, 4): 0.05}, ["positive", "negative"], is_exact=True) == ["lovely"]


@pytest.mark.parametrize(("chance", "phrase"), [(0.5, "it fell apart"), (0.7, "fell apart")])
def test_a_word_goes_to_the_likelier_of_a_phrase_and_an_aspect(chance, phrase):
    assert found({(2, 4): 0.6, (3, 4): 0.4}, ["negative"], [Span(chance, 2, 2)]) == [phrase]


@pytest.mark.parametrize(("complete", "elsewhere"), [([0], 0), ([], NO_LABEL)])
def test_a_phrase_rules_out_the_spans_that_overlap_it_and_no_others(complete, elsewhere):
    marks = [Mark((0, 0), (3, 4), None, "negative", None)]
    passage = Passage(WORDS, Tokens([], []), marks=marks, complete=complete)
    (spans,) = opinion_labels([passage], [], "cpu").spans
    assert spans[3, 4] == 1 and spans[2, 3] == spans[4, 4] == spans[0, 5] == 0
    assert spans[0, 2] == spans[5, 5] == elsewhere and spans[4, 3] == NO_LABEL
