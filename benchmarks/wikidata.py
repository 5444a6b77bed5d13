"""Speed and peak memory of `kgembed extract wikidata`, on dumps made by renumbering SAMPLE's entities."""

import os
import re
import resource
import tempfile
from pathlib import Path

import click
from measure import print_row, run


def generate(sample: Path, dump: Path, size: float) -> None:
    lines = [line.rstrip(b", \r") for line in sample.read_bytes().split(b"\n") if line.startswith(b"{")]
    parts = re.split(rb'("id":"Q|"numeric-id":)(?=\d)', b",\n".join(lines))
    with dump.open("wb") as file:
        copy = 1000
        while file.tell() < size:
            # Each copy puts its own digits before every id, so it has new items, linked among themselves.
            marked = (part + b"%d" % copy if at % 2 else part for at, part in enumerate(parts))
            file.write((b",\n" if file.tell() else b"[\n") + b"".join(marked))
            copy += 1
        file.write(b"\n]\n")


@click.command(help=__doc__)
@click.argument("sample", type=click.Path(exists=True, path_type=Path))
def main(sample: Path) -> None:
    print_row("GB", "Seconds", "MB/s a core", "Peak MB of any process so far")
    for size in (0.3e9, 3e9):
        with tempfile.TemporaryDirectory() as store:
            dump = Path(store) / "dump.json"
            generate(sample, dump, size)
            _, seconds = run("kgembed", "extract", "wikidata", dump, store=store)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000  # Linux counts kB
        print_row(size / 1e9, f"{seconds:.1f}", f"{size / 1e6 / seconds / os.cpu_count():.0f}", f"{peak:.0f}")


if __name__ == "__main__":
    main()
