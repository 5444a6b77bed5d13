import re
from pathlib import Path

import pytest
import torch

import absa
import kgembed
from absa import InputError
from absa.config import settings
from absa.evaluation.comparison import plot
from absa.models import hub
from kgembed.common import plugins

PAGE = Path(__file__).parents[3] / "docs" / "extending.md"


def test_the_pages_classes_train_compare_and_open(
    labelled, tiny_bert, families, word_graph, write, tmp_path, monkeypatch
):
    encoder, compare = hub.find_encoder(str(tiny_bert)), absa.compare
    monkeypatch.setattr(hub, "find_encoder", lambda name: encoder)
    monkeypatch.setattr(plot, "plot", lambda summary: {})
    monkeypatch.setattr(absa, "compare", lambda *a, **o: compare(*a, **o, seeds=1, epochs=1))
    monkeypatch.setattr(
        kgembed, "train", lambda *a, train=kgembed.train, **o: train(*a, **o, dim=8, epochs=2)
    )
    monkeypatch.chdir(tmp_path)
    write("triples.tsv", families.read_text() + word_graph.read_text())
    for name in ("train.xml", "test.xml"):
        write(name, labelled[1].read_text())
    exec("".join(re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text("utf-8"))), page := {})

    rows = {row["variant"]: row for name in ("fusions", "heads") for row in page[name]["rows"]}
    assert rows["fusion=custom:MaxFusion"]["parameters"] == rows["fusion=concat"]["parameters"] + 6
    assert rows["model=custom:MeanKnowledge, shuffled"]["seeds"] == [14]
    assert len(page["graphs"]["differences"]) == 1 and all(page["mrrs"])

    records = [{"text": "the fan is awful", "aspects": ["fan"]}]
    expected = absa.load(page["path"], device="cpu").predict(records)
    monkeypatch.setattr(plugins, "_registered", {})  # as in another process
    assert absa.load(page["path"], device="cpu").predict(records) == expected
    assert kgembed.load(page["mine"])["fan"].shape == (8,)
    with pytest.raises(InputError, match="needs your class MeanKnowledge"):
        absa.load(page["path"], full_precision=True)
    absa.register(page["MeanKnowledge"])
    assert isinstance(absa.load(page["path"], full_precision=True).network.polarity, page["MeanKnowledge"])


def test_a_class_that_is_defined_again_is_trained_again(labelled, tiny_bert, without_export):
    def define():
        class Fusion(torch.nn.Linear):
            def __init__(self, widths):
                super().__init__(widths[0], 3)

            def forward(self, views):
                return super().forward(views[0])

        return Fusion

    first, second = define(), define()
    paths = [
        absa.fit(labelled[1], encoder=tiny_bert, views="c", epochs=1, fusion=cls)
        for cls in (first, first, second)
    ]
    assert paths[0] == paths[1] != paths[2]
    with pytest.raises(InputError, match="have one name"):
        absa.compare(labelled, vary={"fusion": [first, second]})


def test_no_file_outside_a_models_folder_asks_for_its_name():
    names = "|".join(settings.MODELS + settings.VARIANTS)
    asking = {
        file.parent.name
        for file in Path(absa.__file__).parent.rglob("*.py")
        if re.search(rf'(==|!=|\bin) \(?"({names})"', file.read_text("utf-8"))
    }
    assert asking == {"kgan"}
