"""The `absa` command. Each subcommand parses, calls the library and prints."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

import absa
from absa.cli import cli_options
from kgembed.common import InputError, console, outputs

log = logging.getLogger(__name__)


def _print_records(records: Iterable[dict[str, Any]]) -> None:
    from absa.formats.jsonl import encode

    sys.stdout.buffer.writelines(map(encode, records))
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
    """Install what is missing of WordNet, the lexicons, Hu and Liu's reviews, the parser and GloVe."""
    from absa.datasets import CORPORA
    from absa.text.pipelines import PIPELINES
    from kgembed.common import resources

    resources.install(CORPORA, PIPELINES)


@cli.command()
@click.option("--multilingual", is_flag=True, help="The one for other languages.")
@click.option("--force", is_flag=True, help="Unpack it again.")
def starter(multilingual: bool, force: bool) -> None:
    """Fetch the starter's encoder and unpack the model, unless it is in the cache, and print its path."""
    from absa.training.starter import MULTILINGUAL, NAME, SHIPPED, unpacked

    click.echo(unpacked(SHIPPED[MULTILINGUAL if multilingual else NAME], force))


@cli.command()
@click.argument("model")
@click.option("--encoder", help="The one that MODEL started from.  [default: by its manifest]")
@console.output_options
def pack(model: str, **options: Any) -> None:
    """Keep only what MODEL adds to its encoder, in about a twentieth of the size, and print the path.

    The result serves wherever a model does. Its first use fetches the encoder.
    """
    click.echo(absa.pack(console.artifact_path(model), **options))


@cli.command()
@click.argument("data", nargs=-1)
@click.option("--from", "from_", help="A model to adapt, such as starter.")
@click.option("--exclude", multiple=True, help="Test data, whose sentences are not used. May be repeated.")
@click.option(
    "--valid", multiple=True, help="Data for choosing the epoch. May be repeated.  [default: a tenth]"
)
@click.option("--exhaustive", is_flag=True, help="Each text's aspects are all listed, whatever the format.")
@cli_options.input_options
@cli_options.model_options()
@click.option("--onnx/--no-onnx", default=True, show_default=True, help="Export it for fast CPU prediction.")
@console.output_options
def fit(data: tuple[str, ...], kge: str | None, from_: str | None, **options: Any) -> None:
    """Train a model, and print the artifact's path.

    DATA is labelled files, or data sets such as mams-train and laptop14-train. Left out, it is huliu,
    Hu and Liu's product reviews.
    """
    console.one_use_of_standard_input(*data, kge, from_, *options["valid"], *options["exclude"])
    paths = {name: path and console.artifact_path(path) for name, path in (("kge", kge), ("from_", from_))}
    click.echo(absa.fit(data, **cli_options.given(options | paths)))


@cli.command()
@click.argument("model")
@click.argument("data")
@cli_options.topics_option
@cli_options.input_options
@cli_options.runtime_options
@console.json_option
def evaluate(model: str, data: str, as_json: bool, **options: Any) -> None:
    """Score the polarities of the aspects in DATA and, if the model finds them, its aspects and opinions."""
    console.one_use_of_standard_input(model, data)
    console.print_scores(absa.evaluate(console.artifact_path(model), data, **options), as_json)


@cli.command()
@click.argument("model")
@click.argument("file", required=False)
@cli_options.table_options
@cli_options.input_options
@click.option(
    "--out", type=click.Path(dir_okay=False), help="A .jsonl or .csv file. An unfinished one is continued."
)
@click.option("--format", help="jsonl or csv.  [default: by --out, else jsonl]")
@cli_options.topics_option
@click.option("--find", is_flag=True, help="Find the aspects also where the records give some.")
@click.option("--strict", is_flag=True, help="Stop at a row that cannot be read, and do not skip it.")
@click.option("--force", is_flag=True, help="Replace --out, and do not continue it.")
@cli_options.language_option
@cli_options.runtime_options
def predict(model: str, file: str | None, **options: Any) -> None:
    """Find the opinions and aspects of the reviews in FILE, or on standard input, and print records.

    FILE is CSV, TSV, xlsx, JSON Lines, Parquet, plain text with a review a line, or any labelled format.
    MODEL may be starter, or starter-multilingual.

    \b
      absa predict starter reviews.csv --out answers.csv
    """
    console.one_use_of_standard_input(model, file or "-", options["topics"])
    if file is None:
        log.info("No FILE given: reading records from standard input.")
    absa.predict(console.artifact_path(model), file or "-", **options)


