"""Peak memory of each of several gloo processes, beside that of one: an epoch on a random graph."""

import os
import tempfile
from pathlib import Path

import click
from graphs import random_graph
from measure import print_row, run

from kgembed.common import store


@click.command(help=__doc__)
@click.option("--entities", default=4_000_000, show_default=True)
@click.option("--triples", default=20_000_000, show_default=True)
@click.option("--processes", default=4, show_default=True)
@click.option("--options", default="--dim 128", show_default=True, help="For `kgembed train`.")
def main(entities: int, triples: int, processes: int, options: str) -> None:
    def work(folder: Path) -> store.Outcome:
        graph = random_graph(entities, triples)
        graph.save(folder)
        return store.Outcome(summary=graph.summary())

    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own: a child's peak starts from the memory of its parent.
        plan, graph = store.Plan("graph", "random", {}, [], []), Path(folder, "graph")
        if not (child := os.fork()):
            store.build(plan, work, graph)
            os._exit(0)
        os.waitpid(child, 0)
        train = [
            "kgembed",
            "train",
            graph,
            "--model",
            "complex",
            "--epochs",
            1,
            "--device",
            "cpu",
            *options.split(),
        ]
        launch = ["torchrun", "--master-addr", "127.0.0.1", "--nproc-per-node", processes, "-m"]
        print_row("Processes", "Seconds", "Peak MB of the largest", "Share")
        alone = run(*train, store=folder)
        print_row(1, f"{alone.seconds:.0f}", alone.megabytes, "100%")
        shared = run(*launch, *train, store=folder)
        print_row(
            processes, f"{shared.seconds:.0f}", shared.megabytes, f"{shared.megabytes / alone.megabytes:.0%}"
        )


if __name__ == "__main__":
    main()
