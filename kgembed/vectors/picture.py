"""`kgembed plot`: a map on which entities with like vectors lie together."""

import io
import logging
import warnings
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kgembed.common import outputs, store
from kgembed.common.console import printable
from kgembed.common.errors import InputError, require_at_least
from kgembed.common.keys import Numbers
from kgembed.common.progress import Advance, progress
from kgembed.common.textfiles import UTF8
from kgembed.graph import count_edges
from kgembed.graph.lexicon import inner_name
from kgembed.models.answers import both_directions
from kgembed.vectors import search
from kgembed.vectors.candidates import Candidates, Types, allowed
from kgembed.vectors.names import Names
from kgembed.vectors.table import Kge, Matrix, VectorTable, open_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger(__name__)

_FORMATS = ("png", "svg", "pdf")
_COLOURS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf")
_GREY = "#c4c4c4"
_POINTS, _POINTS_AROUND, _MOST_POINTS = 2000, 150, 50_000
_LONGEST_NAME = 32
_FEWEST_FOR_TSNE, _ITERATIONS = 10, 500


def plot(
    kge: Kge,
    out: store.PathLike,
    *,
    around: str | None = None,
    points: int | None = None,
    type: Types = None,
    candidates: Candidates = None,
    encoding: str = UTF8,
    seed: int = 14,
    force: bool = False,
) -> Path:
    """Draw the entities by t-SNE of their cosines, coloured by type, and return the picture's path.

    Args:
        kge: What `train` returned, or loaded vectors.
        out, force: The .png, .svg or .pdf file to create; whether to replace one that exists.
        around: A word or an id, whose neighbours are drawn. By default, a sample of all entities is.
        points, seed: How many to draw, by default 2,000 or, around a word, 150; the sample's seed.
        type, candidates, encoding: As for `predict`.
    """
    path, points = Path(out), (_POINTS_AROUND if around else _POINTS) if points is None else points
    if (ending := path.suffix[1:].lower()) not in _FORMATS:
        raise InputError(f"--out {path}: a picture is not written so. End it in .png, .svg or .pdf.")
    if not 2 <= points <= _MOST_POINTS:
        raise InputError(f"--points must be from 2 to {_MOST_POINTS:,}, not {points}.")
    require_at_least(0, seed=seed)
    outputs.require_replaceable(path, force)
    vectors = open_table(kge)
    is_allowed = allowed(vectors, type, candidates, encoding)
    own = [] if around is None else Names(vectors).entities(str(around))
    rows = _around(vectors, own, is_allowed, points) if own else _sample(vectors, is_allowed, points, seed)
    if len(rows) < 2:
        raise InputError("There is only one entity to draw. Widen --type or --candidates.")
    log.info("Laying out %s entities.", f"{len(rows):,}")
    places, method = _layout(vectors.entities[rows], seed)

    from matplotlib import rc_context
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    # A name is plain text, and in an SVG file it stays text that can be searched.
    with (
        rc_context({"text.parse_math": False, "svg.fonttype": "none"}),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        figure = Figure(figsize=(13, 9), dpi=150, layout="constrained")
        FigureCanvasAgg(figure)  # without one, each name that is measured gets 10 MB of pixels of its own
        axes = figure.subplots()
        shown = f"around {around}" if own else f"of {int(is_allowed.sum()):,}"
        title = f"{vectors.artifact.manifest['name']}: {len(rows):,} entities {shown}, by {method}"
        axes.set_title(printable(title), loc="left")
        _draw_points(axes, places, *_groups(vectors, rows))
        _draw_names(axes, places, _names(vectors, rows, len(own)), len(own))
        with outputs.replacing(path) as draft:
            outputs.require_replaceable(path, force)
            figure.savefig(draft, format=ending)
    if ending != "svg" and any("missing from font" in str(warning.message) for warning in caught):
        log.warning("The font lacks some of the names' letters. An .svg file leaves them to the browser's.")
    return path


def _sample(vectors: VectorTable, is_allowed: NDArray[np.bool_], points: int, seed: int) -> Numbers:
    """The best connected first. A twentieth are the hubs, whose names a reader knows, and the rest random."""
    rows = np.flatnonzero(is_allowed)
    rows = rows[np.argsort(-count_edges(vectors.splits["train"], len(is_allowed))[rows], kind="stable")]
    hubs, others = np.split(rows, [points // 20])
    drawn = np.random.default_rng(seed).choice(
        len(others), min(len(others), points - len(hubs)), replace=False
    )
    return np.concatenate([hubs, others[np.sort(drawn)]])


def _around(vectors: VectorTable, own: list[int], is_allowed: NDArray[np.bool_], points: int) -> Numbers:
    rows, cosines = search.nearest(vectors, own, is_allowed, max(1, points - len(own)))
    return np.concatenate([own, rows[cosines > -np.inf]])


class _Iterations(io.StringIO):
    """scikit-learn tells of its progress only by printing, every 50 iterations."""

    def __init__(self, advance: Advance) -> None:
        super().__init__()
        self._advance = advance

    def write(self, text: str) -> int:
        if text.startswith("[t-SNE] Iteration") and "error" in text:
            self._advance(50)
        return len(text)


def _layout(matrix: Matrix, seed: int) -> tuple[Matrix, str]:
    """[N, 2], and the method's name."""
    from sklearn.manifold import TSNE

    units = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), np.finfo(np.float32).tiny)
    centred = np.pad(units - units.mean(axis=0), ((0, 0), (0, 1)))  # so that there are two axes at any width
    if len(matrix) < _FEWEST_FOR_TSNE or not centred.any():
        return centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T, "PCA"
    tsne = TSNE(perplexity=min(30, len(matrix) / 5), max_iter=_ITERATIONS, random_state=seed, verbose=2)
    with progress("Laying out", _ITERATIONS, "iterations") as advance, redirect_stdout(_Iterations(advance)):
        return tsne.fit_transform(centred), "t-SNE"


def _groups(vectors: VectorTable, rows: Numbers) -> tuple[list[str | None], str]:
    """Each entity's group, and what the groups are. Without types, the role that it has most often."""
    kinds = [vectors.types.get(row, []) for row in rows.tolist()]
    if counts := Counter(kind for own in kinds for kind in own):
        labels = {kind: _type_name(vectors, kind) for kind in counts}
        return [labels[max(own, key=counts.__getitem__)] if own else None for own in kinds], "type"
    train = vectors.splits["train"]
    roles = both_directions(train[np.isin(train[:, [0, 2]], rows).any(axis=1)])[:, :2]
    pairs, uses = np.unique(roles[np.isin(roles[:, 0], rows)], axis=0, return_counts=True)
    commonest = dict(pairs[np.argsort(uses, kind="stable")].tolist())
    names = [
        f"{side} of {_shortened(label or inner_name(identifier) or identifier)}"
        for identifier, label in zip(vectors.relation_ids, vectors.relation_labels, strict=True)
        for side in ("head", "tail")
    ]
    return [names[commonest[row]] if row in commonest else None for row in rows.tolist()], "commonest role"


def _type_name(vectors: VectorTable, kind: str) -> str:
    row = vectors.row_of_id(kind)
    return _shortened(kind) if row is None else _name(vectors, row)


def _names(vectors: VectorTable, rows: Numbers, first: int) -> dict[int, str]:
    """By their places among `rows`, in the order to write them: the `first`, then labels before bare ids."""
    has_label = [at < first or bool(vectors.describe(row)["label"]) for at, row in enumerate(rows.tolist())]
    return {
        at: _name(vectors, int(rows[at])) for at in sorted(range(len(rows)), key=lambda at: not has_label[at])
    }


def _name(vectors: VectorTable, row: int) -> str:
    entity = vectors.describe(row)
    return _shortened(entity["label"] or inner_name(entity["id"]) or entity["id"])


def _shortened(name: str) -> str:
    """Long names often differ only at one of their ends."""
    half = _LONGEST_NAME // 2
    return printable(
        name if len(name) <= _LONGEST_NAME else f"{name[:half]}\N{HORIZONTAL ELLIPSIS}{name[1 - half :]}"
    )


def _draw_points(axes: "Axes", places: Matrix, groups: list[str | None], meaning: str) -> None:
    largest = [group for group, _ in Counter(filter(None, groups)).most_common(len(_COLOURS))]
    colours = dict(zip(largest, _COLOURS, strict=False))
    shown = np.array([colours.get(group or "", _GREY if largest else _COLOURS[0]) for group in groups])
    size = float(np.clip(30_000 / len(places), 3, 45))
    axes.scatter(places[:, 0], places[:, 1], s=size, c=shown.tolist(), linewidths=0, alpha=0.8)
    axes.set_axis_off()
    entries = [(name, colour) for name, colour in [*colours.items(), ("other", _GREY)] if colour in shown]
    if largest:
        marks = [axes.scatter([], [], s=45, c=colour) for _, colour in entries]
        labels = [f"{name} ({np.count_nonzero(shown == colour):,})" for name, colour in entries]
        axes.legend(
            marks, labels, title=meaning, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9
        )


def _draw_names(axes: "Axes", places: Matrix, names: dict[int, str], bold: int) -> None:
    """In order, each that covers no earlier one. The first `bold` stand out."""
    figure: Any = axes.figure
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # the boxes below hold for this layout only
    pixels, gap = axes.transData.transform(places), 2 if len(places) <= _POINTS_AROUND else 16
    boxes: list[Any] = []
    is_covered = np.zeros(len(places), bool)  # so that few names need to be measured
    for at, name in names.items():
        if is_covered[at]:
            continue
        style: dict[str, Any] = {"size": 11, "weight": "bold"} if at < bold else {"size": 7.5}
        text = axes.annotate(
            name, tuple(places[at]), (0, 3), textcoords="offset points", ha="center", **style
        )
        box = text.get_window_extent().padded(gap)
        if box.count_overlaps(boxes):
            text.remove()
            continue
        text.set_bbox({"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0.5})
        boxes.append(box)
        is_covered |= ((box.min <= pixels + gap) & (pixels - gap / 2 <= box.max)).all(axis=1)
