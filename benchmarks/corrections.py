"""What remains of a model's complaints after it is adapted on one-sided corrections.

The corrections are made by rule: the starter's complaints in five-star reviews are taken to be false.
"""

import csv
import random
import tempfile
import time
from pathlib import Path

import click

import absa
from kgembed.common import store


def counted(records, polarity):
    """Each such opinion, by its review, its phrase and its aspect."""
    return {
        (at, one["start"], one["end"], one["aspect"] and (one["aspect"]["start"], one["aspect"]["end"]))
        for at, record in enumerate(records)
        for one in record["opinions"]
        if one["polarity"] == polarity
    }


def remaining(old, new):
    """Those that a new one overlaps."""
    return {
        one
        for one in old
        if any(one[0] == at and one[1] < end and start < one[2] for at, start, end, _ in new)
    }


def write_corrections(path, records, opinions, labels):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["text", "phrase", "phrase_start", "aspect", "start", "polarity"])
        for (at, start, end, aspect), label in zip(opinions, labels, strict=True):
            text = records[at]["text"]
            named = (text[slice(*aspect)], aspect[0]) if aspect else ("", "")
            rows.writerow([text, text[start:end], start, *named, label])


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
        spans = random.Random(seed).sample(
            sorted({one[:3]: one for one in sorted(false, key=str)}.values()), count
        )
        wanted = (labels.split(",") * count)[:count]
        with tempfile.TemporaryDirectory() as folder:
            write_corrections(data := Path(folder) / "corrected.csv", high_before, spans, wanted)
            started = time.monotonic()
            path = absa.fit(data, from_="starter", seed=seed, out=Path(folder) / "model", **options)
            seconds, model = time.monotonic() - started, absa.load(path)
            precision = store.open_artifact(path).manifest["metrics"].get("onnx", {}).get("kept", "torch")
        low_after, high_after = model.predict(low), model.predict(high)
        found = {label: counted(high_after, label) for label in set(wanted)}
        learnt = sum(len(remaining([span], found[label])) for span, label in zip(spans, wanted, strict=True))
        others = false - set(spans)
        after = [counted(low_after, "negative"), *(counted(high_after, p) for p in ("negative", "positive"))]
        kept = [
            f"{len(remaining(old, new)) / len(old):.1%} of {len(old)}"
            for old, new in zip((true, others, praise), after, strict=True)
        ]
        click.echo(
            f"seed {seed}: {learnt} of {count} learnt; {kept[0]} complaints in one- and two-star reviews "
            f"remain, {kept[1]} others in five-star ones, and {kept[2]} praises; {precision}; {seconds:.0f} s"
        )


if __name__ == "__main__":
    main()