@cli.command()
@click.argument("file", required=False)
@click.option(
    "--out", default="report.html", show_default=True, help="The page; or, ending in .csv, the table."
)
@click.option("--csv", help="Also write the table here.")
@click.option("--by", multiple=True, help="A column to break the counts down by. May be repeated.")
@click.option("--date", help="A column of dates, to see what changed.")
@click.option("--date-order", help="dmy, mdy or ymd, where the dates do not show it.")
@click.option("--period", help="day, week, month, quarter or year.  [default: to suit the data]")
@click.option("--rating", help="A column of stars, to rank complaints by the stars that go with them.")
@click.option("--model", help="The model that predicts.  [default: starter, for reviews without answers]")
@cli_options.topics_option
@click.option("--corrections", multiple=True, help="The marks that a page saved. May be repeated.")
@click.option("--id-column", help="The column that names a quote's row.  [default: such as id or review_id]")
@click.option("--terms", help="A CSV file with the columns term and topic, to join, part or drop terms.")
@click.option(
    "--min-confidence",
    type=float,
    help="A less sure answer counts as neutral.  [default: all opinions count; 0.7 for bare aspects]",
)
@click.option("--synonyms/--no-synonyms", default=True, show_default=True, help="Join WordNet's synonyms.")
@click.option("--kge", help="A graph, or its vectors. Terms that name one of its entities are joined too.")
@click.option(
    "--mask/--no-mask",
    default=True,
    show_default=True,
    help="Hide e-mail addresses and phone numbers in the page.",
)
@cli_options.table_options
@cli_options.input_options
@cli_options.language_option
@console.device_option
@click.option("--title", help="The page's heading.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
def report(file: str | None, kge: str | None, model: str | None, **options: Any) -> None:
    """Turn the reviews or predictions in FILE, or on standard input, into one page, and print its path.

    Reviews are predicted first. The answers are kept, so a repeat goes on from where it stopped.

    \b
      absa report reviews.csv --by product --date date --rating stars --out report.html
    """
    console.one_use_of_standard_input(file or "-", kge, model, options["terms"], options["topics"])
    if file is None:
        log.info("No FILE given: reading from standard input.")
    paths = {name: path and console.artifact_path(path) for name, path in (("kge", kge), ("model", model))}
    click.echo(absa.report(file or "-", **cli_options.given(options | paths)))


@cli.command()
@click.argument("model")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="There is no password, so open it with care."
)
@click.option("--port", default=8000, show_default=True, help="0 takes any free one.")
@click.option("--max-body", type=click.IntRange(min=1), help="Bytes of a request.  [default: 1 MiB]")
@cli_options.topics_option
@cli_options.language_option
@cli_options.runtime_options
def serve(model: str, **options: Any) -> None:
    """Answer POST /predict, which takes and gives a JSON list of records."""
    absa.serve(console.artifact_path(model), **cli_options.given(options))


@cli.command()
@click.argument("model")
@click.argument("text", required=False)
@click.option("--aspect", "aspects", multiple=True, help="A term of TEXT. May be repeated.")
@click.option("--no-brackets", is_flag=True, help="The brackets in TEXT are its own, and mark no aspects.")
@click.option("--attention", is_flag=True, help="Also show each view's attention, and the linked entities.")
@click.option("--file", help="Records to explain, in place of TEXT.")
@click.option("--html", "--out", "html", type=click.Path(path_type=Path), help="Also write this page.")
@click.option("--force", is_flag=True, help="Replace the page if it exists.")
@cli_options.topics_option
@cli_options.input_options
@cli_options.language_option
@console.device_option
@console.json_option
def explain(model: str, text: str | None, file: str | None, html: Path | None, **options: Any) -> None:
    """Show the opinions, the words that decide each aspect, and what the graph has to do with it.

    \b
      absa explain MODEL "Great [food] but the [service] is dreadful."
    """
    from absa.formats.readers import stream_file
    from absa.formats.reading import Reading
    from absa.inference import explanation
    from absa.reporting import heatmaps

    console.one_use_of_standard_input(model, file)
    if (text is None) == (file is None) or (file and options["aspects"]):
        raise InputError("Give either TEXT, with any --aspect, or --file.")
    if html:
        outputs.require_apart(html, file)
        outputs.require_replaceable(html, options["force"])
    reading = Reading(takes_raw_text=True, encoding=options["encoding"], input_format=options["input_format"])
    reviews = (
        [*stream_file(file, reading)]
        if file
        else [explanation.marked_review(text or "", options["aspects"], not options["no_brackets"])]
    )
    path, attention = console.artifact_path(model), options["attention"]
    records: Iterable[dict[str, Any]] = explanation.explain_reviews(
        path,
        reviews,
        options["device"],
        options["any_language"],
        options["topics"],
        attention or options["as_json"],
    )
    if html:
        records = list(records)
        outputs.write_whole(html, heatmaps.page(records, attention))
    if options["as_json"]:
        _print_records(records)
    else:
        for at, record in enumerate(records):
            click.echo("\n" * bool(at) + "\n".join(heatmaps.terminal_lines(record, attention)))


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
@click.option(
    "--oracle", is_flag=True, help="Also report the best test scores of any epoch. It chooses nothing."
)
@click.option("--valid", help="Data for choosing the epoch.  [default: a tenth of the sentences]")
@click.option("--shard", help="Run one part of the cells, such as 1/4.")
@click.option("--prepare", is_flag=True, help="Write the features, for a machine without data or spaCy.")
@click.option("--report-only", is_flag=True, help="Run nothing, and report the finished cells.")
@click.option(
    "--out", type=click.Path(path_type=Path), help="Folder for cells and tables.  [default: in the store]"
)
@cli_options.input_options
@cli_options.model_options("seed", "device")
@console.device_option
@console.json_option
def compare(grid: tuple[str, ...], kge: str | None, as_json: bool, **options: Any) -> None:
    """Train a grid of settings over paired seeds, and print one table.

    GRID is a TOML file, a folder from --prepare, or a training and a test file for each data set.
    Repeating the command runs only the missing cells.

    \b
      absa compare train.xml test.xml --kge KGE --vary fusion=hierarchical,concat
    """
    from absa.evaluation.comparison import writing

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
@cli_options.input_options
def convert(file: str, **options: Any) -> None:
    """Print a labelled file, or a data set, as records."""
    from absa.datasets import open_dataset
    from absa.formats.reading import Reading
    from absa.records import require_labels

    reviews = open_dataset(file, reading=Reading(**options)).read()
    if not reviews:
        raise InputError(f"{file} has no records. Check that it was saved whole.")
    if all(review.aspects is None for review in reviews):
        raise InputError(f"{file}: no record names its aspects. Unlabelled reviews are for `absa predict`.")
    require_labels(reviews, allow_missing=True)
    _print_records(review.to_record() for review in reviews)
