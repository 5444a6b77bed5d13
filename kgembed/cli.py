"""The `kgembed` command. Each subcommand parses, calls the library and prints."""

import logging
from collections.abc import Callable
from typing import Any

import click

import kgembed
from kgembed.common import console, settings
from kgembed.common.progress import readable_size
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
@click.option("--language", default="en", show_default=True, help="That of the names, such as de or zh.")
@click.option("--allow-truncated", is_flag=True, help="Use a dump that is cut off.")
@console.output_options
def wikidata(dump: str, **options: Any) -> None:
    """A JSON or truthy N-Triples dump.

    DUMP may be plain, gzip or bzip2, or - for standard input.
    """
    click.echo(kgembed.extract_wikidata(dump, **options))


@extract.command()
@click.argument("path", metavar="FILE_OR_DIR")
@click.option("--entities", metavar="FILE", help="A table of id, and any of label, type and description.")
@_columns_option
@_graph_options
@console.output_options
def triples(path: str, **options: Any) -> None:
    """Any other graph.

    Give a table of head, relation and tail, or a file of RDF (- for standard input), or a folder with
    train, valid and test files, such as OpenKE's or Wikidata5M's.
    """
    if path == options["entities"] == "-":
        raise kgembed.InputError(
            "Standard input can carry the triples or the entities. Give the other as a file."
        )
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
@click.option("--from", "from_", metavar="KGE", help="Vectors to continue, with GRAPH's new triples.")
@settings.as_options(OPTIONS)
@_columns_option
@_graph_options
@console.output_options
def train(graph: str | None, from_: str | None, **options: Any) -> None:
    """Train vectors, and print the artifact's path.

    GRAPH is an artifact, a triples file, a folder with train, valid and test files, or the word
    wordnet or wordnet-sentiment. Left out, it is the path that is piped in, else WordNet. Settings
    that you leave out follow from the preset, the graph and short probes. Repeating a killed command
    resumes it.
    """
    from kgembed.training import distributed

    if distributed.processes() > 1 and graph in (None, "-"):
        raise kgembed.InputError(
            "Under torchrun, the processes cannot share standard input. Give GRAPH as a path."
        )
    if from_ and graph is None:
        raise kgembed.InputError("--from needs a GRAPH: the new triples, or the whole new graph.")
    console.one_use_of_standard_input(graph, from_)
    if graph is None:
        graph = "-" if console.is_piped() else "wordnet"
        log.info("No GRAPH given: using %s.", "the path on standard input" if graph == "-" else "WordNet")
    parent = console.artifact_path(from_) if from_ else None
    path = kgembed.train(console.artifact_path(graph), from_=parent, **options)
    if distributed.is_first():
        click.echo(path)


@cli.command()
@click.argument("kge")
@click.argument("file", required=False)
@click.option("--split", default="test", show_default=True, help="valid or test.")
@click.option("--by", multiple=True, help="relation or side: also score each. It may be given twice.")
@_columns_option
@_graph_options
@console.device_option
@console.json_option
def evaluate(kge: str, file: str | None, as_json: bool, **options: Any) -> None:
    """Print filtered MRR and Hits@k, over heads and tails.

    The triples are those of FILE, else those that were held out of training.
    """
    console.one_use_of_standard_input(kge, file)
    scores = kgembed.evaluate(console.artifact_path(kge), file, **options)
    groups = None if as_json else scores.pop("groups", None)
    console.print_scores(scores, as_json)
    if groups:
        click.echo()
        console.print_records(groups, as_json)


@cli.command()
@click.argument("kge")
@click.argument("file")
@_columns_option
@_graph_options
@console.device_option
@console.json_option
def score(kge: str, file: str, as_json: bool, **options: Any) -> None:
    """Print a score and filtered ranks for each triple of FILE.

    rank is the tail's among all entities, and head_rank the head's.
    """
    console.one_use_of_standard_input(kge, file)
    records = kgembed.score(console.artifact_path(kge), file, **options)
    for record in [] if as_json else records:  # a tie's rank ends in .5
        record |= {name: f"{record[name]:.12g}" for name in ("rank", "head_rank") if record[name]}
    console.print_records(records, as_json)


_top_option = click.option("--top", default=10, show_default=True, help="How many to print.")


def _candidate_options(command: Callable[..., None]) -> Callable[..., None]:
    types = click.option("--type", multiple=True, help="Only entities of this type. It may be repeated.")
    listed = click.option("--candidates", metavar="FILE", help="Only the entities in FILE, one on each line.")
    return types(listed(command))


