"""`absa compare`: a grid of data sets and settings, over paired seeds."""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from absa.config.settings import TrainingConfig
from absa.evaluation.comparison import cells, grids, plans, summary, writing
from absa.formats import jsonl
from absa.formats.frames import is_frame
from absa.formats.readers import Data, stream_data
from absa.formats.reading import Reading
from absa.training.job import Job
from kgembed.common import InputError, devices, store, textfiles
from kgembed.common.store import is_path

log = logging.getLogger(__name__)


def compare(
    grid: store.PathLike | Sequence[Any],
    *,
    kge: store.PathLike | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: int | Sequence[int] | None = None,
    seed: int = TrainingConfig.seed,
    only: Sequence[str] = (),
    controls: bool | None = None,
    oracle: bool = False,
    shard: str = "1/1",
    prepare: bool = False,
    report_only: bool = False,
    encoding: str = textfiles.UTF8,
    input_format: str | None = None,
    device: str = "auto",
    out: store.PathLike | None = None,
    **options: Any,
) -> store.Json:
    """Run the cells that are missing, write the tables and the plot, and return what they show.

    Args:
        grid: A TOML file, a folder that `prepare` filled, or training and test files or DataFrames in pairs.
        kge: Vectors and their graph, from `kgembed.train`.
        vary: For each option, the values to compare. Those of `model` and `fusion` may be your own classes.
        seeds, seed: A list of seeds, or their count, by default 5; the first of such a count.
        only: The data sets or variants of the grid to keep.
        controls: Add the model without its graph, and with a shuffled one. By default, with `kge`.
        oracle: Also report the best test scores of any epoch: a diagnostic, which chooses nothing.
        shard: The part of the cells to run, such as 1/4.
        prepare, report_only: Only write the features; only report the finished cells.
        encoding, input_format, device, options: As in `fit`. They hold for every cell.
        out: The folder for cells and tables, by default in the store.
    """
    paths = [grid] if isinstance(grid, str | os.PathLike) or is_frame(grid) else list(grid)
    part, parts = _parse_shard(shard)
    device = devices.choose_device(device)
    options |= {"oracle": True} if oracle else {}
    if len(paths) == 1 and is_path(paths[0]) and Path(paths[0]).is_dir():
        if (
            kge
            or vary
            or seeds
            or seed != TrainingConfig.seed
            or only
            or options
            or out
            or controls is not None
        ):
            raise InputError(
                f"{paths[0]} holds a fixed plan. To change it, give the grid and its options again."
            )
        folder, jobs = Path(paths[0]), dict[str, Job]()
        plan = plans.Plan.load(folder)
    else:
        if out is not None:
            plans.require_own_folder(Path(out))
        reading = Reading(encoding=encoding, input_format=input_format)
        with _as_files(paths, reading) as files:
            if isinstance(kge, store.PipedPath):  # mistakes should not wait for it
                plans.check_data(grids.read(files, None, vary or {}, options).selected(only), reading)
            asked = grids.read(files, kge, vary or {}, options).selected(only)
            if controls is None:
                controls = kge is not None or asked.controls
            plan, jobs = plans.make_plan(asked, asked.choose_seeds(seeds, seed), controls, device, reading)
        folder = plan.default_folder if out is None else Path(out)
        plan.save(folder)

    missing = [cell for cell in plan.cells[part::parts] if not cells.find(cell, folder)]
    failed = []
    for number, cell in enumerate([] if report_only else missing, start=1):
        log.info("Cell %d of %d: %s", number, len(missing), cell.name)
        cells.prepare(cell, jobs.get(cell.key), folder)
        try:
            if not prepare:
                cells.run(cell, folder, device)
        except InputError as error:  # one cell that diverges should not cost the others
            log.warning("%s", error)
            failed.append(cell.name)

    results = {cell.key: cells.Result.load(path) for cell in plan.cells if (path := cells.find(cell, folder))}
    if len(results) == len(plan.cells):
        shutil.rmtree(folder / cells.FEATURES, ignore_errors=True)
    found = summary.summarise(plan, results) | {"folder": str(folder), "failed": failed}
    writing.write_files(found, folder)
    return found


@contextmanager
def _as_files(data: Sequence[Data], reading: Reading) -> Iterator[list[store.PathLike]]:
    """A grid names its data by files, so a DataFrame is one until the plan has read it."""
    with tempfile.TemporaryDirectory() as folder:
        files: list[store.PathLike] = []
        for at, one in enumerate(data):
            files.append(
                one if is_path(one) else Path(folder, f"{'frame' if at % 2 else 'train'}-{at // 2 + 1}.jsonl")
            )
            if not is_path(one):
                records = (jsonl.encode(review.to_record()) for review in stream_data(one, reading))
                Path(files[-1]).write_bytes(b"".join(records))
        yield files


def _parse_shard(shard: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard is a part and the number of parts, such as 1/4, not {shard!r}.")
    return int(match[1]) - 1, int(match[2])
