import json

import numpy as np
import pytest
from pykeen.evaluation import RankBasedEvaluator

import kgembed
from kgembed import InputError


def test_her_own_file_scores_as_the_same_triples_held_out(described, command, tmp_path):
    test = described.triples("test")
    test.loc[len(test)] = test.loc[0]
    test.loc[len(test)] = ["stranger", "knows", "town_1"]
    test[["tail", "head", "relation"]].to_csv(tmp_path / "mine.csv", sep=";", index=False)
    scores = json.loads(command(f"evaluate {described.artifact.path} mine.csv --json"))
    assert scores == described.evaluate() | {"skipped_triples": 1}
    assert described.evaluate(described.triples("train")[:5])["training_triples"] == 5
    assert described.evaluate(described.to_dataset(), split="valid") == described.evaluate(split="valid")
    with pytest.raises(InputError, match="None of the 2 triples"):
        described.evaluate([("towns_1", "knows", "town_2"), ("town_1", "likes", "town_2")])


def test_groups_and_single_triples_agree_with_pykeens_evaluator(described):
    data = described.to_dataset()
    known = [data.training.mapped_triples, data.validation.mapped_triples]
    theirs = RankBasedEvaluator().evaluate(described.to_pykeen(), data.testing.mapped_triples, additional_filter_triples=known, batch_size=64, use_tqdm=False)  # fmt: skip
    sides = kgembed.to_frame(described.evaluate(by="side")).set_index("side")
    scored = kgembed.to_frame(described.score(data.testing))
    groups = kgembed.to_frame(described.evaluate(by=["relation", "side"]))
    assert not scored["known"].any()
    for side, column in (("head", "head_rank"), ("tail", "rank")):
        expected = pytest.approx(theirs.get_metric(f"{side}.realistic.inverse_harmonic_mean_rank"), abs=1e-6)
        assert sides["mrr"][side] == expected and (1 / scored[column]).mean() == expected
        own = groups[groups["side"] == side].set_index("relation")
        assert own["mrr"].to_dict() == pytest.approx(
            (1 / scored[column]).groupby(scored["relation"]).mean().to_dict()
        )
        assert own["triples"].to_dict() == scored["relation"].value_counts().to_dict()


def test_every_triple_keeps_its_row_of_the_scores(described, command, device):
    head, relation, tail = described.triples("train").loc[0]
    given = f"nobody\tknows\ttown_1\n{head}\t{relation}\t{tail}\n{head}\t{relation}\t{tail}\n"
    header, faulty, first, second = command(
        f"score {described.artifact.path} - --device {device}", given
    ).splitlines()
    assert header.split() == ["head", "relation", "tail", "score", "rank", "head_rank", "known", "error"]
    assert "no entity or word 'nobody'" in faulty and first == second and first.endswith("True")


def test_frames_and_exports_hold_the_vectors(described, command):
    assert np.array_equal(described.to_frame().loc["town_3"], described["town_3"])
    assert described.entity_frame().loc["town_3"].tolist()[:2] == ["Town of 3", "place"]
    rows = [
        line.split("\t") for line in command(f"export {described.artifact.path} --relations").splitlines()
    ]
    assert [row[0] for row in rows] == list(described.to_frame(relations=True).index) == ["knows", "lives_in"]
    # They are the vectors that give the tails' scores.
    ends = described["person_3_0"], np.array(rows[1][1:], np.float32), described["town_3"]
    head, relation, tail = (vector[:8] + 1j * vector[8:] for vector in ends)
    (scored,) = described.score([("person_3_0", "lives_in", "town_3")])
    assert scored["score"] == pytest.approx((head * relation * tail.conj()).sum().real, rel=1e-4)
