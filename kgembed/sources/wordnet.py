"""All of WordNet, from NLTK's copy: synsets, words, relations and glosses.

The database files are parsed here, because building NLTK's `Synset` objects takes several times
as long. The tests hold the result against NLTK's reader.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kgembed.common import resources
from kgembed.common.textfiles import TextFile
from kgembed.graph import ENTITIES, RELATIONS, WORDS, Graph, distinct, table
from kgembed.graph.lexicon import normalise
from kgembed.sources import sentiment
from kgembed.sources.source import Source

PLAIN, WITH_SENTIMENT = NAMES = "wordnet", "wordnet-sentiment"
LICENCE = "WordNet 3.0, copyright 2006 Princeton University: WordNet licence"
_PARTS = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
_SENSE = "sense"
# Pointers that only invert one of these (hyponym, holonym, domain member) are left out:
# training learns the inverse of every relation anyway.
_POINTERS = {
    "@": "hypernym",
    "@i": "instance_hypernym",
    "%m": "member_meronym",
    "%p": "part_meronym",
    "%s": "substance_meronym",
    "=": "attribute",
    "*": "entailment",
    ">": "cause",
    "^": "also_see",
    "$": "verb_group",
    "&": "similar_to",
    "!": "antonym",
    "+": "derivationally_related_form",
    "\\": "pertainym",
    "<": "participle",
    ";c": "topic_domain",
    ";r": "region_domain",
    ";u": "usage_domain",
}


@dataclass(frozen=True, slots=True)
class _Synset:
    key: str  # the part of speech of its file, then its offset there
    pos: str  # "s" for a satellite adjective
    lemmas: list[str]
    pointers: list[tuple[str, str]]  # symbol, and the target's key
    gloss: str


def source(has_sentiment: bool = False) -> Source:
    names = [pattern.format(part) for part in _PARTS for pattern in ("data.{}", "index.{}", "{}.exc")]
    contents = resources.read_corpus(resources.WORDNET, names, setup_command="kgembed setup")
    files = {name: TextFile(name, content) for name, content in contents.items()}
    lexicons = sentiment.read_files() if has_sentiment else {}
    inputs = [file.as_input(name) for name, file in (files | lexicons).items()]
    name, licences = (WITH_SENTIMENT, sentiment.LICENCES) if has_sentiment else (PLAIN, [])
    return Source(name, inputs, lambda: _read(files, lexicons), [LICENCE, *licences], {"source": name})


def _entries(file: TextFile) -> list[str]:
    return [line for line in file.text().splitlines() if not line.startswith(" ")]  # the licence is indented


def _synsets(file: TextFile, file_pos: str) -> Iterator[_Synset]:
    for line in _entries(file):
        record, _, gloss = line.partition("|")
        offset, _, pos, hex_lemma_count, *fields = record.split()
        pointers_at = 2 * int(hex_lemma_count, 16)
        # An adjective may end in a marker of its place in a sentence, as in "out_of_reach(p)".
        lemmas = [
            re.sub(r"\(\w+\)$", "", lemma) if "(" in lemma else lemma for lemma in fields[:pointers_at:2]
        ]
        starts = range(pointers_at + 1, pointers_at + 1 + 4 * int(fields[pointers_at]), 4)
        pointers = [(fields[at], fields[at + 2] + fields[at + 1]) for at in starts if fields[at] in _POINTERS]
        yield _Synset(file_pos + offset, pos, lemmas, pointers, gloss.strip())


def _read(files: dict[str, TextFile], lexicons: dict[str, TextFile]) -> Graph:
    synsets = [synset for part, pos in _PARTS.items() for synset in _synsets(files[f"data.{part}"], pos)]
    synset_rows = {synset.key: row for row, synset in enumerate(synsets)}

    senses: dict[str, list[str]] = defaultdict(list)  # lemma -> synset keys, commonest first
    for part, pos in _PARTS.items():
        for line in _entries(files[f"index.{part}"]):
            lemma, _, count, *fields = line.split()
            senses[lemma] += [pos + offset for offset in fields[-int(count) :]]
    lemma_rows = {lemma: row for row, lemma in enumerate(senses, start=len(synsets))}
    lemma_pos = ["".join(dict.fromkeys(key[0] for key in keys)) for keys in senses.values()]

    def name(synset: _Synset) -> str:
        """As NLTK names it: a satellite counts among satellites, any other synset among its file's."""
        lemma = synset.lemmas[0].lower()
        rivals = [key for key in senses[lemma] if key[0] == synset.key[0]]
        if synset.pos == "s":
            rivals = [key for key in rivals if synsets[synset_rows[key]].pos == "s"]
        return f"{lemma}.{synset.pos}.{rivals.index(synset.key) + 1:02d}"

    relation_rows = {symbol: row for row, symbol in enumerate(_POINTERS, start=1)}
    triples = [(lemma_rows[lemma], 0, synset_rows[key]) for lemma, keys in senses.items() for key in keys]
    triples += [
        (row, relation_rows[symbol], synset_rows[key])
        for row, synset in enumerate(synsets)
        for symbol, key in synset.pointers
    ]

    words = [normalise(lemma) for lemma in senses]
    # An irregular form names its lemma's node. It inflects no further, so "-" is its part of speech.
    forms = {
        (normalise(form), lemma_rows[lemma]): "-"
        for part in _PARTS
        for form, *lemmas in map(str.split, _entries(files[f"{part}.exc"]))
        for lemma in lemmas
        if form not in senses and lemma in senses
    }
    none = np.empty((0, 3), dtype=np.int64)
    graph = Graph(
        entities=table(
            ENTITIES,
            id=[*map(name, synsets), *senses],
            label=[synset.lemmas[0].replace("_", " ") for synset in synsets] + words,
            pos=[synset.pos for synset in synsets] + [None] * len(senses),
            description=[synset.gloss for synset in synsets] + [None] * len(senses),
        ),
        relations=table(
            RELATIONS, id=[_SENSE, *_POINTERS.values()], links_words=[True] + [False] * len(_POINTERS)
        ),
        words=table(
            WORDS,
            word=words + [form for form, _ in forms],
            entity=[*lemma_rows.values(), *(row for _, row in forms)],
            pos=[*lemma_pos, *forms.values()],
        ),
        splits={"train": distinct(np.array(triples, dtype=np.int64)), "valid": none, "test": none},
    )
    return sentiment.with_sentiment(graph, synset_rows, lexicons) if lexicons else graph
