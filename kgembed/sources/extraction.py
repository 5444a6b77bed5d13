"""Storing a source as a graph artifact."""

import logging
import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from kgembed.common import outputs, store, streams
from kgembed.common.errors import InputError, require_at_least
from kgembed.common.textfiles import UTF8, TextFile, as_stream, name_of, open_input
from kgembed.graph import describe
from kgembed.sources import Source, merged, open_source, triples, wordnet
from kgembed.sources.source import Columns, GraphLike

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

_WIKIDATA_LICENCE = "Wikidata, by its contributors: CC0"


def extract_wordnet(
    *, sentiment: bool = False, out: store.PathLike | None = None, force: bool = False
) -> Path:
    """Store all of WordNet, with or without the sentiment lexicons, and return the artifact's path.

    Args:
        sentiment: Add SentiWordNet, VADER and the opinion lexicon as edges.
        out, force: The folder to create, by default in the store; whether to replace an artifact there.
    """
    return _extract(wordnet.source(sentiment), out, force)


def extract_triples(
    path: GraphLike,
    *,
    entities: "store.PathLike | DataFrame | None" = None,
    columns: Columns = None,
    encoding: str = UTF8,
    input_format: str | None = None,
    out: store.PathLike | None = None,
    force: bool = False,
) -> Path:
    """Store a file of triples, or a folder of splits, as a graph, and return the artifact's path.

    Args:
        path: A table, a file of RDF, or a folder with train, valid and test files. Or a DataFrame,
            PyKEEN's `TriplesFactory` or `Dataset`, or a dict of splits.
        entities: A file or a DataFrame with `id`, and any of `label`, `type` and `description`.
        columns: Those of head, relation and tail, by name or by number from 1.
        encoding, input_format: Those of the input; by default UTF-8, and by the file's name.
        out, force: The folder to create, by default in the store; whether to replace an artifact there.
    """
    return _extract(triples.source(path, columns, encoding, input_format, entities), out, force)


def merge(
    graphs: Sequence[GraphLike],
    *,
    encoding: str = UTF8,
    input_format: str | None = None,
    out: store.PathLike | None = None,
    force: bool = False,
) -> Path:
    """Store several graphs as one, and return the artifact's path. Each is anything that `train` takes.

    Args:
        graphs: Two or more.
        encoding, input_format: Those of the input; by default UTF-8, and by the file's name.
        out, force: The folder to create, by default in the store; whether to replace an artifact there.
    """
    if isinstance(graphs, str) or not isinstance(graphs, Sequence) or len(graphs) < 2:
        raise InputError("Merging takes two or more graphs, as in: kgembed merge wordnet catalogue.tsv")
    store.require_usable(out)
    piped_last = sorted(range(len(graphs)), key=lambda at: isinstance(graphs[at], store.PipedPath))
    sources = {at: open_source(graphs[at], encoding=encoding, input_format=input_format) for at in piped_last}
    return _extract(merged.source([sources[at] for at in sorted(sources)]), out, force)


def _extract(source: Source, out: store.PathLike | None, force: bool) -> Path:
    def work(folder: Path) -> store.Outcome:
        log.info("Reading %s", source.name)
        graph = source.read()
        graph.save(folder)
        log.info("%s", describe(graph.summary()))
        return store.Outcome(summary=graph.summary())

    return store.build(source.plan, work, out, force)


def extract_wikidata(
    dump: store.PathLike,
    *,
    words: store.PathLike | None = None,
    encoding: str = UTF8,
    hops: int | None = None,
    language: str = "en",
    allow_truncated: bool = False,
    out: store.PathLike | None = None,
    force: bool = False,
) -> Path:
    """Store a JSON or truthy N-Triples dump, whole or around given words, and return the artifact's path.

    Args:
        dump: Plain, gzip or bzip2; `-` is standard input.
        words, encoding, hops: A text or word list; its encoding; the statements to follow from its words.
        language: Wikidata's code for that of the labels, aliases and descriptions, such as de or zh-hans.
        allow_truncated: Use a dump that is cut off.
        out, force: The folder to create, by default in the store; whether to replace an artifact there.
    """
    from kgembed.sources.wikidata import assembly, scanning

    require_at_least(0, hops=hops)
    if not re.fullmatch("(?!mul$)[a-z]{2,3}(-[a-z0-9]+)*", language := language.lower().replace("_", "-")):
        raise InputError(f"--language {language} is no language's code. Give one such as de or zh-hans.")
    if hops is not None and words is None:
        raise InputError(
            "--hops counts steps from the items that --words names. Give --words a text or word list."
        )
    if dump == words == "-":
        raise InputError(
            "Standard input can carry the dump or the words, not both. Give the words as a file."
        )
    if dump != "-" and not Path(dump).exists():
        raise InputError(f"{dump} does not exist. Give the path of a Wikidata dump, or - for standard input.")
    vocabulary = None if words is None else TextFile.read(words, encoding)
    if vocabulary:
        vocabulary.text()  # a fault here should not wait for the dump
    steps = 1 if hops is None else hops
    name = name_of(dump)

    with ExitStack() as stack:
        scanned = None
        if dump != "-" and Path(dump).is_file():
            content = store.hash_file(Path(dump), streams.DUMP_HASH)
        else:
            # A stream is known only once it has been read. Its database goes on the disk of the result.
            parent = store.root() if out is None else Path(out).parent
            parent.mkdir(parents=True, exist_ok=True)
            scanned = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".stream-", dir=parent)))
            stack.enter_context(outputs.locked(scanned))  # so that `clean` sees that it is in use
            piped, digest = stack.enter_context(open_input(dump)), streams.DUMP_HASH()
            scanning.scan(as_stream(streams.hashed(piped, digest)), name, scanned, allow_truncated, language)
            content = digest.hexdigest()

        def work(folder: Path) -> store.Outcome:
            scratch = scanned or store.scratch_folder(folder)
            if not scanned:
                with Path(dump).open("rb") as stream:
                    scanning.scan(stream, name, scratch, allow_truncated, language)
            with scanning.open_database(scratch) as database:
                summary = assembly.assemble(database, vocabulary, steps, folder)
            log.info("%s", describe(summary))
            return store.Outcome(summary=summary)

        config = {"source": "wikidata", "hops": vocabulary and steps, "allow_truncated": allow_truncated}
        config["language"] = language
        inputs = [store.Input("dump", Path(name).name, store.hash_json(content))]
        inputs += [vocabulary.as_input("words")] if vocabulary else []
        plan = store.Plan("graph", "wikidata", config, inputs, ["duckdb"], [_WIKIDATA_LICENCE])
        return store.build(plan, work, out, force)
