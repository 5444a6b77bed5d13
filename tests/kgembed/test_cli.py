import json

import pytest


def test_artifacts_travel_through_a_pipe(families, shell):
    result = shell(
        f"cat {families} | kgembed extract triples - | kgembed train --dim 16 --epochs 10 | kgembed evaluate - --json"
    )
    assert result.returncode == 0, result.stderr
    assert "using the path on standard input" in result.stderr
    scores = json.loads(result.stdout)
    assert 0.3 < scores["mrr"] <= scores["hits_at_10"] <= 1

    graph, kge = json.loads(shell("kgembed list --json").stdout)
    assert (graph["kind"], kge["kind"]) == ("graph", "kge")
    assert kge["path"] in shell("kgembed list").stdout
    assert json.loads(shell(f"kgembed show {kge['path']}").stdout)["config"]["dim"] == 16


def test_a_failed_stage_does_not_start_training_on_wordnet(shell, store_root):
    result = shell("kgembed extract triples missing.tsv | kgembed train")
    assert "missing.tsv: No such file" in result.stderr
    assert "Standard input is empty" in result.stderr
    assert not store_root.exists()


def test_wordnet_is_announced_as_the_default(shell):
    assert "No GRAPH given: using WordNet" in shell("kgembed train --dim 0").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("kgembed evaluate nowhere", "nowhere does not exist"),
        ("kgembed show .", "is not an artifact"),
        ("printf 'a\\tr\\tb\\nc\\n' > g.tsv; kgembed train g.tsv", "g.tsv:2: expected 3 fields"),
        ("printf 'a\\tr\\tb\\n' > g.tsv; kgembed extract triples g.tsv --out g.tsv/graph", "g.tsv"),
    ],
)
def test_bad_input_ends_in_one_message(line, message, shell):
    result = shell(line)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and result.stderr.startswith("Error: ")
    assert len(result.stderr.splitlines()) == 1
