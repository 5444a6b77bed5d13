"""Test accuracy, macro-F1 and training time, as Markdown rows. Each VARIANT is options for `absa fit`."""

import json
import shlex
import tempfile

import click
from measure import print_row, run, spread


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("train")
@click.argument("test")
@click.argument("variants", nargs=-1, required=True)
@click.option("--seeds", default="14,15,16", show_default=True)
def main(train: str, test: str, variants: tuple[str, ...], seeds: str) -> None:
    print_row("Options", "Accuracy by seed", "Accuracy", "Macro-F1", "Seconds")
    for variant in variants:
        scores, times = [], []
        for seed in seeds.split(","):
            with tempfile.TemporaryDirectory() as store:
                path, seconds = run("absa", "fit", train, "--seed", seed, *shlex.split(variant), store=store)
                scores.append(json.loads(run("absa", "evaluate", path, test, "--json", store=store)[0]))
                times.append(seconds)
        by_seed = ", ".join(f"{score['accuracy']:.3f}" for score in scores)
        figures = (spread([score[name] for score in scores]) for name in ("accuracy", "macro_f1"))
        print_row(variant, by_seed, *figures, spread(times, 0))


if __name__ == "__main__":
    main()
