"""Speed and peak memory of `kgembed extract wikidata`, on dumps made by renumbering SAMPLE's entities."""

import os
import tempfile
from pathlib import Path

import click
import inputs
from measure import print_row, run


@click.command(help=__doc__)
@click.argument("sample", type=click.Path(exists=True, path_type=Path))
def main(sample: Path) -> None:
    print_row("GB", "Seconds", "MB/s a core", "Peak MB of any process")
    for size in (0.3e9, 3e9):
        with tempfile.TemporaryDirectory() as store:
            dump = inputs.dump(Path(store) / "dump.json", size, sample)
            _, seconds, megabytes = run("kgembed", "extract", "wikidata", dump, store=store)
        print_row(size / 1e9, f"{seconds:.1f}", f"{size / 1e6 / seconds / os.cpu_count():.0f}", megabytes)


if __name__ == "__main__":
    main()
