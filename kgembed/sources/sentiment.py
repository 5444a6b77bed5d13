"""SentiWordNet, VADER and the opinion lexicon, as edges from WordNet's senses and words to their polarity."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from kgembed.common import resources
from kgembed.common.textfiles import TextFile
from kgembed.graph import ENTITIES, RELATIONS, WORDS, Graph, distinct, polarity, table
from kgembed.graph.lexicon import find_entry, normalise

LICENCES = [
    "SentiWordNet 3.0, by Baccianella, Esuli and Sebastiani: CC BY-SA 3.0",
    "VADER's lexicon, by Hutto and Gilbert: MIT",
    "The opinion lexicon, by Hu and Liu: CC BY 4.0",
]
_SENTIWORDNET, _VADER = "SentiWordNet_3.0.0.txt", "vader_lexicon.txt"
_OPINIONS = {"positive-words.txt": 1, "negative-words.txt": -1}
_FILES = dict(zip(resources.SENTIMENT_LEXICONS, ([_SENTIWORDNET], [_VADER], list(_OPINIONS)), strict=True))
_FORM_OF = "form_of"
_WORD = re.compile(r"[^\W\d_]{2}[\w' -]*")  # VADER lists emoticons too


def read_files() -> dict[str, TextFile]:
    return {
        name: TextFile(name, content)
        for corpus, names in _FILES.items()
        for name, content in resources.read_corpus(corpus, names, "kgembed setup").items()
    }


def _rows(file: TextFile) -> list[list[str]]:
    lines = (line.strip() for line in file.text().splitlines())
    return [line.split("\t") for line in lines if line and line[0] not in "#;"]


def _word_scores(files: Mapping[str, TextFile]) -> Iterator[tuple[str, str, float]]:
    for word, score, *_ in _rows(files[_VADER]):
        yield normalise(word), "vader", float(score)
    for name, sign in _OPINIONS.items():
        yield from ((normalise(word), "opinion_lexicon", sign) for (word,) in _rows(files[name]))


def with_sentiment(wordnet: Graph, synset_rows: Mapping[str, int], files: Mapping[str, TextFile]) -> Graph:
    """`synset_rows` is by part of speech and offset. A word that WordNet lacks gets a node of its own."""
    known = wordnet.words.to_pydict()
    word_rows, word_pos = (dict(zip(known["word"], known[name], strict=True)) for name in ("entity", "pos"))
    scored = [entry for entry in _word_scores(files) if _WORD.fullmatch(entry[0])]
    new_words = sorted({word for word, _, _ in scored} - word_rows.keys())
    new_ids = [*polarity.SCORES, *(word.replace(" ", "_") for word in new_words)]
    new_rows = {
        name: row for row, name in enumerate([*polarity.SCORES, *new_words], wordnet.entities.num_rows)
    }
    relations = {
        name: row for row, name in enumerate([*polarity.LEXICONS, _FORM_OF], wordnet.relations.num_rows)
    }

    scores = [(word_rows.get(word) or new_rows[word], lexicon, score) for word, lexicon, score in scored]
    scores += [
        (synset_rows[pos + offset], "sentiwordnet", float(good) - float(bad))
        for pos, offset, good, bad, *_ in _rows(files[_SENTIWORDNET])
    ]
    triples = [
        (row, relations[lexicon], new_rows[node])
        for row, lexicon, score in scores
        for node in polarity.nodes_for(score, lexicon)
    ]
    triples += [
        (new_rows[word], relations[_FORM_OF], word_rows[lemma])
        for word in new_words
        if (lemma := find_entry(word, word_pos))
    ]
    labels = [name.partition(":")[2].replace("_", " ") for name in polarity.SCORES] + new_words
    words = table(WORDS, word=new_words, entity=[new_rows[word] for word in new_words])
    links = table(RELATIONS, id=list(relations), links_words=[name == _FORM_OF for name in relations])
    return Graph(
        entities=pa.concat_tables([wordnet.entities, table(ENTITIES, id=new_ids, label=labels)]),
        relations=pa.concat_tables([wordnet.relations, links]),
        words=pa.concat_tables([wordnet.words, words]),
        splits=wordnet.splits | {"train": distinct(np.concatenate([wordnet.splits["train"], triples]))},
    )
