"""A whole dump, through worker processes, into a database on disk."""

import io
import logging
import os
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import duckdb
import joblib
import pyarrow as pa

from kgembed.common import InputError, streams
from kgembed.sources.wikidata.parsing import parse_block

log = logging.getLogger(__name__)

_DATABASE_MB_PER_CORE = 128  # beyond this, sorts and joins spill to disk
_MOST_ADDED_MB = 8000
_ROWS_AN_INSERT = 50_000  # an insert of one block's few rows would be nearly all set-up
_SCHEMAS = {
    "edges": pa.schema(dict.fromkeys(("head", "property", "tail"), pa.int64())),
    "redirects": pa.schema(dict.fromkeys(("old", "new"), pa.int64())),
    "terms": pa.schema(
        {"id": pa.int64(), "kind": pa.int8(), "is_mul": pa.bool_(), "text": pa.string(), "word": pa.string()}
    ),
}

Block = tuple[int, bytes]  # the number of its first line, and whole lines


def open_database(folder: Path) -> duckdb.DuckDBPyConnection:
    cores, path = joblib.cpu_count(), folder / "dump.duckdb"
    # Spilling needs some memory for each run that it merges, and running out would waste a scan of hours.
    more = min(path.stat().st_size // 4_000_000, _MOST_ADDED_MB) if path.exists() else 0
    settings: dict[str, str | bool | int | float | list[str]] = {
        "threads": cores,
        "memory_limit": f"{_DATABASE_MB_PER_CORE * max(2, cores) + more}MB",
        "autoinstall_known_extensions": False,
    }
    database = duckdb.connect(path, config=settings)
    database.execute("SET enable_progress_bar = false")  # it would write to standard output
    return database


def scan(stream: io.BufferedReader, name: str, folder: Path, allow_truncated: bool, language: str) -> None:
    """Fill the database in `folder`."""
    filled = ((line, block) for line, block in streams.blocks(stream, name) if not block.isspace())
    blocks = _whole_entries(filled, name, allow_truncated)
    head = list(islice(blocks, 3))
    if not head:
        raise InputError(f"{name} is empty. Give a JSON or truthy N-Triples dump of Wikidata.")
    is_json = _is_json(head[0][1])
    workers = -1 if len(head) == 3 else 1  # starting processes takes longer than a small file does

    def jobs() -> Iterator[object]:
        for number, (line, block) in enumerate(chain(head, blocks)):
            path = folder / f"block-{number}"  # a short-lived file carries it faster than a pipe does
            path.write_bytes(block)
            yield joblib.delayed(parse_block)(path, is_json, name, line, language)

    with (
        open_database(folder) as database,
        joblib.parallel_config("loky", initializer=_exit_with, initargs=(os.getpid(),)),
    ):
        _insert(joblib.Parallel(workers, return_as="generator", batch_size=1)(jobs()), database)


def _insert(parsed: Iterable[dict[str, list[tuple[Any, ...]]]], database: duckdb.DuckDBPyConnection) -> None:
    waiting = {name: schema.empty_table() for name, schema in _SCHEMAS.items()}
    for name, empty in waiting.items():
        database.from_arrow(empty).create(name)
    database.begin()  # or each insert would wait for the disk
    for tables in parsed:
        for name, columns in tables.items():
            waiting[name] = pa.concat_tables([waiting[name], pa.table(columns, schema=_SCHEMAS[name])])
            if waiting[name].num_rows >= _ROWS_AN_INSERT:
                database.from_arrow(waiting[name]).insert_into(name)
                waiting[name] = _SCHEMAS[name].empty_table()
    for name, rest in waiting.items():
        database.from_arrow(rest).insert_into(name)
    database.commit()


def _exit_with(parent: int) -> None:
    """Workers of a killed run would else keep its standard output open, and the next command waiting."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _is_json(block: bytes) -> bool:
    return block[:1000].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"[", b"{"))


def _ends_whole(first_block: bytes, last_block: bytes) -> bool:
    last_line = last_block.rstrip().rpartition(b"\n")[2].strip()
    if not _is_json(first_block):
        return last_line.endswith(b".") or last_line.startswith(b"#")
    has_brackets = b"[" in first_block.partition(b"{")[0]  # a filtered dump often has none
    return last_line == b"]" if has_brackets else last_line.rstrip(b",").endswith(b"}")


def _whole_entries(blocks: Iterator[Block], name: str, allow_truncated: bool) -> Iterator[Block]:
    """One block is held back, so that the last one's end is checked before it is parsed."""
    first = held = None
    cut = None
    try:
        first = held = next(blocks, None)
        for following in blocks:
            assert held
            yield held
            held = following
    except streams.CutOff as error:
        cut = str(error)
    if first and held and not _ends_whole(first[1], held[1]):
        line, block = held
        place = line + block.rstrip().count(b"\n")
        cut = cut or f"{name}:{place}: this is not how a JSON or N-Triples dump ends. It may be cut off."
        held = line, block[: block.rfind(b"\n") + 1]
    if cut and not allow_truncated:
        raise InputError(f"{cut} To use what is there, add --allow-truncated.")
    if cut:
        log.warning("%s is cut off. Using its whole lines.", name)
    if held:
        yield held
