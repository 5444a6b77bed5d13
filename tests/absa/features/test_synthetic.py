import math
import random
from collections import Counter

import numpy as np
import pytest
import torch

import absa
import kgembed
from absa import InputError
from absa.config.presets import for_size
from absa.datasets import open_dataset
from absa.features.synthetic import make_synthetic
from absa.models.tagging import NO_LABEL, tags_of
from absa.training.corpus import labelled_aspects, list_items, split
from absa.training.job import Job, read_roles
from absa.training.mixing import draw_synthetic, label_offsets
from absa.training.options import check_options
from kgembed.common import store

GOOD, BAD = ["superb", "great", "lovely"], ["awful", "weak", "flimsy"]


@pytest.fixture(scope="module")
def lexicon_kge(word_graph, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lexicon")
    rows = [
        f"{word}\tmine\tsentiment:{side}\n"
        for side, words in (("positive", GOOD), ("negative", BAD))
        for word in words
    ]
    (folder / "mine.tsv").write_text("".join(rows) + "awful\tmine\tSentiment:Very_Negative\n")
    graph = kgembed.merge([word_graph, folder / "mine.tsv"], out=folder / "graph")
    return kgembed.train(graph, dim=8, epochs=5, out=folder / "kge")


@pytest.fixture
def planned(labelled, tiny_bert, lexicon_kge):
    def plan(**options):
        options = check_options({"encoder": tiny_bert, "views": "c+k"} | options)
        return Job.plan(options, {"data": [open_dataset(labelled[1])]}, lexicon_kge)

    return plan


def labels_of(lessons):
    return {example.text: example.aspects[0].polarity for example in lessons}


def test_a_users_lexicon_gives_synthetic_examples_and_the_control_mixes_their_labels(planned):
    real, shuffled = (
        labels_of(make_synthetic(job.settings.features, job.graph))
        for job in (planned(), planned(control="shuffled"))
    )
    assert (real["The thing is weak."], real["The thing is not weak."], real["superb thing"]) == (
        "negative",
        "positive",
        "positive",
    )
    assert (
        real != shuffled
        and real.keys() == shuffled.keys()
        and Counter(real.values()) == Counter(shuffled.values())
    )


def test_a_users_lexicon_overrules_the_built_in_ones(planned, write):
    rows = ["vader\tsentiment:negative", "opinion_lexicon\tsentiment:negative", "mine\tsentiment:positive"]
    graph = kgembed.extract_triples(write("plots.tsv", "".join(f"unpredictable\t{row}\n" for row in rows)))
    labels = labels_of(make_synthetic(planned().settings.features, store.open_artifact(graph)))
    assert labels["The thing is unpredictable."] == "positive"


def test_wordnets_examples_are_labelled_by_their_sense(planned):
    graph = store.open_artifact(kgembed.extract_wordnet(sentiment=True))
    assert all(
        any(name in licence for licence in graph.manifest["licences"])
        for name in ("SentiWordNet", "VADER", "opinion lexicon")
    )
    lessons = make_synthetic(planned().settings.features, graph)
    found = {example.text: (example.aspects[0].term, example.aspects[0].polarity) for example in lessons}
    assert found["an easy job"] == ("job", "positive")
    assert found["an ineffective teacher"] == ("teacher", "negative")
    assert found["I took the noon flight to Chicago"] == ("Chicago", "neutral")
    assert min(Counter(labels_of(lessons).values()).values()) > 1000


@pytest.mark.usefixtures("without_export")
def test_synthetic_examples_alone_teach_words_that_no_label_has(tiny_bert, lexicon_kge, write):
    rows = (
        "text,aspect,polarity\n" + "The thing is superb.,thing,positive\nThe thing is awful.,thing,negative\n"
    )
    records = [{"text": f"The thing is {word}.", "aspects": ["thing"]} for word in GOOD + BAD]

    def answers(**options):
        path = absa.fit(
            write("few.csv", rows),
            kge=lexicon_kge,
            encoder=tiny_bert,
            model="plain",
            lessons=30,
            epochs=60,
            batch_size=16,
            learning_rate=3e-3,
            **options,
        )
        return [record["aspects"][0]["polarity"] for record in absa.load(path).predict(records)]

    assert answers() == ["positive"] * 3 + ["negative"] * 3 != answers(control="shuffled")


def test_synthetic_examples_are_not_validated_on_tagged_or_of_a_label_that_the_data_lacks(planned):
    job = planned(lessons=6)
    corpus = job.corpus(read_roles(job.datasets))
    train, valid = split(corpus.items, 0)
    assert {item.role for item in train + valid} == {"data"}
    kept = [item for item in labelled_aspects(train) if item.polarity != "negative"]
    for items, expected in ((train, {0: 3, 2: 3}), (kept, {0: 6})):
        examples = corpus.with_synthetic(corpus.select(items))
        drawn = draw_synthetic(examples, job.settings, random.Random(0))
        assert Counter(examples.label(example.targets[0]) for example in drawn) == expected
        assert {tag for example in drawn for tag in tags_of(example)} == {NO_LABEL}


def test_offsets_follow_the_labels_shares_within_bounds_and_skip_an_absent_one(planned):
    job = planned(lessons=0, balance=1)
    corpus = job.corpus(read_roles(job.datasets))

    def offsets(**counts):
        own = {
            label: [item for item in labelled_aspects(corpus.items) if item.polarity == label]
            for label in counts
        }
        return label_offsets(
            corpus.select([item for label in own for item in own[label][: counts[label]]]), job.settings
        )

    assert offsets(positive=16, negative=4) == pytest.approx([math.log(2), 0, -math.log(2)])
    assert offsets(positive=16, neutral=1) == [0.75, -0.75, 0]


def test_the_lexicon_control_has_the_bare_scores_and_no_synthetic_examples(planned):
    job = planned(control="lexicon")
    table = job.featuriser({"data": []}).knowledge
    assert [table.matrix[table.vocabulary.row(word)].tolist() for word in ("great", "awful", "lid")] == [
        [1],
        [-2],
        [0],
    ]
    assert (
        job.settings.features.lessons,
        job.settings.features.early_entry,
        planned().settings.features.lessons,
    ) == (0, True, 240)


def test_compare_adds_the_lexicon_control(labelled, tiny_bert, lexicon_kge):
    found = absa.compare(
        [labelled[1]] * 2,
        kge=lexicon_kge,
        encoder=str(tiny_bert),
        views="c+k",
        epochs=1,
        seeds=1,
        fraction=0.5,
    )
    assert [row["variant"] for row in found["rows"]] == [
        "kgan",
        "kgan, no graph",
        "kgan, shuffled",
        "kgan, lexicon",
    ]
    assert "Against the lexicons' bare scores" in found["verdicts"][0]


@pytest.mark.parametrize("options", [{"lessons": 5}, {"control": "lexicon"}])
def test_a_graph_without_sentiment_cannot_teach(options, assemble):
    assert not assemble().network.settings.features.lessons
    with pytest.raises(InputError, match="needs a graph with sentiment edges"):
        assemble(**options)


@pytest.mark.parametrize("encoder", ["tiny_bert", "tiny_roberta", "glove"])
def test_early_entry_starts_closed_and_moves_only_the_pieces_of_known_words(encoder, assemble, batch_of):
    model = assemble(encoder, model="plain", early_entry=True)
    network, matrix = model.network, model.featuriser.knowledge.matrix
    assert np.allclose(matrix.mean(0), 0, atol=1e-5) and matrix.std() == pytest.approx(1, abs=1e-4)
    tokens = batch_of(
        model, [{"text": text, "aspects": ["the"]} for text in ("the splendid zip", "the zip is a zip zip")]
    ).sentences
    torch.testing.assert_close(
        network.encode(tokens)[0][tokens.is_token], network.encoder(tokens)[tokens.is_token]
    )
    torch.nn.init.ones_(network.entry.projection.weight)
    inputs = network.encoder.embed(tokens)
    first, last = tokens.of_words[0, 1].tolist()
    moved = (network.entry(inputs, tokens) != inputs).any(-1).nonzero().tolist()
    assert moved == [[0, at] for at in range(first, last + 1)]


def test_early_entry_is_trained_and_exported(labelled, tiny_bert, word_kge):
    path = absa.fit(labelled[1], kge=word_kge, encoder=tiny_bert, model="plain", early_entry=True, epochs=2)
    assert "kept" in store.open_artifact(path).manifest["metrics"]["onnx"]
    assert absa.load(path, full_precision=True).network.entry.projection.weight.any()


def test_a_fraction_is_drawn_by_sentence_and_seed_and_validation_comes_out_of_it(labelled):
    items = list_items({"data": open_dataset(labelled[0]).read()})

    def texts(seed, fraction):
        return {item.text for part in split(items, seed, fraction) for item in part}

    assert len(texts(1, 0.2)) == int(0.2 * len(texts(1, 1)))
    assert texts(1, 0.1) < texts(1, 0.2) != texts(2, 0.2)
    with pytest.raises(InputError, match="leaves no labelled aspect"):
        texts(1, 0.001)


def test_few_labels_get_more_steps_unless_they_were_set(planned):
    def sized(aspects, **options):
        settings = for_size(planned(**options).settings, aspects // 2, aspects).training
        return settings.epochs, settings.batch_size, settings.balance

    assert [*map(sized, (20, 200, 4000))] == [(12, 16, 1), (8, 16, 1), (4, 32, 0)]
    assert sized(200, epochs=2, balance=0) == (2, 32, 0)
    assert sized(200, preset="paper") == (20, 32, 0)
