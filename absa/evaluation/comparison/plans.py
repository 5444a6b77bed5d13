"""A grid, resolved to its cells and their controls. Stored, it needs no data, graph or parser to run."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

import kgembed
from absa.config.settings import DEFAULT_ENCODER, GLOVE, Settings
from absa.config.storage import STAGES
from absa.datasets import NAMES, Dataset, open_dataset
from absa.evaluation.comparison.grids import Entry, Grid
from absa.formats.reading import Reading
from absa.models import registry
from absa.training import overlap
from absa.training.corpus import list_items, split
from absa.training.job import Job, read_roles
from absa.training.options import check_options, has_sentiment
from kgembed.common import InputError, outputs, store

log = logging.getLogger(__name__)

NO_GRAPH, SHUFFLED, LEXICON = "no graph", "shuffled", "lexicon"
_FILE = "plan.json"
_VARIABLE = re.compile(r"\$\{?([A-Z_][A-Z0-9_]*)\}?")

_READING_TYPES: dict[str, Any] = {"graph": str, "encoding": str, "input_format": str, "columns": str | list}


def root() -> Path:
    return store.root() / "comparisons"


@dataclass(frozen=True)
class Cell:
    """One training run. Its key leaves the device out, so machines of any kind can share a grid."""

    key: str
    name: str
    features_key: str
    settings: Settings
    encoder: str  # as it was asked for
    inputs: list[store.Input]
    has_oracle: bool  # the test data is scored after every epoch too


@dataclass(frozen=True)
class Row:
    data: str
    variant: str
    control: str | None
    knowledge: str | None  # the graph, the method and the width
    published: tuple[float, float | None] | None
    cells: list[Cell]  # one for each seed; none where its vectors are not at hand


@dataclass(frozen=True)
class Plan:
    name: str
    title: str
    rows: list[Row]

    @property
    def cells(self) -> list[Cell]:
        """Each once, a seed at a time, so that a grid that is stopped early has whole tables."""
        placed = [(at, cell) for row in self.rows for at, cell in enumerate(row.cells)]
        return list({cell.key: cell for _, cell in sorted(placed, key=lambda pair: pair[0])}.values())

    @property
    def default_folder(self) -> Path:
        content = [[row.data, row.variant, *(cell.key for cell in row.cells)] for row in self.rows]
        return root() / f"{store.readable(self.name) or 'grid'}-{store.hash_json(content)[:6]}"

    def save(self, folder: Path) -> None:
        outputs.write_whole(folder / _FILE, msgspec.json.encode(self))

    @classmethod
    def load(cls, folder: Path) -> "Plan":
        if not (folder / _FILE).is_file():
            raise InputError(f"{folder} has no {_FILE}. Give a grid, or a folder that `absa compare` wrote.")
        try:
            plan = msgspec.json.decode((folder / _FILE).read_bytes(), type=cls)
            if not all((cell.key + cell.features_key).isalnum() for cell in plan.cells):  # they name files
                raise ValueError
        except (ValueError, msgspec.MsgspecError) as error:
            raise InputError(
                f"{folder / _FILE} is damaged. Run its grid again with --out {folder}."
            ) from error
        return plan


def require_own_folder(folder: Path) -> None:
    if folder.exists() and not (folder / _FILE).is_file() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(
            f"{folder} exists and is not a comparison, so it is never written to. Choose another --out."
        )


def make_plan(
    grid: Grid, seeds: Sequence[int], has_controls: bool, device: str, reading: Reading
) -> tuple[Plan, dict[str, Job]]:
    """Also each cell's job, by its key."""
    log.info("Seeds: %s.", ", ".join(map(str, seeds)))

    @cache
    def dataset(name: str, role: str) -> Dataset:
        return _open(name, role, grid, reading)

    def datasets(entry: Entry) -> dict[str, list[Dataset]]:
        return {role: [dataset(name, role) for name in names] for role, names in entry.files.items()}

    # Every data file is read before anything is trained, so that a faulty one costs no hours.
    for entry in {str(entry.files): entry for entry in grid.entries}.values():
        _check_data(entry.data, datasets(entry), seeds[0])

    rows, jobs = [], {}
    for entry in grid.entries:
        if isinstance(entry.kge, str) and (unset := _unset_variable(entry.kge)):
            log.warning(
                "%s, %s: set $%s to your vectors. Until then it is not run.", entry.data, entry.variant, unset
            )
            rows.append(Row(entry.data, entry.variant, None, None, entry.published, []))
            continue
        encoder = entry.options.get("encoder", DEFAULT_ENCODER)
        encoder = (
            str(grid.folder / encoder) if encoder != GLOVE and (grid.folder / encoder).exists() else encoder
        )
        # Only polarity is compared, so a tagger must be asked for.
        options = {"tagger": False} | entry.options | {"device": "cpu", "encoder": encoder}
        job = Job.plan(options, datasets(entry), _vectors(entry, grid.folder, device))
        for control, own in [(None, job), *(_controls(job, options) if has_controls else ())]:
            name, cells = ", ".join(filter(None, [entry.data, entry.variant, control])), []
            for seed in seeds:
                seeded = replace(own, settings=own.settings.updated(seed=seed))
                settings, features_key = seeded.settings, seeded.features_key
                key = store.hash_json([settings.flat(), features_key, STAGES["training"], entry.oracle])[:16]
                cells.append(
                    Cell(
                        key, f"{name}, seed {seed}", features_key, settings, encoder, own.inputs, entry.oracle
                    )
                )
                jobs[key] = seeded
            published = None if control else entry.published
            rows.append(Row(entry.data, entry.variant, control, _name_knowledge(own), published, cells))
    return Plan(grid.name, grid.title, rows), jobs


