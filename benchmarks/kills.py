"""Kills each long command at random moments, and runs it twice at once. Its result must be an unbroken run's.

DATA holds the public benchmarks, in the folders absa and kg.
"""

import json
import random
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import click
import inputs
from measure import print_row, run, start

from absa.training import starter
from kgembed.common import store


def content(out: Path) -> object:
    """All of a result but its timings."""
    if store.is_artifact(out):
        return store.open_artifact(out).manifest["files"]
    if out.is_dir():
        return {cell.name: json.loads(cell.read_bytes())["predictions"] for cell in out.glob("cells/*.json")}
    return out.read_bytes()


def commands(data: Path, folder: Path) -> dict[str, list[object]]:
    dump = inputs.dump(folder / "dump.json", 2e8, data / "kg/wikidata-json/latest-all-head50.json")
    triples, other = (inputs.triples(folder / f"{seed}.tsv", 200_000, seed) for seed in (0, 1))
    kge = run("kgembed", "train", triples, "--epochs", 1, store=folder).output
    labelled = inputs.first_records(folder / "labelled.jsonl", 60, data / "absa/mams/train.xml")
    reviews = inputs.reviews(
        folder / "reviews.csv", 600, inputs.read_texts(data / "absa/reviews/clothing.csv")
    )
    run("absa", "predict", "starter", reviews, "--out", folder / "answers.jsonl", store=folder)
    answers = inputs.repeated_lines(folder / "many.jsonl", 20_000, folder / "answers.jsonl")
    small = ["--epochs", 1, "--layers", 2]
    return {
        "kgembed extract wikidata": [dump],
        "kgembed extract triples": [triples],
        "kgembed merge": [triples, other],
        "kgembed train": [triples, "--epochs", 3, "--dim", 64],
        "kgembed export": [kge, "--force"],
        "absa fit": [labelled, *small],
        "absa compare": [labelled, labelled, "--seeds", 3, *small],
        "absa predict": ["starter", reviews],
        "absa report": [answers, "--force"],
    }


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--kills", default=4, show_default=True)
@click.option("--seed", default=14, show_default=True)
def main(data: Path, kills: int, seed: int) -> None:
    starter.open_model("starter")
    rng, faults = random.Random(seed), 0
    print_row("Command", "Kills that hit", "Right after them", "Right at once", "Files left behind")
    with tempfile.TemporaryDirectory() as scratch:
        for name, arguments in commands(data, Path(scratch)).items():
            folder = Path(tempfile.mkdtemp(dir=scratch))
            whole, killed, twice = outs = [folder / way for way in ("whole", "killed", "twice")]
            command = [*name.split(), *arguments, "--out"]
            seconds, hits = run(*command, whole, store=scratch).seconds, 0
            for moment in sorted(rng.uniform(0.3, 1) * seconds for _ in range(kills)):
                with start(*command, killed, store=scratch, stdout=subprocess.DEVNULL) as process:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(moment)
                    process.kill()
                hits += process.returncode < 0
                faults += process.returncode > 0
            run(*command, killed, store=scratch)
            pair = [start(*command, twice, store=scratch, stdout=subprocess.DEVNULL) for _ in range(2)]
            faults += sum(bool(process.wait()) for process in pair)
            are_right = [content(out) == content(whole) for out in (killed, twice)]
            faults += not all(are_right)
            print_row(name, hits, *are_right, len(set(folder.iterdir()) - set(outs)))
    sys.exit(f"{faults} faults" if faults else 0)


if __name__ == "__main__":
    main()
