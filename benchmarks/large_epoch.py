"""One epoch of ComplEx on a random graph of Wikidata5M's size: its seconds, and the peak memory."""

import resource
import tempfile
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import torch
from measure import print_row

from kgembed.common.devices import choose_device
from kgembed.graph import ENTITIES, RELATIONS, WORDS, Graph, table
from kgembed.models.sharding import Unsharded
from kgembed.training.loop import fit_tables
from kgembed.training.recipe import check_options, make_recipe

RELATION_COUNT, DIM = 822, 128


@click.command(help=__doc__)
@click.option("--entities", default=4_600_000, show_default=True)
@click.option("--triples", default=20_600_000, show_default=True)
@click.option("--preset", default="quick", show_default=True)
@click.option("--device", default="auto", show_default=True)
def main(entities: int, triples: int, preset: str, device: str) -> None:
    device = choose_device(device)
    drawn = np.random.default_rng(0).integers([entities, RELATION_COUNT, entities], size=(triples + 500, 3))
    graph = Graph(
        table(ENTITIES, id=pa.nulls(entities)),
        table(RELATIONS, id=pa.nulls(RELATION_COUNT)),
        WORDS.empty_table(),
        {"train": drawn[:triples], "valid": drawn[triples:], "test": drawn[:0]},
    )
    options = check_options({"model": "complex", "preset": preset, "dim": DIM, "epochs": 1, "device": device})
    recipe = make_recipe(options, entities, RELATION_COUNT, triples)
    tables = [torch.empty(rows, DIM, device=device) for rows in (entities, 2 * RELATION_COUNT)]
    with tempfile.TemporaryDirectory() as folder:
        (check,) = fit_tables(*tables, graph, recipe, Unsharded(entities), Path(folder) / "checkpoints")[
            "history"
        ]
    host = 1000 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # Linux counts kB
    peak = host if device == "cpu" else torch.cuda.max_memory_reserved(device)
    print_row("Device", "Batch", "Negatives", "Seconds, with ranking 500 triples", "Peak GB")
    print_row(device, recipe.batch_size, recipe.negatives, check["seconds"], f"{peak / 1e9:.1f}")


if __name__ == "__main__":
    main()
