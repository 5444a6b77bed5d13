import pytest

import absa
from absa import InputError
from absa.training import adapting, editing, job
from kgembed.common import store

PARTS = ["battery", "screen", "lid", "hinge"]


def polarities(model, texts):
    return [[aspect["polarity"] for aspect in record["aspects"]] for record in model.predict(texts)]


def test_one_sided_corrections_are_learnt_and_other_complaints_remain(exported, write, caplog, device):
    corrected = [f"The {age} fan is weak." for age in ("old", "new")]
    others = [f"The {part} is {word}." for part in PARTS for word in ("awful", "flimsy")]
    data = write(
        "mine.csv", "text,aspect,polarity\n" + "".join(f"{text},fan,positive\n" for text in corrected)
    )
    assert polarities(absa.load(exported, device="cpu"), corrected + others) == [["negative"]] * 10
    with caplog.at_level("INFO", logger="absa"):
        path = absa.fit(data, from_=exported, device=device)
    assert (
        polarities(absa.load(path, device="cpu"), corrected + others)
        == [["positive"]] * 2 + [["negative"]] * 8
    )
    assert "the parent agreed with 0. This model agrees with 2." in caplog.text
    assert "On other sentences" in caplog.text
    new, old = (store.open_artifact(one).manifest for one in (path, exported))
    assert new["metrics"]["onnx"]["kept"] == "int8"
    assert 0 < new["summary"]["parameters"] <= old["summary"]["parameters"]


@pytest.mark.usefixtures("without_export")
def test_rehearsal_holds_the_answers_on_other_text(exported, write, device, monkeypatch):
    monkeypatch.setattr(adapting, "_overruled_polarity", lambda *_: None)
    data = write(
        "mine.csv",
        "text,aspect,polarity\n" + "".join(f"The {part} is new.,{part},neutral\n" for part in PARTS),
    )

    def kept(rehearsal):
        options = {"rehearsal": rehearsal, "epochs": 10, "learning_rate": 3e-3, "device": device}
        shift = store.open_artifact(absa.fit(data, from_=exported, **options)).manifest["metrics"]["shift"]
        return sum(moves[old] for old, moves in shift["other_answers"].items())

    assert kept(60) > kept(0) + 20


@pytest.mark.usefixtures("without_export")
@pytest.mark.parametrize("method", ["rounds", "epoch"], ids=["editing", "training"])
@pytest.mark.parametrize(
    "options",
    [{"model": "kagrmn"}, {"preset": "paper"}, {"variant": "k-kgan"}, {"variant": "ar-kgan"}, {"encoder": "glove", "model": "plain"}],
    ids=lambda options: " ".join(options.values()),
)  # fmt: skip
def test_every_kind_of_model_can_be_adapted_either_way(
    options, method, labelled, tiny_bert, described_kge, write, monkeypatch
):
    monkeypatch.setattr(job, "_REHEARSED", 260)
    monkeypatch.setattr(
        adapting, "_overruled_polarity", lambda *_: "negative" if method == "rounds" else None
    )
    monkeypatch.setattr(editing, "_ROUNDS", 3)
    parent = absa.fit(labelled[1], kge=described_kge, epochs=1, **{"encoder": tiny_bert} | options)
    data = write("mine.csv", "text,aspect,polarity\nThe fan is weak. So is the lid.,fan,positive\n")
    child, asked = absa.fit(data, from_=parent, epochs=2), {"text": "The fan is weak.", "aspects": ["fan"]}
    assert method in store.open_artifact(child).manifest["metrics"]
    assert absa.load(child).predict(asked) != absa.load(parent).predict(asked)


@pytest.mark.usefixtures("without_export")
def test_an_option_may_repeat_the_parents_and_may_not_contradict_it(labelled, tiny_bert):
    parent = absa.fit(labelled[1], encoder=tiny_bert, model="plain", epochs=1)
    child = absa.fit(labelled[1], from_=parent, model="plain", encoder=tiny_bert, epochs=1, rehearsal=0)
    assert store.open_artifact(child).config["model"] == "plain"
    with pytest.raises(InputError, match="Leave --model out"):
        absa.fit(labelled[1], from_=parent, model="kgan")
