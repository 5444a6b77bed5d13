"""A comparison's summary as tables for a terminal, CSV, LaTeX and a plot."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tabulate import LATEX_ESCAPE_RULES, tabulate

from absa.evaluation.comparison.summary import METRICS, in_points
from kgembed.common import outputs, tables
from kgembed.common.store import Json

Cells = list[list[str]]

# Beyond tabulate's own. After a line's end, a bracket or a star would be read as an option.
_LATEX = LATEX_ESCAPE_RULES | {"|": r"\textbar{}", "[": "{[}", "*": "{*}", "±": r"$\pm$", "\n": " "}


def _metrics(rows: Sequence[Json]) -> list[str]:
    return [name for name in METRICS if name != "all_variants_right" or any(name in row for row in rows)]


def score_table(summary: Json) -> Cells:
    """In percent, as the papers have them. A column that no row fills is left out."""
    rows, metrics = summary["rows"], _metrics(summary["rows"])

    def score(row: Json, metric: str) -> str:
        if metric not in row:
            return "" if row["seeds"] else "not run"
        spread = row[f"{metric}_sd"]
        return f"{100 * row[metric]:.2f}" + ("" if spread is None else f" ± {100 * spread:.2f}")

    def cells(row: Json) -> Iterator[str]:
        yield from (row["data"], row["variant"], row["knowledge"] or "")
        yield from (",".join(map(str, row["seeds"])), str(row["epochs"] or ""))
        yield from (score(row, metric) for metric in metrics)
        for source in ("oracle", "published"):
            yield " / ".join(
                f"{100 * row[key]:.2f}" for metric in metrics if row.get(key := f"{source}_{metric}")
            )
        yield f"{row['seconds_per_epoch']:.2f}" if row["seeds"] else ""
        collapsed = row.get("collapsed")
        yield (
            f"{collapsed} collapsed to one class; majority {100 * row['majority_accuracy']:.2f}"
            if collapsed
            else ""
        )

    header = ["Data", "Variant", "Knowledge", "Seeds", "Epochs", *map(METRICS.__getitem__, metrics)]
    columns = zip(
        [*header, "Best on test (diagnostic)", "Paper", "s/epoch", "Note"], *map(cells, rows), strict=True
    )
    return [list(row) for row in zip(*(column for column in columns if any(column[1:])), strict=True)]


def difference_table(summary: Json) -> Cells:
    """Each variant against the first, and against its controls. Empty if there is no such pair."""
    shown = [found for found in summary["differences"] if found["is_main"]]
    metrics = _metrics(shown)
    body = [
        [found["data"], found["variant"], found["against"], str(len(found["seeds"]))]
        + [in_points(found, metric) if metric in found else "" for metric in metrics]
        for found in shown
    ]
    header = ["Data", "Variant", "Against", "Seeds", *(f"{METRICS[metric]} [95%]" for metric in metrics)]
    return [header, *body] if body else []


def _latex(table: Cells) -> str:
    header, *body = ([cell.translate(str.maketrans(_LATEX)) for cell in row] for row in table)
    return tabulate(body, header, "latex_raw", disable_numparse=True) + "\n"


def _csv(rows: Sequence[Json]) -> bytes:
    def cell(value: object) -> object:
        return " ".join(map(str, value)) if isinstance(value, list) else value

    names = list(dict.fromkeys(["data", "variant", *(name for row in rows for name in row)]))
    return tables.csv_rows([names, *([cell(row.get(name)) for name in names] for row in rows)])


def write_files(summary: Json, folder: Path) -> None:
    shown = [table for table in (score_table(summary), difference_table(summary)) if table]
    files = {
        "scores.csv": _csv(summary["rows"]),
        "differences.csv": _csv(summary["differences"]),
        "tables.tex": "\n".join(map(_latex, shown)).encode(),
    }
    if any(row["seeds"] for row in summary["rows"]):
        from absa.evaluation.comparison.plot import plot

        files |= plot(summary)
    for name, content in files.items():
        outputs.write_whole(folder / name, content)
