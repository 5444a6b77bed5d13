"""The two installed spaCy pipelines that models name and do not copy: the parser and GloVe."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

from absa.settings import GLOVE, Settings
from kgembed import InputError

PARSER = "en_core_web_sm"
GLOVE_VECTORS = "en_core_web_lg"


def needed_by(settings: Settings) -> list[str]:
    uses = {PARSER: "syntax" in settings.views, GLOVE_VECTORS: settings.encoder == GLOVE}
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


def parse(sentences: Sequence[Sequence[str]]) -> Iterator[list[int]]:
    """For each word, the position of its head; a root's is its own. The words are never split again."""
    from spacy.tokens import Doc

    parser = _parser()
    for doc in parser.pipe((Doc(parser.vocab, words=list(words)) for words in sentences), batch_size=128):
        yield [token.head.i for token in doc]
