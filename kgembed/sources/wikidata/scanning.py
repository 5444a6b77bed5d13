"""A whole dump, through worker processes, into a database on disk."""

import io
import logging
import os
import threading
import time
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import duckdb
import joblib
from tqdm import tqdm

from kgembed import streams
from kgembed.errors import InputError
from kgembed.sources.wikidata.parsing import SCHEMAS, parse_block

log = logging.getLogger(__name__)

_DATABASE_MB_PER_CORE = 200  # beyond this, sorts and joins spill to disk
_MESSAGE_EVERY = 10**10  # bytes


def open_database(folder: Path) -> duckdb.DuckDBPyConnection:
    cores = joblib.cpu_count()
    settings: dict[str, str | bool | int | float | list[str]] = {
        "threads": cores,
        "memory_limit": f"{_DATABASE_MB_PER_CORE * max(2, cores)}MB",
        "autoinstall_known_extensions": False,
    }
    database = duckdb.connect(folder / "dump.duckdb", config=settings)
    database.execute("SET enable_progress_bar = false")  # it would write to standard output
    for name, schema in SCHEMAS.items():
        database.from_arrow(schema.empty_table()).create(name)
    return database


def scan(
    stream: io.BufferedReader, name: str, database: duckdb.DuckDBPyConnection, allow_truncated: bool
) -> None:
    blocks = _whole_entries(stream, name, allow_truncated)
    head = list(islice(blocks, 3))
    if not head:
        raise InputError(f"{name} is empty. Give a JSON or truthy N-Triples dump of Wikidata.")
    is_json = _is_json(head[0][1])
    workers = -1 if len(head) == 3 else 1  # starting processes takes longer than a small file does
    with joblib.parallel_config("loky", initializer=_exit_with, initargs=(os.getpid(),)):
        parallel = joblib.Parallel(workers, return_as="generator", batch_size=1)
        jobs = (
            joblib.delayed(parse_block)(block, is_json, name, line) for line, block in chain(head, blocks)
        )
        for tables in parallel(jobs):
            for table, rows in tables.items():
                database.from_arrow(rows).insert_into(table)


def _exit_with(parent: int) -> None:
    """Workers of a killed run would else keep its standard output open, and the next command waiting."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _is_json(block: bytes) -> bool:
    return block[:1000].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"[", b"{"))


def _whole_entries(
    stream: io.BufferedReader, name: str, allow_truncated: bool
) -> Iterator[tuple[int, bytes]]:
    """The dump's blocks. One is held back, so that the last one's end is checked before it is parsed."""
    held, ending, size = None, b".", 0
    is_cut_off = False
    with tqdm(desc=f"Reading {name}", unit="B", unit_scale=True, leave=False, disable=None) as progress:
        try:
            for line, block in streams.blocks(stream, name):
                if held is None and _is_json(block):
                    ending = (
                        b"]" if b"[" in block.partition(b"{")[0] else b"}"
                    )  # a filtered dump has no brackets
                if held and not block.isspace():
                    yield held
                held = held if block.isspace() else (line, block)
                progress.update(len(block))
                if progress.disable and (size + len(block)) // _MESSAGE_EVERY > size // _MESSAGE_EVERY:
                    log.info("Read %.0f GB", (size + len(block)) / 1e9)
                size += len(block)
        except streams.CutOff as error:
            if not allow_truncated:
                raise InputError(f"{error} To use what is there, add --allow-truncated.") from error
            is_cut_off = True
    if held is None:
        return
    line, block = held
    last_line = block.rstrip().rpartition(b"\n")[2].strip()
    is_closed = (
        last_line == b"]"
        if ending == b"]"
        else last_line.rstrip(b",").endswith(ending) or last_line[:1] == b"#"
    )
    if not is_closed and not allow_truncated:
        place = line + block.rstrip().count(b"\n")
        raise InputError(
            f"{name}:{place}: this does not end as a JSON or N-Triples dump does, so it may be cut off. "
            "Fetch it again or, to use what is there, add --allow-truncated."
        )
    if is_cut_off or not is_closed:
        log.warning("%s is cut off. Using its whole lines.", name)
    if not is_closed:
        block = block[: block.rfind(b"\n") + 1]
    yield line, block
