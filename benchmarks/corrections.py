"""What remains of a model's complaints after it is adapted on one-sided corrections.

The corrections are made by rule: the starter's sure complaints in five-star reviews are taken to be false.
"""

import csv
import random
import tempfile
import time
from pathlib import Path

import click

import absa
from kgembed.common import store

SURE = 0.7  # as a report counts


def counted(records, polarity):
    return {
        (at, aspect["start"], aspect["end"])
        for at, record in enumerate(records)
        for aspect in record["aspects"]
        if aspect["polarity"] == polarity and aspect["confidence"] >= SURE
    }


def write_corrections(path, records, spans, labels):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["text", "aspect", "start", "end", "polarity"])
        for (at, start, end), label in zip(spans, labels, strict=True):
            rows.writerow([records[at]["text"], records[at]["text"][start:end], start, end, label])


@click.command()
@click.argument("reviews", type=click.Path(path_type=Path))
@click.argument("text_column")
@click.argument("stars_column")
@click.option("--count", default=40, help="Corrections.")
@click.option("--labels", default="positive,neutral", help="What they are corrected to, in turn.")
@click.option("--seeds", default="14,15,16")
@click.option("--rehearsal", type=int)
@click.option("--onnx/--no-onnx", default=True)
def main(reviews, text_column, stars_column, count, labels, seeds, **options):
    with reviews.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    low, high = ([row[text_column] for row in rows if row[stars_column] in stars] for stars in ("12", "5"))
    starter = absa.load("starter")
    low_before, high_before = starter.predict(low), starter.predict(high)
    true, false = counted(low_before, "negative"), counted(high_before, "negative")
    praise = counted(high_before, "positive")
    for seed in map(int, seeds.split(",")):
        spans = random.Random(seed).sample(sorted(false), count)
        wanted = (labels.split(",") * count)[:count]
        with tempfile.TemporaryDirectory() as folder:
            write_corrections(data := Path(folder) / "corrected.csv", high_before, spans, wanted)
            started = time.monotonic()
            path = absa.fit(data, from_="starter", seed=seed, out=Path(folder) / "model", **options)
            seconds, model = time.monotonic() - started, absa.load(path)
            precision = store.open_artifact(path).manifest["metrics"].get("onnx", {}).get("kept", "torch")
        low_after, high_after = model.predict(low), model.predict(high)
        answers = {
            (at, one["start"], one["end"]): one["polarity"]
            for at, record in enumerate(high_after)
            for one in record["aspects"]
        }
        learnt = sum(answers.get(span) == label for span, label in zip(spans, wanted, strict=True))
        others = false - set(spans)
        after = [counted(low_after, "negative"), *(counted(high_after, p) for p in ("negative", "positive"))]
        kept = [
            f"{len(old & new) / len(old):.1%} of {len(old)}"
            for old, new in zip((true, others, praise), after, strict=True)
        ]
        click.echo(
            f"seed {seed}: {learnt} of {count} learnt; {kept[0]} complaints in one- and two-star reviews "
            f"remain, {kept[1]} others in five-star ones, and {kept[2]} praises; {precision}; {seconds:.0f} s"
        )


if __name__ == "__main__":
    main()
