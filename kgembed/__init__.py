"""Knowledge graph in, vectors out."""

from typing import TYPE_CHECKING

from kgembed import lazy
from kgembed.errors import InputError

if TYPE_CHECKING:
    from kgembed import (
        capture,
        console,
        devices,
        errors,
        faults,
        resources,
        store,
        streams,
        tables,
        textfiles,
    )
    from kgembed.evaluation import evaluate
    from kgembed.exchange import export, import_vectors
    from kgembed.extraction import extract_triples, extract_wikidata, extract_wordnet, merge
    from kgembed.opinions import Opinions
    from kgembed.queries import neighbors, predict
    from kgembed.thesaurus import Thesaurus
    from kgembed.training import train
    from kgembed.vectors import Vectors, load
    from kgembed.word_graph import WordGraph
    from kgembed.words import WordTable
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "evaluate": "evaluation",
            "extract_triples": "extraction",
            "extract_wordnet": "extraction",
            "extract_wikidata": "extraction",
            "merge": "extraction",
            "export": "exchange",
            "import_vectors": "exchange",
            "neighbors": "queries",
            "Opinions": "opinions",
            "predict": "queries",
            "Thesaurus": "thesaurus",
            "train": "training",
            "Vectors": "vectors",
            "WordGraph": "word_graph",
            "WordTable": "words",
            "load": "vectors",
        },
    )

# The modules in this list are the plumbing that absa shares.
__all__ = [
    "InputError",
    "Opinions",
    "Thesaurus",
    "Vectors",
    "WordGraph",
    "WordTable",
    "capture",
    "console",
    "devices",
    "errors",
    "evaluate",
    "export",
    "extract_triples",
    "extract_wikidata",
    "extract_wordnet",
    "faults",
    "import_vectors",
    "lazy",
    "load",
    "merge",
    "neighbors",
    "predict",
    "resources",
    "store",
    "streams",
    "tables",
    "textfiles",
    "train",
]
