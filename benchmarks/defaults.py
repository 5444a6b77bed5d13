"""Default ComplEx beside a search by hand, on graphs that nothing was tuned to.

The search trains in full at each point of a grid around the default's choice, and keeps the best
validation MRR. A tenth of each graph is for testing, and a twentieth for validation.
"""

import tempfile
import time
from pathlib import Path

import click
import graphs
import numpy as np
from measure import print_row

import kgembed
from kgembed.common import store
from kgembed.training.recipe import TUNED

MAKERS = {
    "clans": lambda data: graphs.clans(),
    "latent": lambda data: graphs.latent(1500, 12_000),
    "wn18rr-core": lambda data: graphs.core(data / "wn18rr", 8_000),
    "fb15k-237-core": lambda data: graphs.core(data / "fb15k-237", 20_000),
    "fb15k-237-thinned": lambda data: graphs.thinned(data / "fb15k-237", 150_000),
}
CHANGES = [
    {"regularization": 3, "dura": 3},
    {"regularization": 1 / 3, "dura": 1 / 3},
    {"learning_rate": 2.5},
    {"learning_rate": 0.4},
    {"relation_weight": 8},
    {"epochs": 0.3},
]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--only", default=",".join(MAKERS), show_default=True)
def main(data: Path, only: str) -> None:
    print_row(
        "Graph", "Triples", "Entities", "Default", "Seconds", "By hand", "Its change", "Best test MRR of all"
    )
    for name in only.split(","):
        triples = np.random.default_rng(0).permutation(MAKERS[name](data))
        test, valid, train = np.split(triples, [len(triples) // 10, len(triples) * 3 // 20])
        with tempfile.TemporaryDirectory() as folder:
            graph = graphs.write(Path(folder, name), train=train, valid=valid, test=test)

            def trained(graph: Path = graph, **options: float) -> tuple[float, float, store.Artifact]:
                path = kgembed.train(
                    graph, model="complex", out=graph.with_name("kge"), force=True, **options
                )
                artifact = store.open_artifact(path)
                scores = artifact.manifest["metrics"]["valid"]["mrr"], kgembed.evaluate(path)["mrr"]
                click.echo(f"{options}: validation {scores[0]:.4f}, test {scores[1]:.4f}", err=True)
                return *scores, artifact

            started = time.monotonic()
            *default, artifact = trained()
            seconds, tried = time.monotonic() - started, [(*default, "none")]
            chosen = {key: artifact.config[key] for key in (*TUNED, "epochs")}
            for change in CHANGES:
                options = chosen | {key: type(chosen[key])(chosen[key] * by) for key, by in change.items()}
                if options != chosen:
                    label = ", ".join(f"{key} x {by:.2g}" for key, by in change.items())
                    tried.append((*trained(**options)[:2], label))
        _, by_hand, label = max(tried)
        sizes = f"{len(triples):,}", f"{artifact.manifest['summary']['entities']:,}"
        best = max(test for _, test, _ in tried)
        print_row(name, *sizes, f"{default[1]:.3f}", f"{seconds:.0f}", f"{by_hand:.3f}", label, f"{best:.3f}")


if __name__ == "__main__":
    main()
