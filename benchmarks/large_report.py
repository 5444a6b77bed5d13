"""A report on many predictions: the seconds and memory to make it, and the seconds to open it in Chromium.

The predictions are copies of a file's, with products, dates and ratings drawn by lot. One copy in eight has
its letters exchanged, since a large file has many more distinct phrases than a small one.
"""

import json
import random
import shutil
import string
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import batched
from pathlib import Path
from typing import Any

import click
import pyarrow as pa
import pyarrow.parquet
from measure import print_row, run
from playwright.sync_api import sync_playwright


def respelt(value: Any, letters: dict[int, int]) -> Any:
    if isinstance(value, list):
        return [respelt(item, letters) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: item.translate(letters) if name in ("text", "phrase", "term") else respelt(item, letters)
        for name, item in value.items()
    }


def copies(answers: Path, count: int) -> Iterator[dict[str, Any]]:
    rng, records = random.Random(0), [*map(json.loads, answers.read_bytes().splitlines())]
    for at in range(count):
        record = records[at % len(records)]
        if not rng.randrange(8):
            letters = string.ascii_lowercase
            record = respelt(record, str.maketrans(letters, "".join(rng.sample(letters, len(letters)))))
        day = date(2022, 1, 1) + timedelta(rng.randrange(1500))
        product = f"P{int(2000 * rng.random() ** 3)}"
        yield record | {"id": at, "product": product, "date": str(day), "stars": rng.randint(1, 5)}


def write(records: Iterator[dict[str, Any]], out: Path, is_parquet: bool) -> None:
    if is_parquet:
        out.mkdir()
        for at, part in enumerate(batched(records, 10_000)):
            pyarrow.parquet.write_table(pa.Table.from_pylist(part), out / f"part-{at:05}.parquet")
    else:
        with out.open("w", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(record)}\n" for record in records)


@click.command(help=__doc__)
@click.argument("answers", type=click.Path(exists=True, path_type=Path))
@click.option("--count", "counts", multiple=True, default=[20_000, 200_000], show_default=True)
@click.option("--parquet", is_flag=True, help="A folder of Parquet files, and not JSON Lines.")
def main(answers: Path, counts: tuple[int, ...], parquet: bool) -> None:
    print_row("Reviews", "Seconds", "Peak MB", "Page, MB", "Seconds to open", "To open a topic")
    for count in counts:
        with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
            data, out = Path(folder) / "answers", Path(folder) / "report.html"
            write(copies(answers, count), data, parquet)
            options = ["--by", "product", "--date", "date", "--rating", "stars", "--out", out]
            _, seconds, peak = run("absa", "report", data, *options, store=folder)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            times = [time.monotonic()]
            page.goto(out.as_uri())
            page.wait_for_selector("#complaining li")
            times.append(time.monotonic())
            page.click("#complaining .link")
            page.wait_for_selector("#quotes li")
            waits = f"{times[1] - times[0]:.2f}", f"{time.monotonic() - times[1]:.2f}"
            print_row(f"{count:,}", f"{seconds:.1f}", peak, f"{out.stat().st_size / 1e6:.1f}", *waits)


if __name__ == "__main__":
    main()
