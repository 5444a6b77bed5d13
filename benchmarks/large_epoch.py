"""One epoch of ComplEx on a random graph of Wikidata5M's size: its seconds, and the peak memory."""

import resource
import tempfile
from pathlib import Path

import click
import torch
from graphs import random_graph
from measure import print_row

from kgembed.common.devices import choose_device
from kgembed.graph.portion import Portion
from kgembed.training import fast
from kgembed.training.defaults import make_recipe
from kgembed.training.recipe import check_options


@click.command(help=__doc__)
@click.option("--entities", default=4_600_000, show_default=True)
@click.option("--triples", default=20_600_000, show_default=True)
@click.option("--preset", default="quick", show_default=True)
@click.option("--device", default="auto", show_default=True)
def main(entities: int, triples: int, preset: str, device: str) -> None:
    device = choose_device(device)
    portion = Portion.whole(random_graph(entities, triples))
    options = check_options({"model": "complex", "preset": preset, "dim": 128, "epochs": 1, "device": device})
    recipe = make_recipe(options, portion.size)
    with tempfile.TemporaryDirectory() as folder:
        (vectors := Path(folder, "vectors")).mkdir()
        seconds = fast.fit(portion, recipe, vectors).metrics["seconds"]
    host = 1000 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # Linux counts kB
    peak = host if device == "cpu" else torch.cuda.max_memory_reserved(device)
    print_row("Device", "Batch", "Negatives", "Seconds", "Peak GB")
    print_row(device, recipe.batch_size, recipe.negatives, seconds, f"{peak / 1e9:.1f}")


if __name__ == "__main__":
    main()
