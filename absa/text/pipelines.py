"""The two installed spaCy pipelines that models name and do not copy: the parser and GloVe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

from absa.config.settings import GLOVE, FeatureConfig
from kgembed.common import InputError

PARSER, GLOVE_VECTORS = PIPELINES = "en_core_web_sm", "en_core_web_lg"
# A word's relation to an aspect: a distance in the tree, or one of the parser's labels. Their
# numbers are rows of stored weights, so the order is fixed.
_RELATION_NAMES = """none hop2 hop3 hop4 far acl acomp advcl advmod agent amod appos attr aux auxpass case cc
ccomp compound conj csubj csubjpass dative dep det dobj expl intj mark meta neg nmod npadvmod nsubj nsubjpass
nummod oprd parataxis pcomp pobj poss preconj predet prep prt punct quantmod relcl xcomp"""
RELATIONS = {name: row for row, name in enumerate(_RELATION_NAMES.split())}


@dataclass(frozen=True)
class Parse:
    arcs: list[tuple[int, int]]  # each word and its head; a root has none
    labels: list[str]


def needed_by(config: FeatureConfig) -> list[str]:
    uses = {
        PARSER: config.needs.parse,
        GLOVE_VECTORS: config.encoder == GLOVE or config.knowledge == "descriptions",
    }
    return [name for name, is_used in uses.items() if is_used]


def version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        raise InputError(f"spaCy's pipeline {name} is not installed. Install it with: absa setup") from None


def _folder(name: str) -> Path:
    release = f"{name}-{version(name)}"
    spec = util.find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).with_name(release)


@cache
def glove_vectors() -> Any:
    from spacy.vectors import Vectors

    # The table alone: the rest of the pipeline takes seconds to load.
    return Vectors().from_disk(_folder(GLOVE_VECTORS) / "vocab", exclude=["strings"])


@cache
def _parser() -> Any:
    import spacy

    return spacy.load(_folder(PARSER), exclude=["tagger", "senter", "attribute_ruler", "lemmatizer", "ner"])


def analyse(sentences: Iterable[Sequence[str]]) -> Iterator[Any]:
    """spaCy's documents, with parts of speech and lemmas. For preparing data, never for prediction."""
    import spacy

    return _documents(spacy.load(_folder(PARSER), exclude=["senter", "ner"]), sentences)


def _documents(pipeline: Any, sentences: Iterable[Sequence[str]]) -> Iterator[Any]:
    """The words are never split again."""
    from spacy.tokens import Doc

    return pipeline.pipe((Doc(pipeline.vocab, words=list(words)) for words in sentences), batch_size=128)


def parse(sentences: Sequence[Sequence[str]]) -> Iterator[Parse]:
    for doc in _documents(_parser(), sentences):
        dependents = [token for token in doc if token.head.i != token.i]
        yield Parse([(token.i, token.head.i) for token in dependents], [token.dep_ for token in dependents])
