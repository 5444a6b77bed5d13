"""Where graphs come from: one reader for each origin."""

from typing import Any

from kgembed.common import store
from kgembed.graph import Graph
from kgembed.sources import triples, wordnet
from kgembed.sources.source import GraphLike, Source


def open_source(graph: GraphLike, **reading: Any) -> Source:
    """What GRAPH names: WordNet, an artifact that carries a graph, or triples, which `reading` is for."""
    if not store.is_path(graph):
        return triples.source(graph, **reading)
    if graph in wordnet.NAMES:
        return wordnet.source(has_sentiment=graph == wordnet.WITH_SENTIMENT)
    if not store.is_artifact(graph):
        return triples.source(graph, **reading)
    artifact = store.open_artifact(graph, "graph", "kge")
    manifest = artifact.manifest
    return Source(
        name=manifest["name"],
        inputs=[store.Input(**item) for item in manifest["inputs"]],
        read=lambda: Graph.load(artifact),
        licences=manifest["licences"],
        artifact=artifact,
    )
