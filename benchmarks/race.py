"""What the comparisons with other trainers share: our time to a peer's validation MRR."""

import json
import tempfile

import click
from measure import print_row, run

_EPOCHS = (1, 2, 3, 4, 5, 6, 7, 8, 11, 15, 21, 30, 42, 60, 85, 120)


def race(peer: str, goal: float, their_seconds: float, *arguments: object) -> None:
    """Train for ever more epochs, until the goal is reached. `arguments` are those of `kgembed train`."""
    print_row("Trainer", "Validation MRR", "Seconds", "Times sooner")
    print_row(peer, f"{goal:.4f}", f"{their_seconds:.0f}", 1)
    for count in _EPOCHS:
        with tempfile.TemporaryDirectory() as store:
            path, seconds, _ = run("kgembed", "train", *arguments, "--epochs", count, store=store)
            metrics = json.loads(run("kgembed", "show", path, store=store).output)["metrics"]
        if (mrr := metrics["valid"]["mrr"]) >= goal:
            for part, spent in (("final run's loop", metrics["seconds"]), ("whole command", seconds)):
                name = f"kgembed, --epochs {count}: {part}"
                print_row(name, f"{mrr:.4f}", f"{spent:.1f}", f"{their_seconds / spent:.1f}")
            return
    raise click.ClickException(f"kgembed did not reach {goal:.4f}.")
