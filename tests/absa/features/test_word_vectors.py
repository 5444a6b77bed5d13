"""A GloVe or word2vec file as the encoder."""

import gzip

import numpy as np
import pytest

import absa
from absa.features.word_vectors import OwnVectors

WORDS = ["the", "is", "but", "fan", "lid", "superb", "great", "lovely", "awful", "weak", "flimsy", "there"]
MATRIX = np.random.default_rng(0).normal(0, 0.4, (len(WORDS), 20)).round(3).astype("<f4")


def as_text(words=WORDS, matrix=MATRIX):
    return "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, matrix, strict=True))


BINARY = b"".join(
    f"{word} ".encode() + row.tobytes() + b"\n" for word, row in zip(WORDS, MATRIX, strict=True)
)
FILES = {
    "glove.txt": as_text(),
    "glove.txt.gz": gzip.compress(as_text().encode()),
    "fasttext.vec": "12 20\n" + as_text(),
    "word2vec.bin": b"12 20\n" + BINARY,
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_files_own_numbers(name, write):
    vectors = OwnVectors.read(write(name, FILES[name]))
    np.testing.assert_array_equal([vectors[word.title()] for word in WORDS], MATRIX)
    assert vectors.known("zipper") is None and vectors["zipper"].shape == (20,)


def test_small_numbers_are_brought_to_the_usual_size(write):
    vectors = OwnVectors.read(write("small.txt", as_text(matrix=MATRIX / 8)))
    np.testing.assert_allclose(vectors["fan"], MATRIX[3], rtol=1e-6)


def test_a_model_carries_the_file_and_knows_words_that_it_never_met(labelled, write):
    synonyms = MATRIX[[WORDS.index("superb"), WORDS.index("awful")]]
    file = write("mine.txt", as_text() + as_text(["stellar", "dire"], synonyms))
    path = absa.fit(labelled[0], encoder=file, views="c", tagger=False, epochs=12, batch_size=16, dropout=0.1)
    file.unlink()
    (answer,) = absa.load(path).predict(
        {"text": "the fan is dire but the lid is stellar.", "aspects": ["fan", "lid"]}
    )
    assert [aspect["polarity"] for aspect in answer["aspects"]] == ["negative", "positive"]


def test_a_missing_or_faulty_file_is_named(labelled, write):
    with pytest.raises(absa.InputError, match="no such folder or file"):
        absa.fit(labelled[1], encoder="glove.840B.300d.txt")
    with pytest.raises(absa.InputError, match=r"notes\.txt"):
        absa.fit(labelled[1], encoder=write("notes.txt", "Good food, bad service.\nWe left.\n"))
