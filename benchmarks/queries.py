"""Seconds to answer one query and many from the shell, start-up included, beside PyKEEN, as Markdown rows."""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from measure import print_row, run

import kgembed

TOP = 10


def generated(path: Path, entities: int) -> Path:
    """Every entity is the head of three triples, over 20 relations."""
    rng = np.random.default_rng(0)
    heads = np.arange(entities).repeat(3)
    rows = zip(heads, rng.integers(20, size=len(heads)), rng.integers(entities, size=len(heads)), strict=True)
    path.write_text("".join(f"e{head}\tr{relation}\te{tail}\n" for head, relation, tail in rows))
    return path


def by_pykeen(vectors: kgembed.Vectors, pairs: np.ndarray) -> tuple[list[set[str]], float, float]:
    """The tails by `predict_t`, and its seconds on the clock and the CPU, without start-up or output."""
    import torch  # a child's peak memory starts at this process's

    model = vectors.to_pykeen()
    started, used = time.monotonic(), time.process_time()
    with torch.no_grad():
        best = [model.predict_t(batch).topk(TOP).indices for batch in torch.from_numpy(pairs).split(128)]
    seconds, used = time.monotonic() - started, time.process_time() - used
    return [{vectors.entity_ids[row] for row in rows} for rows in torch.cat(best).tolist()], seconds, used


@click.command(help=__doc__)
@click.argument("kge", required=False)
@click.option("--entities", default=100_000, show_default=True, help="Of the generated graph, without KGE.")
@click.option("--model", default="complex", show_default=True)
@click.option("--queries", default=10_000, show_default=True, help="All of them differ.")
@click.option("--runs", default=5, show_default=True)
def main(kge: str | None, entities: int, model: str, queries: int, runs: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if kge is None:
            graph = generated(folder / "graph.tsv", entities)
            kge = run(
                "kgembed", "train", graph, "--model", model, "--dim", 200, "--epochs", 1, store=folder
            ).output
        vectors = kgembed.load(kge)
        ids, relations = vectors.entity_ids, vectors.relation_ids
        seen = np.setdiff1d(np.arange(len(ids)), vectors.unseen)
        drawn = np.random.default_rng(0).choice(len(seen) * len(relations), queries, replace=False)
        pairs = np.stack([seen[drawn // len(relations)], drawn % len(relations)], axis=1)
        (folder / "queries.tsv").write_text("".join(f"{ids[h]}\t{relations[r]}\t?\n" for h, r in pairs))
        entity, relation, many = ids[pairs[0, 0]], relations[pairs[0, 1]], folder / "queries.tsv"

        print_row(
            f"{vectors.model}, {len(vectors):,} entities, width {vectors.dim}",
            "Median s",
            "Range",
            "CPU s",
            "Peak MB",
        )
        for job, arguments in {
            "predict HEAD RELATION": ["predict", kge, entity, relation],
            "predict '?' RELATION TAIL --new": ["predict", kge, "?", relation, entity, "--new"],
            "neighbors WORD": ["neighbors", kge, entity.upper()],
            f"predict --queries, {queries:,}": ["predict", kge, "--queries", many],
        }.items():
            before = sum(os.times()[2:4])  # the children's user and system time
            done = [run("kgembed", *arguments, store=folder) for _ in range(runs)]
            used = f"{(sum(os.times()[2:4]) - before) / runs:.2f}"
            times = [one.seconds for one in done]
            span = f"{min(times):.2f} to {max(times):.2f}"
            print_row(f"`{job}`", f"{statistics.median(times):.2f}", span, used, done[0].megabytes)

        ours = [
            {answer["id"] for answer in json.loads(line)["answers"]} for line in done[0].output.splitlines()
        ]
        theirs, seconds, cpu = by_pykeen(vectors, pairs)
        same = sum(one == other for one, other in zip(ours, theirs, strict=True))
        print_row(f"PyKEEN's `predict_t`, {queries:,}", f"{seconds:.2f}", "", f"{cpu:.2f}", "")
        print(f"PyKEEN gives the same top {TOP} for {same:,} queries.")


if __name__ == "__main__":
    main()
