"""A short search for the rate and the penalty, on validation MRR."""

import json
import logging
import math
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import optuna

from kgembed.common import InputError, outputs, store
from kgembed.training.recipe import Options, Recipe

log = logging.getLogger(__name__)

TRIALS = 12
_SHORTENING = 3  # a trial has a third of the epochs
# Each setting is searched from a fraction of the derived value to a multiple of it.
_RANGES = {
    "learning_rate": (1 / 4, 3),
    "regularization": (1 / 8, 4),
    "dura": (1 / 3, 1.5),
    "relation_weight": (1 / 8, 4),
}


def search(
    recipe: Recipe, options: Options, try_out: Callable[[Recipe, Path], float], folder: Path, is_first: bool
) -> tuple[Recipe, list[store.Json]]:
    """The best recipe, and all trials. Settings that the user gave stay fixed. The derived ones go first."""
    free = {name: value for name in _RANGES if name not in options and (value := getattr(recipe, name))}
    if not free:
        raise InputError("--search has nothing to vary. Leave --learning-rate or --regularization out.")
    ranges = {
        name: optuna.distributions.FloatDistribution(
            value * _RANGES[name][0], value * _RANGES[name][1], log=True
        )
        for name, value in free.items()
    }
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=recipe.seed, n_startup_trials=5)
    )
    study.enqueue_trial(free)

    # The sampler is seeded, so a resumed search proposes the same trials and only their scores need keeping.
    folder.mkdir(exist_ok=True)
    journal = folder / "search.json"
    scores: list[float] = json.loads(journal.read_bytes()) if journal.exists() else []
    for number in range(TRIALS):
        trial = study.ask(dict(ranges))
        if number == len(scores):
            short = replace(recipe, epochs=math.ceil(recipe.epochs / _SHORTENING), **trial.params)
            scores.append(try_out(short, folder / f"trial-{number}"))
            if is_first:
                with outputs.replacing(journal) as draft:
                    draft.write_text(json.dumps(scores))
                shutil.rmtree(folder / f"trial-{number}", ignore_errors=True)
        study.tell(trial, scores[number])
        settings = ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in trial.params.items())
        log.info("Trial %d/%d: %s: validation MRR %.4f", number + 1, TRIALS, settings, scores[number])
    return replace(recipe, **study.best_params), [
        trial.params | {"mrr": trial.value} for trial in study.trials
    ]
