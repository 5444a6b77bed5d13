"""Filtered test MRR and training time, as Markdown rows."""

import json
import os
import shlex
import tempfile
from itertools import product
from pathlib import Path

import click
import measure
from measure import print_row, spread


@click.command(help=__doc__)
@click.argument("graphs", nargs=-1, required=True)
@click.option("--models", default="transe,distmult,complex,analogy", show_default=True)
@click.option("--seeds", default="14", show_default=True)
@click.option("--options", default="", help="More options for `kgembed train`.")
@click.option("--one-process", is_flag=True, help="Leave start-up out, which would hide a GPU's speed.")
def main(graphs: tuple[str, ...], models: str, seeds: str, options: str, one_process: bool) -> None:
    run = measure.run_here if one_process else measure.run
    print_row("Graph", "Model", "Seeds", "MRR", "Hits@10", "Seconds", "CPU seconds")
    for graph, model in product(graphs, models.split(",")):
        scores, times, cpu_times = [], [], []
        for seed in seeds.split(","):
            with tempfile.TemporaryDirectory() as store:
                arguments = [graph, "--model", model, "--seed", seed, *shlex.split(options)]
                before = sum(os.times()[:4])  # with children
                path, seconds, _ = run("kgembed", "train", *arguments, store=store)
                cpu_times.append(sum(os.times()[:4]) - before)
                scores.append(json.loads(run("kgembed", "evaluate", path, "--json", store=store)[0]))
                times.append(seconds)
        figures = (spread([score[name] for score in scores], 4) for name in ("mrr", "hits_at_10"))
        print_row(Path(graph).name, model, seeds, *figures, spread(times, 1), spread(cpu_times, 0))


if __name__ == "__main__":
    main()
