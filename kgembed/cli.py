"""The `kgembed` command. Each subcommand parses, calls the library and prints."""

import logging
from typing import Any

import click

import kgembed
from kgembed.common import console, settings
from kgembed.training.recipe import OPTIONS

log = logging.getLogger(__name__)

_graph_options = console.input_options("csv, tsv, ntriples, turtle, rdfxml, nquads, trig, n3 or jsonld")
_columns_option = click.option(
    "--columns", metavar="HEAD,RELATION,TAIL", help="A table's columns, by name or by number from 1."
)


@click.group(cls=console.Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kgembed-absa")
def cli() -> None:
    """Turn WordNet, Wikidata or any triples into TransE, DistMult, ComplEx or ANALOGY vectors.

    Where an artifact is expected, - reads its path from standard input:

    \b
      kgembed extract wordnet | kgembed train - --model distmult | kgembed evaluate -
    """


@cli.command()
def setup() -> None:
    """Install WordNet and the sentiment lexicons, if they are missing."""
    from kgembed.common import resources

    resources.install([resources.WORDNET, *resources.SENTIMENT_LEXICONS])


@cli.group()
def extract() -> None:
    """Store a graph, and print the artifact's path."""


@extract.command()
@click.option("--sentiment", is_flag=True, help="Add SentiWordNet, VADER and the opinion lexicon as edges.")
@console.output_options
def wordnet(**options: Any) -> None:
    """All of WordNet: synsets, words, relations and glosses."""
    click.echo(kgembed.extract_wordnet(**options))


@extract.command()
@click.argument("dump")
@click.option("--words", metavar="FILE", help="A text or word list. Keep only the graph around its words.")
@console.encoding_option
@click.option("--hops", type=int, help="Statements to follow outward from those words.  [default: 1]")
@click.option("--allow-truncated", is_flag=True, help="Use a dump that is cut off.")
@console.output_options
def wikidata(dump: str, **options: Any) -> None:
    """A JSON or truthy N-Triples dump.

    DUMP may be plain, gzip or bzip2, or - for standard input.
    """
    click.echo(kgembed.extract_wikidata(dump, **options))


@extract.command()
@click.argument("path", metavar="FILE_OR_DIR")
@_columns_option
@_graph_options
@console.output_options
def triples(path: str, **options: Any) -> None:
    """Any other graph.

    Give a table of head, relation and tail, or a file of RDF (- for standard input), or a folder with
    train, valid and test files, such as OpenKE's or Wikidata5M's.
    """
    click.echo(kgembed.extract_triples(path, **options))


@cli.command()
@click.argument("graphs", nargs=-1, required=True)
@_graph_options
@console.output_options
def merge(graphs: tuple[str, ...], **options: Any) -> None:
    """Store several graphs as one, and print the artifact's path.

    Each of GRAPHS is anything that `train` takes. Entities with one id become one, and those that a
    word names in different graphs are joined by an edge.

    \b
      kgembed extract wordnet --sentiment | kgembed merge - catalogue.tsv | kgembed train -
    """
    if graphs.count("-") > 1:
        raise kgembed.InputError("Standard input can carry one graph's path. Give the others as arguments.")
    click.echo(kgembed.merge([*map(console.artifact_path, graphs)], **options))


@cli.command()
@click.argument("graph", required=False)
@settings.as_options(OPTIONS)
@_columns_option
@_graph_options
@console.output_options
def train(graph: str | None, **options: Any) -> None:
    """Train vectors, and print the artifact's path.

    GRAPH is an artifact, a triples file, a folder with train, valid and test files, or the word
    wordnet or wordnet-sentiment. Left out, it is the path that is piped in, else WordNet. Settings
    that you leave out follow from the preset and the graph. Repeating a killed command
    resumes it.
    """
    from kgembed.training import distributed

    if distributed.processes() > 1 and graph in (None, "-"):
        raise kgembed.InputError(
            "Under torchrun, the processes cannot share standard input. Give GRAPH as a path."
        )
    if graph is None:
        graph = "-" if console.is_piped() else "wordnet"
        log.info("No GRAPH given: using %s.", "the path on standard input" if graph == "-" else "WordNet")
    path = kgembed.train(console.artifact_path(graph), **options)
    if distributed.is_first():
        click.echo(path)


@cli.command()
@click.argument("kge")
@click.option("--split", default="test", show_default=True, help="valid or test.")
@console.device_option
@console.json_option
def evaluate(kge: str, as_json: bool, **options: Any) -> None:
    """Print filtered MRR and Hits@k, over heads and tails."""
    console.print_scores(kgembed.evaluate(console.artifact_path(kge), **options), as_json)


def _print_entities(answers: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        console.print_json(answers)
    elif answers:
        shown = [column for column in answers[0] if any(answer[column] is not None for answer in answers)]
        console.print_table([shown, *([answer[column] for column in shown] for answer in answers)])


_top_option = click.option("--top", default=10, show_default=True, help="How many to print.")


@cli.command()
@click.argument("kge")
@click.argument("word")
@_top_option
@console.json_option
def neighbors(kge: str, word: str, top: int, as_json: bool) -> None:
    """Print the entities nearest to a word or an id, by cosine."""
    _print_entities(kgembed.neighbors(console.artifact_path(kge), word, top=top), as_json)


@cli.command()
@click.argument("kge")
@click.argument("head")
@click.argument("relation")
@_top_option
@console.json_option
def predict(kge: str, head: str, relation: str, top: int, as_json: bool) -> None:
    """Print the likeliest tails, and whether the graph has them."""
    _print_entities(kgembed.predict(console.artifact_path(kge), head, relation, top=top), as_json)


@cli.command()
@click.argument("kge")
@click.option("--format", help="tsv, word2vec, npy or parquet.  [default: by --out, else tsv]")
@click.option("--out", help="File to create.  [default: standard output, for tsv and word2vec]")
@click.option("--force", is_flag=True, help="Replace the file that is there.")
def export(kge: str, **options: Any) -> None:
    """Write the entity vectors for other tools."""
    kgembed.export(console.artifact_path(kge), **options)
    if options["out"]:
        click.echo(options["out"])


@cli.command("import")
@click.argument("path")
@click.option("--graph", help="A graph with the same ids, which gives them words and descriptions.")
@click.option("--dim", type=int, help="The width that the vectors must have.")
@console.input_options("tsv, word2vec, glove, npy or parquet")
@console.output_options
def import_vectors(path: str, graph: str | None, **options: Any) -> None:
    """Store other tools' vectors, and print the artifact's path.

    PATH is an OpenKE folder, a word2vec file (text or binary), or a file that `kgembed export` wrote.
    """
    console.one_use_of_standard_input(path, graph)
    click.echo(kgembed.import_vectors(path, graph=graph and console.artifact_path(graph), **options))


@cli.command("list")
@console.json_option
def list_artifacts(as_json: bool) -> None:
    """List the graphs, vectors and models in the store."""
    from kgembed.common import store

    artifacts = store.list_artifacts()
    if as_json:
        console.print_json([{"path": str(artifact.path), **artifact.manifest} for artifact in artifacts])
    elif not artifacts:
        log.info("There are no artifacts in %s.", store.root())
    else:
        rows: list[list[object]] = [["path", "created", "size", "validation"]]
        for artifact in artifacts:
            size = sum(file.stat().st_size for file in artifact.path.iterdir())
            scores = list(artifact.manifest["metrics"].get("valid", {}).items())
            headline = "{} {:.4f}".format(*scores[0]) if scores else ""
            rows.append([artifact.path, artifact.manifest["created"], f"{size / 1e6:.1f} MB", headline])
        console.print_table(rows)


@cli.command()
@click.argument("artifact")
@click.option("--json", is_flag=True, expose_value=False, help="The manifest is JSON in any case.")
def show(artifact: str) -> None:
    """Print an artifact's manifest."""
    from kgembed.common import store

    console.print_json(store.open_artifact(console.artifact_path(artifact)).manifest)