@cli.command()
@click.argument("kge")
@click.argument("word")
@_top_option
@_candidate_options
@console.encoding_option
@console.json_option
def neighbors(kge: str, word: str, as_json: bool, **options: Any) -> None:
    """Print the entities nearest to a word or an id, by cosine."""
    console.one_use_of_standard_input(kge, options["candidates"])
    console.print_records(kgembed.neighbors(console.artifact_path(kge), word, **options), as_json)


@cli.command()
@click.argument("kge")
@click.argument("head", default="?", required=False)
@click.argument("relation", required=False)
@click.argument("tail", default="?", required=False)
@click.option(
    "--queries", metavar="FILE", help="A triple on each line, with ? for one end. Prints JSON Lines."
)
@_top_option
@click.option("--new", is_flag=True, help="Hide the answers that are training triples.")
@_candidate_options
@_columns_option
@console.input_options("csv or tsv")
@console.json_option
def predict(kge: str, head: str, relation: str | None, tail: str, as_json: bool, **options: Any) -> None:
    """Print the likeliest tails or heads. known marks training triples.

    \b
      kgembed predict KGE Paris capital_of
      kgembed predict KGE '?' capital_of France
      kgembed predict KGE --queries queries.tsv --new > answers.jsonl
    """
    from kgembed.vectors.queries import answer

    console.one_use_of_standard_input(kge, options["queries"], options["candidates"])
    records = answer(console.artifact_path(kge), (head, relation, tail), **options)
    if options["queries"] is None:
        console.print_records(next(records)["answers"], as_json)
    else:
        console.print_json_lines(records)


@cli.command()
@click.argument("kge")
@click.option("--out", required=True, metavar="FILE", help="The .png, .svg or .pdf file to create.")
@click.option("--around", metavar="WORD", help="Draw this word's or id's neighbours, not a sample of all.")
@click.option("--points", type=int, help="How many entities.  [default: 2000; with --around, 150]")
@_candidate_options
@console.encoding_option
@click.option("--seed", default=14, show_default=True, help="Of the sample and the layout.")
@click.option("--force", is_flag=True, help="Replace the file that is there.")
def plot(kge: str, **options: Any) -> None:
    """Draw a map on which entities with like vectors lie together."""
    console.one_use_of_standard_input(kge, options["candidates"])
    click.echo(kgembed.plot(console.artifact_path(kge), **options))


@cli.command()
@click.argument("kge")
@click.option("--relations", is_flag=True, help="Write the relations' vectors instead.")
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


def _print_space(entries: list[dict[str, Any]], total: str) -> None:
    rows: list[list[object]] = [["path", "kind", "created", "size", "validation"]]
    for entry in entries:
        scores = list(entry.get("metrics", {}).get("valid", {}).items())
        headline = "{} {:.4f}".format(*scores[0]) if scores else ""
        rows.append([entry["path"], entry["kind"], entry["created"], readable_size(entry["bytes"]), headline])
    console.print_table([row if any(row[-1] for row in rows[1:]) else row[:-1] for row in rows])
    log.info(total, readable_size(sum(entry["bytes"] for entry in entries)))


@cli.command("list")
@click.argument("folders", nargs=-1)
@console.json_option
def list_contents(folders: tuple[str, ...], as_json: bool) -> None:
    """List all that takes space in the store.

    Also lists what killed runs left beside their --out in FOLDERS, by default the current one.
    """
    from kgembed.common import space, store

    entries = space.contents(folders or ["."])
    if as_json:
        console.print_json(entries)
    elif not entries:
        log.info("There is nothing in %s.", store.root())
    else:
        spare = sum(entry["bytes"] for entry in entries if entry["kind"] in space.REMOVABLE)
        hint = f" `kgembed clean` would free {readable_size(spare)}." if spare else ""
        _print_space(entries, f"%s in all.{hint}")


@cli.command()
@click.argument("folders", nargs=-1)
@click.option("--dry-run", is_flag=True, help="Only list what would be removed.")
@console.json_option
def clean(folders: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Remove unfinished runs and cached features.

    It looks where `list` does. A killed run cannot resume afterwards. Artifacts, running commands'
    work and your own files stay.
    """
    entries = kgembed.clean(folders or ["."], dry_run=dry_run)
    if as_json:
        console.print_json(entries)
    elif not entries:
        log.info("There is nothing to remove.")
    else:
        _print_space(entries, "This would free %s." if dry_run else "Freed %s.")


@cli.command()
@click.argument("artifact")
@click.option("--json", is_flag=True, expose_value=False, help="The manifest is JSON in any case.")
def show(artifact: str) -> None:
    """Print an artifact's manifest."""
    from kgembed.common import store

    console.print_json(store.open_artifact(console.artifact_path(artifact)).manifest)
