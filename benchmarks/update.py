"""`--from` beside a run from scratch: seconds, filtered test MRR, and how far the old vectors turn.

The old graph lacks a twentieth of the entities, with all their triples, and a twentieth of the other triples.
"""

import json
import tempfile
from pathlib import Path

import click
import graphs
import numpy as np
from measure import print_row, run

from kgembed.graph.splits import with_held_out
from kgembed.sources import open_source


@click.command(help=__doc__)
@click.argument("graph")
@click.option("--model", default="complex", show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the graphs and vectors.")
def main(graph: str, model: str, keep: Path | None) -> None:
    content, rng = with_held_out(open_source(graph).read()), np.random.default_rng(0)
    is_old = rng.random(content.size.entities) >= 0.05
    old = {name: part[is_old[part[:, ::2]].all(1)] for name, part in content.splits.items()}
    old["train"] = old["train"][rng.random(len(old["train"])) >= 0.05]
    with tempfile.TemporaryDirectory() as temporary:
        store = keep or Path(temporary)
        before, after = graphs.write(store / "old", **old), graphs.write(store / "new", **content.splits)
        parent = run("kgembed", "train", before, "--model", model, store=store).output
        print_row("Run", "Seconds", "Test MRR", "Median cosine")
        for name, options in (("--from", ["--from", parent]), ("from scratch", ["--model", model])):
            path, seconds, _ = run("kgembed", "train", after, *options, store=store)
            mrr = json.loads(run("kgembed", "evaluate", path, "--json", store=store).output)["mrr"]
            summary = json.loads(run("kgembed", "show", path, store=store).output)["summary"]
            print_row(name, f"{seconds:.0f}", f"{mrr:.3f}", summary.get("median_cosine", ""))


if __name__ == "__main__":
    main()
