"""The `absa` command. Each subcommand parses, calls the library and prints."""

import logging
import sys
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

import absa
from absa import cli_options
from absa.data.jsonl import encode
from absa.data.records import Review, require_labels
from kgembed import InputError, console

log = logging.getLogger(__name__)


def _print_records(reviews: Iterable[Review]) -> None:
    for review in reviews:
        sys.stdout.buffer.write(encode(review.to_record()))
    sys.stdout.buffer.flush()


@click.group(cls=console.Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kgembed-absa")
def cli() -> None:
    """Tell what a review praises and what it complains about.

    Where an artifact is expected, - reads its path from standard input:

    \b
      kgembed train wordnet | absa fit train.xml --kge - | absa evaluate - test.xml
    """


@cli.command()
def setup() -> None:
    """Install what is missing of WordNet, Hu and Liu's reviews, the parser and GloVe."""
    from absa.data.datasets import HULIU_CORPORA
    from absa.features.pipelines import GLOVE_VECTORS, PARSER
    from kgembed import resources

    resources.install([resources.WORDNET, *HULIU_CORPORA], [PARSER, GLOVE_VECTORS])


@cli.command()
@click.argument("data", nargs=-1)
@cli_options.model_options
@console.seed_option
@console.device_option
@console.output_options
def fit(data: tuple[str, ...], kge: str | None, **options: Any) -> None:
    """Train a model, and print the artifact's path.

    DATA is labelled files or data set names (huliu, huliu-train, huliu-test). Left out, it is huliu,
    Hu and Liu's product reviews.
    """
    console.one_use_of_standard_input(*data, kge, options["valid"])
    click.echo(absa.fit(data, kge=kge and console.artifact_path(kge), **cli_options.given(options)))


@cli.command()
@click.argument("model")
@click.argument("data")
@console.device_option
@console.json_option
def evaluate(model: str, data: str, device: str, as_json: bool) -> None:
    """Print accuracy and macro-F1 on the labelled aspects of DATA."""
    console.one_use_of_standard_input(model, data)
    console.print_scores(absa.evaluate(console.artifact_path(model), data, device=device), as_json)


@cli.command()
@click.argument("model")
@click.argument("file", required=False)
@console.device_option
def predict(model: str, file: str | None, device: str) -> None:
    """Classify the aspects in FILE, or on standard input, and print records.

    \b
      echo '{"text": "Great food.", "aspects": [{"term": "food"}]}' | absa predict MODEL
    """
    from absa.data.formats import stream_file
    from kgembed import store

    console.one_use_of_standard_input(model, file or "-")
    path = store.open_artifact(console.artifact_path(model), "model").path
    if file is None:
        log.info("No FILE given: reading records from standard input.")
    reviews = stream_file(file or "-")
    first = list(islice(reviews, 1))  # a file that cannot be read is refused before the model loads
    _print_records(absa.load(path, device=device).stream(chain(first, reviews)))


@cli.command()
@click.argument("model")
@click.argument("text", required=False)
@click.option("--aspect", "aspects", multiple=True, help="A term of TEXT. May be repeated.")
@click.option("--file", help="Records to explain, in place of TEXT.")
@click.option("--html", "--out", "html", type=click.Path(path_type=Path), help="Also write this page.")
@click.option("--force", is_flag=True, help="Replace the page if it exists.")
@console.device_option
@console.json_option
def explain(
    model: str,
    text: str | None,
    aspects: tuple[str, ...],
    file: str | None,
    html: Path | None,
    force: bool,
    device: str,
    as_json: bool,
) -> None:
    """Show what each view attended to, the linked entities, and the description that was read.

    \b
      absa explain MODEL "Great [food] but the [service] is dreadful."
    """
    from absa import explanation, heatmaps
    from absa.data.formats import stream_file
    from kgembed import store

    console.one_use_of_standard_input(model, file)
    if (text is None) == (file is None) or (file and aspects):
        raise InputError("Give either TEXT, with any --aspect, or --file.")
    if html:
        store.require_replaceable(html, force)
    reviews = list(stream_file(file)) if file else [explanation.marked_review(text or "", aspects)]
    records = explanation.explain_reviews(console.artifact_path(model), reviews, device)
    if html:
        store.write_whole(html, heatmaps.page(records))
    if as_json:
        sys.stdout.buffer.writelines(map(encode, records))
    else:
        click.echo("\n".join(heatmaps.terminal_lines(records)), nl=False)


@cli.command()
@click.argument("grid", nargs=-1, required=True)
@click.option(
    "--vary", multiple=True, callback=cli_options.parse_vary, help="As in fusion=concat,sum. May be repeated."
)
@click.option(
    "--seeds", callback=cli_options.parse_seeds, help="A count, or a list such as 14,15.  [default: 5]"
)
@click.option("--seed", type=int, help="The first of a count of seeds.  [default: 14]")
@click.option("--only", multiple=True, help="Keep this data set or variant of the grid. May be repeated.")
@click.option(
    "--controls/--no-controls", default=None, help="Add no graph, and a shuffled one.  [default: with --kge]"
)
@click.option("--shard", help="Run one part of the cells, such as 1/4.")
@click.option("--prepare", is_flag=True, help="Write the features, for a machine without data or spaCy.")
@click.option("--report-only", is_flag=True, help="Run nothing, and report the finished cells.")
@click.option(
    "--out", type=click.Path(path_type=Path), help="Folder for cells and tables.  [default: in the store]"
)
@cli_options.model_options
@console.device_option
@console.json_option
def compare(grid: tuple[str, ...], kge: str | None, as_json: bool, **options: Any) -> None:
    """Train a grid of settings over paired seeds, and print one table.

    GRID is a TOML file, a folder from --prepare, or a training and a test file for each data set.
    Repeating the command runs only the missing cells.

    \b
      absa compare train.xml test.xml --kge KGE --vary fusion=hierarchical,concat
    """
    from absa.comparison import writing

    summary = absa.compare(grid, kge=kge and console.artifact_path(kge), **cli_options.given(options))
    if as_json:
        console.print_json(summary)
    else:
        console.print_table(writing.score_table(summary))
        for table in filter(
            None, [writing.difference_table(summary), [[line] for line in summary["verdicts"]]]
        ):
            click.echo()
            console.print_table(table)
    log.info("The cells, tables and plot are in %s", summary["folder"])
    if summary["failed"]:
        raise InputError(f"These cells failed, for the reasons above: {'; '.join(summary['failed'])}.")


@cli.command()
@click.argument("file")
def convert(file: str) -> None:
    """Print a labelled file, or a data set, as records."""
    from absa.data.datasets import open_dataset

    reviews = open_dataset(file).read()
    if not reviews:
        raise InputError(f"{file} has no records. Check that it was saved whole.")
    require_labels(reviews, allow_missing=True)
    _print_records(reviews)
