"""The `absa` command. Each subcommand parses, calls the library and prints."""

import logging
import sys
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import click

import absa
from absa.data.records import Review, require_labels
from absa.settings import DEFAULT_ENCODER
from kgembed import InputError, console

log = logging.getLogger(__name__)


def _print_records(reviews: Iterable[Review]) -> None:
    from absa.data.jsonl import encode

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
@click.option("--kge", help="Vectors for the knowledge view, from `kgembed train`.")
@click.option("--model", default="kgan", show_default=True, help="kgan or plain.")
@click.option("--encoder", default=DEFAULT_ENCODER, show_default=True, help="glove, a Hub name or a folder.")
@click.option("--views", help="Any of context,syntax,knowledge.  [default: all that can be had]")
@click.option("--fusion", help="hierarchical or concat.  [default: hierarchical; concat for fewer views]")
@click.option(
    "--preset", default="default", show_default=True, help="default, or paper for KGAN as published."
)
@click.option("--valid", help="Data for choosing the epoch.  [default: a tenth of the sentences]")
@click.option("--epochs", type=int, help="Passes over the data.")
@click.option("--batch-size", type=int, help="Aspects a step.")
@click.option("--learning-rate", type=float, help="The encoder's rate. The new layers' rate scales with it.")
@console.seed_option
@console.device_option
@console.output_options
def fit(data: tuple[str, ...], kge: str | None, **options: Any) -> None:
    """Train a model, and print the artifact's path.

    DATA is labelled files or data set names (huliu, huliu-train, huliu-test). Left out, it is huliu,
    Hu and Liu's product reviews.
    """
    console.one_use_of_standard_input(*data, kge, options["valid"])
    click.echo(absa.fit(data, kge=kge and console.artifact_path(kge), **options))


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
@click.argument("file")
def convert(file: str) -> None:
    """Print a labelled file, or a data set, as records."""
    from absa.data.datasets import open_dataset

    reviews = open_dataset(file).read()
    if not reviews:
        raise InputError(f"{file} has no records. Check that it was saved whole.")
    require_labels(reviews, allow_missing=True)
    _print_records(reviews)
