"""Time to equal validation MRR: PyKEEN's own training loop beside `kgembed train`, in one run.

PyKEEN trains until the limit, and its time is that of its best check, without start-up, reading and
validation. Ours trains for ever more epochs until it reaches that MRR, and is timed twice: its loop
and the whole command.
"""

import json
import time

import click
from race import race

from kgembed.common.devices import choose_device
from kgembed.graph.splits import with_held_out
from kgembed.sources import open_source
from kgembed.training import pykeen_loop
from kgembed.training.defaults import make_recipe
from kgembed.training.recipe import check_options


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
    recipe = make_recipe(options, content.size)
    click.echo(recipe, err=True)
    theirs = pykeen_loop.prepare(content, recipe)
    validate = pykeen_loop.validator(theirs, content.splits["valid"], content.all_triples, recipe)
    checks, started = [], time.monotonic()

    def goes_on(epoch: int, loss: float) -> bool:
        nonlocal started
        seconds = time.monotonic() - started
        checks.append((validate()["mrr"], seconds))
        click.echo("PyKEEN: MRR {:.4f} after {:.0f} s".format(*checks[-1]), err=True)
        started = time.monotonic() - seconds
        return seconds < 60 * minutes

    pykeen_loop.run(theirs, content, recipe, goes_on)
    goal, their_seconds = max(checks, key=lambda check: check[0])
    race("PyKEEN", goal, their_seconds, graph, "--model", model, "--dim", recipe.dim, "--device", device)


if __name__ == "__main__":
    main()
