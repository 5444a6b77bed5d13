import shlex

import pytest
from click.testing import CliRunner

import kgembed
from kgembed.cli import cli


@pytest.fixture(scope="session")
def described(families):
    """The families' vectors, with a label and a type for each entity."""
    rows = [f"town_{at},Town of {at},place" for at in range(20)]
    rows += [f"person_{at}_{own},,person{';elder' * (own == 0)}" for at in range(20) for own in range(6)]
    table = families.with_name("entities.csv")
    table.write_text("\n".join(["id,label,type", "lives_in,resides in,", *rows]))
    graph = kgembed.extract_triples(families, entities=table, out=families.with_name("graph"))
    return kgembed.load(
        kgembed.train(graph, model="complex", dim=16, epochs=8, out=families.with_name("kge"))
    )


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `kgembed` in this process, and returns its standard output."""
    monkeypatch.chdir(tmp_path)

    def run(line, stdin=None):
        result = CliRunner().invoke(cli, shlex.split(line), input=stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    return run
