"""The starter from the shell and over HTTP, and the report, on the reviews of a CSV file."""

import http.client
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import click
from measure import post, print_row, served, usage

from absa import starter
from absa.data.formats import stream_file
from absa.data.reading import Reading
from kgembed import textfiles


def unlike(text: str, copy: int) -> str:
    """Equal sentences share a pass, which would flatter a file of copies. Other spacing keeps them apart."""
    return text.replace(" ", " " * (1 + copy % 4))


def measure(name: str, reviews: int, *arguments: object) -> None:
    seconds, megabytes = usage("absa", *arguments)
    print_row(name, f"{reviews:,}", f"{seconds:.2f}", f"{reviews / seconds:.1f}", megabytes)


def serve(model: str, texts: list[str], clients: int) -> None:
    with served(model) as (port, _):

        def ask(own: list[str]) -> list[float]:
            connection, waits = http.client.HTTPConnection("127.0.0.1", port), []
            for text in own:
                started = time.monotonic()
                assert post(connection, [text])[1][0]["text"] == text
                waits.append(time.monotonic() - started)
            return waits

        ask(["Is it up?"])
        started = time.monotonic()
        with ThreadPoolExecutor(clients) as threads:
            shares = [texts[at::clients] for at in range(clients)]
            waits = [wait for own in threads.map(ask, shares) for wait in own]
        rate = len(texts) / (time.monotonic() - started)
    cuts = statistics.quantiles(waits, n=20)
    print_row(clients, f"{1000 * cuts[9]:.0f}", f"{1000 * cuts[18]:.0f}", f"{rate:.1f}")


@click.command(help=__doc__)
@click.argument("reviews")
@click.option("--count", "counts", multiple=True, type=int, default=[1, 10_000], help="May be repeated.")
@click.option("--report-count", default=200_000, show_default=True)
@click.option("--model", default="starter", show_default=True)
def main(reviews: str, model: str, counts: tuple[int, ...], report_count: int) -> None:
    starter.open_model(model)
    texts = [review.text for review in stream_file(reviews, Reading(takes_raw_text=True))]
    print_row("Command", "Reviews", "Seconds", "Reviews/s", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        data, answers, page = (Path(folder, name) for name in ("in.csv", "out.jsonl", "report.html"))
        for count in counts:
            rows = (
                [unlike(text, at // len(texts)), f"p{at % 499}", f"{2020 + at % 5}-{1 + at % 12:02}-01"]
                for at, text in enumerate(cycle(texts))
            )
            with data.open("wb") as file:
                file.write(b"text,product,date\n")
                file.writelines(textfiles.csv_rows([row]) for row in islice(rows, count))
            measure("predict", count, "predict", model, data, "--out", answers, "--force")
        with data.open("wb") as file:
            file.writelines(islice(cycle(answers.read_bytes().splitlines(True)), report_count))
        measure("report", report_count, "report", data, "--by", "product", "--date", "date", "--out", page)
        print(f"The page has {page.stat().st_size / 1e6:.1f} MB.")
    print_row("Clients", "Median ms", "95th percentile", "Reviews/s")
    for clients in (1, 16):
        serve(model, texts[:400], clients)


if __name__ == "__main__":
    main()
