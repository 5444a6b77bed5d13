"""A comparison as a picture: for each data set the scores, and beside them the differences."""

import io
import textwrap

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kgembed.common.store import Json

_BLUE, _GREY = "#1f5fa8", "#777777"
_LONGEST_NAME = 60


def plot(summary: Json) -> dict[str, bytes]:
    """The files' names and contents."""
    rows = [row for row in summary["rows"] if row["seeds"]]
    differences = [found for found in summary["differences"] if found["is_main"]]
    sets = {
        name: [[one for one in group if one["data"] == name] for group in (rows, differences)]
        for name in dict.fromkeys(one["data"] for one in rows + differences)
    }
    heights = [1.1 + 0.3 * max(map(len, groups)) for groups in sets.values()]
    columns = 3 if differences else 2
    with rc_context({"text.parse_math": False, "font.size": 9}):  # a name with $ in it is not a formula
        figure = Figure(figsize=(4.4 * columns, min(300, 0.8 + sum(heights))), layout="constrained")
        panels = figure.subplots(len(sets), columns, squeeze=False, height_ratios=heights)
        for (name, (own, gaps)), axes in zip(sets.items(), panels, strict=True):
            _scores(axes[0], own, "accuracy", f"{name}: accuracy, %")
            _scores(axes[1], own, "macro_f1", "macro-F1, %")
            axes[1].tick_params(labelleft=False)
            if differences:
                _differences(axes[2], gaps)
            if not own:  # the pooled data sets have only differences
                axes[2].set_title(f"{name}: macro-F1 difference", loc="left")
                for empty in axes[:2]:
                    empty.set_visible(False)
        figure.suptitle(summary["title"])
        figure.supxlabel(
            "Dot and bar: mean and standard deviation over seeds. Cross: the paper's figure.", size=8
        )
        files = {}
        for kind in ("png", "pdf"):
            figure.savefig(content := io.BytesIO(), format=kind, dpi=130)
            files[f"plot.{kind}"] = content.getvalue()
    return files


def _frame(axes: Axes, names: list[str], title: str) -> None:
    axes.set_yticks(
        range(len(names)), [textwrap.fill(name[: 2 * _LONGEST_NAME], _LONGEST_NAME) for name in names]
    )
    axes.set_ylim(max(1, len(names)) - 0.5, -0.5)
    axes.set_title(title, loc="left")
    axes.grid(axis="x", color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)


def _scores(axes: Axes, rows: list[Json], metric: str, title: str) -> None:
    for at, row in enumerate(rows):
        axes.errorbar(100 * row[metric], at, xerr=100 * (row[f"{metric}_sd"] or 0), fmt="o", color=_BLUE)
        if published := row.get(f"published_{metric}"):
            axes.plot(100 * published, at, "x", color=_GREY)
    _frame(axes, [row["variant"] for row in rows], title)


def _differences(axes: Axes, differences: list[Json]) -> None:
    for at, found in enumerate(differences):
        axes.hlines(at, 100 * found["macro_f1_low"], 100 * found["macro_f1_high"], color=_BLUE)
        axes.plot(100 * found["macro_f1"], at, "o", color=_BLUE)
    axes.axvline(0, color=_GREY, linewidth=1)
    names = [f"{found['variant']} against {found['against']}" for found in differences]
    _frame(axes, names, "macro-F1 difference, 95% interval")
