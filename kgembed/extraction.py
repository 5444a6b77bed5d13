"""Storing a source as a graph artifact."""

import logging
from pathlib import Path

from kgembed import store
from kgembed.sources import Source, triples, wordnet

log = logging.getLogger(__name__)


def extract_wordnet(*, out: store.PathLike | None = None, force: bool = False) -> Path:
    """Store all of WordNet as a graph, and return the artifact's path."""
    return _extract(wordnet.source(), out, force)


def extract_triples(path: store.PathLike, *, out: store.PathLike | None = None, force: bool = False) -> Path:
    """Store a file of triples, or a folder of splits, as a graph, and return the artifact's path."""
    return _extract(triples.source(path), out, force)


def _extract(source: Source, out: store.PathLike | None, force: bool) -> Path:
    def work(folder: Path) -> store.Outcome:
        log.info("Reading %s", source.name)
        graph = source.read()
        graph.save(folder)
        log.info("%s", graph.describe())
        return store.Outcome(summary=graph.summary())

    return store.build(source.plan, work, out, force)
