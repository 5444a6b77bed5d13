"""Time to equal validation MRR: PyTorch-BigGraph beside `kgembed train`, in one run.

Both train ComplEx of width 200, and our ranking scores both. BigGraph trains each recipe until the limit. Its
time is that of its best epoch in its best recipe, with start-up, and without import and validation.

\b
  python -m venv PEER && PEER/bin/pip install torchbiggraph "setuptools<81"
"""

import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import click
import graphs
import numpy as np
import torch
from race import race

from kgembed.graph import Graph
from kgembed.graph.splits import with_held_out
from kgembed.models.ranking import Ranker
from kgembed.models.scoring import from_stored, make_scorer
from kgembed.sources import open_source

DIM = 200
# Its own recipe for FB15k, which has 1,000 uniform negatives, and cheaper ones
RECIPES = '[{"num_uniform_negs": 1000, "num_batch_negs": 50}, {}, {"lr": 0.03}]'
_READ = """
import sys, h5py, numpy
with h5py.File(sys.argv[1]) as entities, h5py.File(sys.argv[2]) as model:
    sides = model["model/relations/0/operator"]
    numpy.savez(sys.argv[3], entities=entities["embeddings"][:], **{
        side: numpy.hstack([sides[side]["real"][:], sides[side]["imag"][:]]) for side in ("lhs", "rhs")})
"""


def configure(folder: Path, recipe: dict[str, object]) -> Path:
    config = {
        "entity_path": str(folder / "graph"),
        "edge_paths": [str(folder / "graph" / "train")],
        "checkpoint_path": tempfile.mkdtemp(dir=folder),
        "entities": {"all": {"num_partitions": 1}},
        "relations": [{"name": "all", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}],
        "dynamic_relations": True,
        "dimension": DIM,
        "global_emb": False,
        "comparator": "dot",
        "loss_fn": "softmax",
        "lr": 0.1,
        "num_uniform_negs": 200,
        "num_batch_negs": 100,
        "num_epochs": 10_000,
        "eval_fraction": 0,
        "checkpoint_preservation_interval": 1,
        "workers": torch.get_num_threads(),
    } | recipe
    path = Path(config["checkpoint_path"]).with_suffix(".py")
    path.write_text(f"def get_torchbiggraph_config():\n    return {config!r}\n")
    return path


def mrr_of(snapshot: Path, graph: Graph, names: Path, python: str) -> float:
    files = [next(snapshot.glob(pattern)) for pattern in ("embeddings_*.h5", "model.*.h5")]
    subprocess.run([python, "-c", _READ, *files, snapshot / "tables.npz"], check=True)
    theirs = np.load(snapshot / "tables.npz")
    entities, relations = torch.zeros(graph.size.entities, DIM), torch.zeros(graph.size.relations, 2, DIM)
    for table, file, values in (
        (entities, "entity_names_all_0.json", theirs["entities"]),
        (relations, "dynamic_rel_names.json", np.stack([theirs["lhs"], theirs["rhs"]], 1)),
    ):
        table[[int(name[1:]) for name in json.loads((names / file).read_text())]] = torch.from_numpy(values)
    tables = (from_stored(table.view(-1, DIM), "complex") for table in (entities, relations))
    return Ranker(graph.splits["valid"], graph.all_triples).metrics(make_scorer("complex", DIM), *tables)[
        "mrr"
    ]


@click.command(help=__doc__)
@click.argument("graph")
@click.argument("peer", type=click.Path(exists=True, path_type=Path))
@click.option("--minutes", default=3.0, show_default=True, help="The limit of each recipe.")
@click.option("--recipes", default=RECIPES, show_default=True, help="A JSON list of BigGraph's settings.")
def main(graph: str, peer: Path, minutes: float, recipes: str) -> None:
    content, python, checks = with_held_out(open_source(graph).read()), str(peer / "bin" / "python"), []
    with tempfile.TemporaryDirectory() as temporary:
        folder = graphs.write(Path(temporary), train=content.splits["train"])
        importer = [python, "-m", "torchbiggraph.converters.import_from_tsv", "-l0", "-r2", "--rel-col=1"]
        subprocess.run([*importer, configure(folder, {}), folder / "train.tsv"], check=True, stdout=2)
        for recipe in json.loads(recipes):
            config, started = configure(folder, recipe), time.time()
            with subprocess.Popen(
                [python, "-m", "torchbiggraph.train", config], process_group=0, stdout=2
            ) as training:
                try:
                    raise click.ClickException(f"BigGraph ended with {training.wait(60 * minutes)}.")
                except subprocess.TimeoutExpired:
                    os.killpg(training.pid, signal.SIGKILL)  # its workers too
            versions = sorted(
                config.with_suffix("").glob("epoch_*/checkpoint_version.txt"), key=os.path.getmtime
            )
            for version in versions[:: -max(1, len(versions) // 5)]:
                seconds = version.stat().st_mtime - started
                checks.append((mrr_of(version.parent, content, folder / "graph", python), seconds))
                click.echo("BigGraph, {}: MRR {:.4f} after {:.0f} s".format(recipe, *checks[-1]), err=True)
    race("PyTorch-BigGraph", *max(checks), graph, "--model", "complex", "--dim", DIM, "--device", "cpu")


if __name__ == "__main__":
    main()
