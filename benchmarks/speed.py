"""Time and peak memory of each command and Python entry point, at a usual size and at ten times that.

DATA holds the public benchmarks, in the folders absa and kg.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import inputs
from measure import Run, print_row, run

Row = tuple[str, str, Run]  # the job, its usual size, and what it took


def graph_jobs(data: Path, folder: Path, scale: int) -> Iterator[Row]:
    def kgembed(*arguments: object) -> Run:
        return run("kgembed", *arguments, store=folder)

    dump = inputs.dump(folder / "dump.json", scale * 1e8, data / "kg/wikidata-json/latest-all-head50.json")
    yield "kgembed extract wikidata", "100 MB", kgembed("extract", "wikidata", dump)
    one, other = (inputs.triples(folder / f"{seed}.tsv", scale * 100_000, seed) for seed in (0, 1))
    graph = kgembed("extract", "triples", one)
    yield "kgembed extract triples", "100,000 triples", graph
    yield "kgembed merge", "two such graphs", kgembed("merge", graph.output, other)
    trained = kgembed("train", graph.output, "--epochs", 2, "--dim", 200)
    yield "kgembed train --epochs 2 --dim 200", "one such graph", trained
    kge, size, table = trained.output, "10,000 entities", folder / "vectors.tsv"
    added = inputs.triples(folder / "added.tsv", scale * 5000, seed=2)
    yield (
        "kgembed train --epochs 2 --from",
        "5,000 new triples",
        kgembed("train", added, "--epochs", 2, "--from", kge),
    )
    yield (
        "kgembed score",
        "1,000 triples",
        kgembed("score", kge, inputs.triples(folder / "few.tsv", scale * 1000)),
    )
    for command, *arguments in (
        ["evaluate", kge],
        ["neighbors", kge, "e1"],
        ["predict", kge, "e1", "r1"],
        ["plot", kge, "--out", folder / "map.png"],
        ["export", kge, "--out", table],
        ["import", table],
        ["show", kge],
        ["list"],
    ):
        yield f"kgembed {command}", size, kgembed(command, *arguments)
    for use in ("['e1']", ".to_pykeen()"):
        script = f"import kgembed; kgembed.load({kge!r}){use}"
        yield f"kgembed.load(KGE){use}", size, run("python", "-c", script, store=folder)


def review_jobs(data: Path, folder: Path, scale: int) -> Iterator[Row]:
    def absa(*arguments: object) -> Run:
        return run("absa", *arguments, store=folder)

    mams = data / "absa/mams/train.xml"
    labelled, size = inputs.first_records(folder / "labelled.jsonl", scale * 200, mams), "200 sentences"
    yield "absa convert", size, absa("convert", labelled)
    fitted = absa("fit", labelled, "--epochs", 1)
    yield "absa fit --epochs 1", size, fitted
    yield (
        "absa fit --epochs 1 --from starter",
        size,
        absa("fit", labelled, "--epochs", 1, "--from", "starter"),
    )
    yield "absa pack", "that first model", absa("pack", fitted.output)
    yield "absa evaluate", size, absa("evaluate", fitted.output, labelled)
    yield "absa explain --file", size, absa("explain", fitted.output, "--file", labelled)
    once = ("--epochs", 1, "--seeds", 1)
    yield "absa compare --epochs 1 --seeds 1", size, absa("compare", labelled, mams.with_stem("valid"), *once)

    texts, size = inputs.read_texts(data / "absa/reviews/fine_food.csv"), "500 reviews"
    reviews, answers = inputs.reviews(folder / "reviews.csv", scale * 500, texts), folder / "answers.jsonl"
    yield "absa predict starter", size, absa("predict", "starter", reviews, "--out", answers)
    script = f"import absa, csv; absa.load('starter').predict(csv.DictReader(open({str(reviews)!r})))"
    yield "absa.load('starter').predict(RECORDS)", size, run("python", "-c", script, store=folder)
    few, topics = inputs.reviews(folder / "few.csv", scale * 100, texts), folder / "topics.csv"
    topics.write_text("topic,example\nflavour,too sweet\ncost,overpriced\nshipping,arrived late\n")
    yield "absa predict starter --topics", "100 reviews", absa("predict", "starter", few, "--topics", topics)
    yield "absa predict starter-multilingual", "100 reviews", absa("predict", "starter-multilingual", few)
    yield "absa report", "100 unanswered reviews", absa("report", few, "--out", folder / "few.html")
    many = inputs.repeated_lines(folder / "many.jsonl", scale * 20_000, answers)
    options = ("--by", "product", "--date", "date", "--out", folder / "report.html")
    yield "absa report --by --date", "20,000 reviews", absa("report", many, *options)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    print_row("Job", "Usual size", "Seconds", "Peak MB", "Seconds at ten times", "Peak MB")
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
        # Not in this process, whose peak of memory every later job would inherit
        for options in ([], ["--multilingual"]):
            run("absa", "starter", *options, store=usual)
        _, seconds, megabytes = run("kgembed", "extract", "wordnet", "--sentiment", store=usual)
        print_row("`kgembed extract wordnet --sentiment`", "all", f"{seconds:.1f}", megabytes, "", "")
        for jobs in (graph_jobs, review_jobs):
            pairs = zip(jobs(data, Path(usual), 1), jobs(data, Path(large), 10), strict=True)
            for (job, size, first), (*_, second) in pairs:
                cells = (cell for own in (first, second) for cell in (f"{own.seconds:.1f}", own.megabytes))
                print_row(f"`{job}`", size, *cells)


if __name__ == "__main__":
    main()
