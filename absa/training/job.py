"""One training run, known by its settings and hashes before any work is done."""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from absa.config.presets import Values
from absa.config.settings import DEFAULT_ENCODER, GLOVE, Settings, TrainingConfig
from absa.config.storage import STAGES
from absa.datasets import Dataset, read_examples, written_sentences
from absa.features.featuriser import Featuriser
from absa.features.synthetic import make_synthetic
from absa.features.tokens import Subwords
from absa.features.word_vectors import OwnVectors, WordVectors
from absa.models import hub, model_files
from absa.records import Review
from absa.text import pipelines
from absa.training.corpus import CONTEXT, REHEARSAL, SYNTHETIC, Corpus, list_items
from absa.training.options import make_settings
from kgembed.common import InputError, devices, plugins, store

_MOST_CONTEXT, _REHEARSED = 300, 2400  # reviews

Reviews = Mapping[str, Sequence[Review]]  # by role: data, valid, test


def _rehearsed() -> list[Review]:
    """Sentences on many subjects. Only their aspects' places are used."""
    lines = [line for file in written_sentences.files() for line in file.text().splitlines()]
    drawn = (written_sentences.parse(line, "") for line in random.Random(0).sample(lines, _REHEARSED))
    return [replace(review, opinions=None) for review in drawn if review.is_exhaustive]


def read_roles(datasets: Mapping[str, Sequence[Dataset]]) -> Reviews:
    return {role: read_examples(own) for role, own in datasets.items()}


@dataclass(frozen=True)
class Job:
    settings: Settings
    datasets: Mapping[str, Sequence[Dataset]]  # by role
    pretrained: hub.Pretrained | None
    graph: store.Artifact | None
    parent: store.Artifact | None = None  # the model that it starts from

    @classmethod
    def plan(
        cls, given: Values, datasets: Mapping[str, Sequence[Dataset]], kge: store.PathLike | None
    ) -> "Job":
        """`given` is what `check_options` returns."""
        device = devices.choose_device(given.get("device", TrainingConfig.device))
        encoder = given.get("encoder", DEFAULT_ENCODER)
        pretrained = None if encoder.lower() == GLOVE else hub.find_encoder(encoder)
        graph = None if kge is None else store.open_artifact(kge, "kge", "graph")  # a pipe may bring it late
        name, config = (pretrained.name, pretrained.config) if pretrained else (GLOVE, None)
        summary = graph.manifest["summary"] if graph else None
        found = {"encoder": name, "has_own_words": bool(pretrained and not config), "device": device}
        settings = make_settings(given | found, config, summary)
        if graph and settings.features.has_vectors and graph.manifest["kind"] != "kge":
            raise InputError(
                f"{graph.path} is a graph artifact, not a kge. Give a path that `kgembed train` printed."
            )
        for pipeline in pipelines.needed_by(settings.features):
            pipelines.version(pipeline)  # if it is missing, say how to install it
        return cls(settings, datasets, pretrained, graph if settings.features.uses_graph else None)

    @property
    def inputs(self) -> list[store.Input]:
        inputs = [item for own in self.datasets.values() for dataset in own for item in dataset.inputs]
        inputs += [self.graph.as_input("kge")] if self.graph else []
        inputs += [self.parent.as_input("from")] if self.parent else []
        parts = self.settings.network.model, self.settings.network.fusion
        inputs += [store.Input("code", *code) for code in plugins.code_hashes(*parts)]
        encoder = self.pretrained
        return inputs + ([store.Input("encoder", encoder.name, encoder.sha256)] if encoder else [])

    @property
    def licences(self) -> list[str]:
        licences = [
            licence for own in self.datasets.values() for dataset in own for licence in dataset.licences
        ]
        licences += source.manifest["licences"] if (source := self.graph or self.parent) else []
        if encoder := self.pretrained:
            origin = "model card" if encoder.config else "source"
            licences.append(f"Encoder {encoder.name}: under the licence of its {origin}")
        return licences

    @property
    def features_key(self) -> str:
        """Jobs that differ only in how they train share their features."""
        config, inputs = self.settings.features, [(item.role, item.sha256) for item in self.inputs]
        versions = [*map(pipelines.version, pipelines.needed_by(config)), STAGES["features"]]
        return store.hash_json([asdict(config), inputs, versions])[:16]

    def featuriser(self, reviews: Reviews) -> Featuriser:
        if self.parent:
            return model_files.open_featuriser(self.parent, self.settings.features)

        # Only now: stored work and faulty data should not wait for torch.
        from absa.features.knowledge import build_knowledge
        from absa.models.encoders import load_tokenizer

        vocabulary: Subwords | WordVectors
        if not self.pretrained:
            vocabulary = WordVectors.built_in()
        elif self.settings.features.has_own_words:
            vocabulary = OwnVectors.read(self.pretrained.path)
        else:
            vocabulary = Subwords(*load_tokenizer(self.pretrained.path))
        graph = self.graph if self.settings.features.knowledge else None
        knowledge = build_knowledge(self.settings.features, graph, reviews["data"]) if graph else None
        return Featuriser(self.settings.features, vocabulary, knowledge)

    def corpus(self, reviews: Reviews, featuriser: Featuriser | None = None) -> Corpus:
        started = time.monotonic()
        featuriser = featuriser or self.featuriser(reviews)
        if self.graph and self.settings.features.lessons:
            reviews = {**reviews, SYNTHETIC: make_synthetic(self.settings.features, self.graph)}
        if self.parent:
            texts = list(dict.fromkeys(review.text for review in reviews["data"]))[:_MOST_CONTEXT]
            reviews = {
                **reviews,
                REHEARSAL: _rehearsed(),
                CONTEXT: [Review(text, ()) for text in texts],
            }
        features = featuriser.for_training([review for own in reviews.values() for review in own])
        return Corpus(
            list_items(reviews, self.settings.features.tagger), features, time.monotonic() - started
        )
