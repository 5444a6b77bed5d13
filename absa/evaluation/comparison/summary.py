"""From the cells' predictions to means, spreads, differences, and a sentence on whether the graph helped."""

import statistics
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from absa.evaluation.comparison.cells import Result
from absa.evaluation.comparison.intervals import Scores, difference, resampled_scores
from absa.evaluation.comparison.plans import LEXICON, NO_GRAPH, SHUFFLED, Plan, Row
from absa.training.metrics import majority_accuracy
from kgembed.common.store import Json

METRICS = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "all_variants_right": "All variants right"}
_OF_EVERY_SET = ("accuracy", "macro_f1")

BySeed = dict[int, dict[str, Scores]]
Scored = tuple[Row, BySeed]


def label(variant: str, control: str | None) -> str:
    return f"{variant}, {control}" if control else variant


def summarise(plan: Plan, results: Mapping[str, Result]) -> Json:
    scores = {key: resampled_scores(result.predictions) for key, result in results.items()}
    scored = [
        (row, {cell.settings.training.seed: scores[cell.key] for cell in row.cells if cell.key in scores})
        for row in plan.rows
    ]
    pooled = _pooled(scored)
    differences = list(_pairs(scored + pooled))
    return {
        "title": plan.title,
        "rows": [_describe(row, seeds, results) for row, seeds in scored],
        "differences": differences,
        "verdicts": [_verdict(row, differences) for row, _ in scored + pooled if row.control == SHUFFLED],
    }


def _pooled(scored: list[Scored]) -> list[Scored]:
    """Each variant's mean over the data sets, seed by seed. Each set counts alike, whatever its size."""
    count = len({row.data for row, _ in scored})
    groups: dict[tuple[str, str | None], list[BySeed]] = {}
    for row, by_seed in scored:
        groups.setdefault((row.variant, row.control), []).append(by_seed)

    def means(sets: list[BySeed]) -> BySeed:
        return {
            seed: {metric: np.mean([one[seed][metric] for one in sets], axis=0) for metric in _OF_EVERY_SET}
            for seed in sets[0]
            if all(seed in one for one in sets)
        }

    name = f"all {count} data sets"
    return [
        (Row(name, *key, None, None, []), means(sets))
        for key, sets in groups.items()
        if len(sets) == count > 1
    ]


def _pairs(scored: list[Scored]) -> Iterator[Json]:
    firsts = {row.data: row for row, seeds in reversed(scored) if seeds}
    for earlier, later in combinations(scored, 2):
        is_control = later[0].variant == earlier[0].variant and not earlier[0].control
        (row, ours), (other, theirs) = (earlier, later) if is_control else (later, earlier)
        if row.data == other.data and _tests(row) == _tests(other) and ours.keys() & theirs.keys():
            is_main = is_control or (other is firsts[row.data] and not row.control)
            names = {
                "variant": label(row.variant, row.control),
                "against": label(other.variant, other.control),
            }
            yield {"data": row.data, **names, "is_main": is_main, **_differences(ours, theirs)}


def _tests(row: Row) -> list[str]:
    return [item.sha256 for cell in row.cells[:1] for item in cell.inputs if item.role == "test"]


def _over_seeds(name: str, values: list[float]) -> Json:
    return {name: statistics.mean(values), f"{name}_sd": statistics.stdev(values) if values[1:] else None}


def _describe(row: Row, by_seed: BySeed, results: Mapping[str, Result]) -> Json:
    own = [results[cell.key] for cell in row.cells if cell.key in results]
    described: Json = {
        "data": row.data,
        "variant": label(row.variant, row.control),
        "knowledge": row.knowledge,
        "seeds": list(by_seed),
        "epochs": row.cells[0].settings.training.epochs if row.cells else None,
    }
    for metric in next(iter(by_seed.values()), ()):
        described |= _over_seeds(metric, [float(scores[metric][0]) for scores in by_seed.values()])
    for metric, score in zip(METRICS, row.published or (), strict=False):
        described[f"published_{metric}"] = score and round(score / 100, 6)
    if not own:
        return described
    for metric in _OF_EVERY_SET if own[0].test_by_epoch else ():
        bests = [max(scores[metric] for scores in result.test_by_epoch) for result in own]
        described |= _over_seeds(f"oracle_{metric}", bests)
    for metric in (*_OF_EVERY_SET, "brier"):
        valid = [result.metrics["valid"][metric] for result in own if "valid" in result.metrics]
        described[f"valid_{metric}"] = statistics.mean(valid) if valid else None
    return described | {
        "epochs": own[0].config["epochs"],
        "majority_accuracy": majority_accuracy(prediction.gold for prediction in own[0].predictions),
        "collapsed": sum(result.summary["collapsed"] for result in own),
        "parameters": own[0].summary["parameters"],
        "feature_seconds": statistics.median(result.feature_seconds for result in own),
        "seconds_per_epoch": statistics.median(result.metrics["seconds_per_epoch"] for result in own),
        "test_seconds": statistics.median(result.test_seconds for result in own),
        "devices": sorted({result.config["device"] for result in own}),
        **own[0].summary.get("coverage", {}),
    }


def _differences(ours: BySeed, theirs: BySeed) -> Json:
    seeds = [seed for seed in ours if seed in theirs]
    found: Json = {"seeds": seeds}
    for metric in ours[seeds[0]]:
        mean, low, high = difference(*([side[seed][metric] for seed in seeds] for side in (ours, theirs)))
        found |= {metric: mean, f"{metric}_low": low, f"{metric}_high": high}
    return found


def in_points(found: Json, metric: str) -> str:
    mean, low, high = (100 * found[f"{metric}{end}"] for end in ("", "_low", "_high"))
    return f"{mean:+.1f} [{low:+.1f}, {high:+.1f}]"


def _verdict(row: Row, differences: list[Json]) -> str:
    own = {d["against"]: d for d in differences if (d["data"], d["variant"]) == (row.data, row.variant)}
    bare, shuffled = (own.get(label(row.variant, control)) for control in (NO_GRAPH, SHUFFLED))
    if not bare or not shuffled:
        return (
            f"{row.data}, {row.variant}: whether the graph helped is not known until its controls have run."
        )
    if min(len(bare["seeds"]), len(shuffled["seeds"])) < 2:
        answer = "one seed cannot tell whether the graph helped"
    elif bare["macro_f1_low"] > 0 and shuffled["macro_f1_low"] > 0:
        answer = "the graph helped"
    elif bare["macro_f1_high"] < 0:
        answer = "the graph hurt"
    elif bare["macro_f1_low"] > 0:
        answer = (
            "the model gained, but no more surely than from a shuffled graph, so the graph gets no credit"
        )
    else:
        answer = "there is no evidence that the graph helped"
    listed = own.get(label(row.variant, LEXICON))
    return (
        f"{row.data}, {row.variant}: {answer}. "
        f"Macro-F1, in points: {in_points(bare, 'macro_f1')} against no graph, "
        f"and {in_points(shuffled, 'macro_f1')} against the shuffled one."
    ) + (f" Against the lexicons' bare scores: {in_points(listed, 'macro_f1')}." if listed else "")