def _open(name: str, role: str, grid: Grid, reading: Reading) -> Dataset:
    return open_dataset(name if name in NAMES else _path(name, grid.folder), role, reading=reading)


def check_data(grid: Grid, reading: Reading) -> None:
    """That each of its files is there."""
    for name in {name for entry in grid.entries for names in entry.files.values() for name in names}:
        _open(name, "data", grid, reading)


def _unset_variable(path: str) -> str | None:
    return next((name for name in _VARIABLE.findall(path) if not os.environ.get(name)), None)


def _path(name: str, folder: Path) -> Path:
    if (folder / name).exists():
        return folder / name
    if unset := _unset_variable(name):
        raise InputError(f"The grid reads {name}, and ${unset} is not set. Set it to your copy's folder.")
    expanded = Path(os.path.expandvars(name)).expanduser()
    return expanded if _VARIABLE.match(name) else folder / expanded


def _vectors(entry: Entry, folder: Path, device: str) -> Path | None:
    if not isinstance(entry.kge, dict):
        return _path(entry.kge, folder) if entry.kge else None
    options: store.Json = {"device": device} | {
        name.replace("-", "_"): one for name, one in entry.kge.items()
    }
    for name, value in options.items():  # `train` checks its own settings, and trusts these
        if name in ("out", "force") or not isinstance(value, _READING_TYPES.get(name, object)):
            raise InputError(f"{entry.variant}: a grid's kge cannot have {name} = {value!r}. Leave it out.")
    graph = str(options.pop("graph", "wordnet"))
    return kgembed.train(
        graph if graph in ("wordnet", "wordnet-sentiment") else _path(graph, folder), **options
    )


def _check_data(name: str, datasets: dict[str, list[Dataset]], seed: int) -> None:
    examples = list_items(read_roles(datasets))
    split(examples, seed)
    seen = overlap.hashes(example.text for example in examples if example.role != "test")
    tested = overlap.hashes(example.text for example in examples if example.role == "test")
    overlap.warn(f"The test data of {name}", tested, seen)


def _controls(job: Job, options: store.Json) -> Iterator[tuple[str, Job]]:
    """The same model without its graph, with its content under the wrong words, and with its bare scores."""
    features, graph = job.settings.features, job.graph
    if not graph or features.control:
        return

    def planned(kge: Path | None, **changes: Any) -> Job:
        return Job.plan(check_options(options | changes), job.datasets, kge)

    if (bare := registry.find(job.settings.network.model).without_graph(job.settings)) is not None:
        yield NO_GRAPH, planned(None, noise=None, lessons=None, early_entry=None, **bare)
    elif features.has_vectors:
        yield NO_GRAPH, planned(graph.path, control="zeros", noise=None)
    yield SHUFFLED, planned(graph.path, control="shuffled")
    if has_sentiment(graph.manifest["summary"]) and features.needs.is_per_word:
        yield LEXICON, planned(graph.path, control="lexicon", noise=None)


def _name_knowledge(job: Job) -> str | None:
    if not job.graph:
        return None
    name, features = job.graph.manifest["name"], job.settings.features
    if features.control == "lexicon":
        return "the lexicons' scores"
    if features.has_vectors:
        return f"{name} {job.graph.config['dim']}"
    return f"{name.removesuffix('-' + job.graph.config.get('model', ''))} {features.knowledge or 'lessons'}"
