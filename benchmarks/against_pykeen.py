"""Time to equal validation MRR: PyKEEN's own training loop beside `kgembed train`, in one run.

PyKEEN trains until the limit, and its time is that of its best check, without start-up, reading and
validation. Ours trains for ever more epochs until it reaches that MRR, and is timed twice: its loop, with
validation, and the whole command.
"""

import json
import tempfile
import time

import click
from measure import print_row, run

from kgembed.common.devices import choose_device
from kgembed.graph.splits import with_held_out
from kgembed.sources import open_source
from kgembed.training import pykeen_loop
from kgembed.training.recipe import check_options, make_recipe


@click.command(help=__doc__)
@click.argument("graph")
@click.option("--model", default="complex", show_default=True)
@click.option("--minutes", default=15.0, show_default=True, help="The limit of PyKEEN's training.")
@click.option("--device", default="cpu", show_default=True)
@click.option("--peer", default="{}", help='PyKEEN\'s settings as JSON, such as {"negatives": 8}.')
def main(graph: str, model: str, minutes: float, device: str, peer: str) -> None:
    device = choose_device(device)
    content = with_held_out(open_source(graph).read())
    options = check_options(
        {"model": model, "trainer": "pykeen", "epochs": 10**6, "device": device} | json.loads(peer)
    )
    recipe = make_recipe(
        options, content.entities.num_rows, content.relations.num_rows, len(content.splits["train"])
    )
    click.echo(recipe, err=True)
    theirs = pykeen_loop.prepare(content, recipe)
    validate, checks, started = pykeen_loop.validator(theirs, content, recipe), [], time.monotonic()

    def goes_on(epoch: int, loss: float) -> bool:
        nonlocal started
        seconds = time.monotonic() - started
        checks.append((validate()["mrr"], seconds))
        click.echo("PyKEEN: MRR {:.4f} after {:.0f} s".format(*checks[-1]), err=True)
        started = time.monotonic() - seconds
        return seconds < 60 * minutes

    pykeen_loop.run(theirs, content, recipe, goes_on)
    goal, their_seconds = max(checks, key=lambda check: check[0])

    print_row("Loop", "Validation MRR", "Seconds", "Times sooner")
    print_row("PyKEEN", f"{goal:.4f}", f"{their_seconds:.0f}", 1)
    for count in (4, 5, 6, 7, 8, 11, 15, 21, 30, 42, 60, 85, 120):
        with tempfile.TemporaryDirectory() as store:
            arguments = [graph, "--model", model, "--epochs", count, "--device", device]
            path, seconds, _ = run("kgembed", "train", *arguments, store=store)
            metrics = json.loads(run("kgembed", "show", path, store=store)[0])["metrics"]
        if (mrr := metrics["valid"]["mrr"]) >= goal:
            for part, spent in (("loop", metrics["history"][-1]["seconds"]), ("whole command", seconds)):
                name = f"kgembed, --epochs {count}: {part}"
                print_row(name, f"{mrr:.4f}", f"{spent:.1f}", f"{their_seconds / spent:.1f}")
            return
    raise click.ClickException(f"kgembed did not reach {goal:.4f}.")


if __name__ == "__main__":
    main()
