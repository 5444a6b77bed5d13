"""The starter from the shell and over HTTP, on the reviews of a CSV file."""

import http.client
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import inputs
from measure import post, print_row, run, served

from absa.training import starter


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
@click.option("--model", default="starter", show_default=True)
def main(reviews: str, model: str, counts: tuple[int, ...]) -> None:
    starter.open_model(model)
    texts = inputs.read_texts(reviews)
    print_row("Reviews", "Seconds", "Reviews/s", "Peak MB")
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            data, out = inputs.reviews(Path(folder, "in.csv"), count, texts), Path(folder, "out.jsonl")
            _, seconds, megabytes = run("absa", "predict", model, data, "--out", out, store=folder)
        print_row(f"{count:,}", f"{seconds:.2f}", f"{count / seconds:.1f}", megabytes)
    print_row("Clients", "Median ms", "95th percentile", "Reviews/s")
    for clients in (1, 16):
        serve(model, texts[:400], clients)


if __name__ == "__main__":
    main()
