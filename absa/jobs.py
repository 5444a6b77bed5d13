"""One training run, known by its settings and hashes before any work is done."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from absa import hub, model_files, starter
from absa.corpus import CONTEXT, LESSON, REHEARSAL, Corpus, list_items
from absa.data import rehearsal
from absa.data.datasets import Dataset, read_examples
from absa.data.records import Review
from absa.features import pipelines
from absa.features.featuriser import Featuriser
from absa.features.lessons import make_lessons
from absa.options import Options, adapted_settings, make_settings
from absa.settings import GLOVE, Settings
from kgembed import InputError, devices, store

_MOST_CONTEXT = 300  # reviews

Reviews = Mapping[str, Sequence[Review]]  # by role: data, valid, test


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
        cls, options: Options, datasets: Mapping[str, Sequence[Dataset]], kge: store.PathLike | None
    ) -> "Job":
        device = devices.choose_device(options.device)
        pretrained = None if options.encoder.lower() == GLOVE else hub.find_encoder(options.encoder)
        graph = None if kge is None else store.open_artifact(kge, "kge", "graph")  # a pipe may bring it late
        name, config = (pretrained.name, pretrained.config) if pretrained else (GLOVE, None)
        summary = graph.manifest["summary"] if graph else None
        settings = make_settings(options, name, config, summary, device)
        if graph and settings.has_vectors and graph.manifest["kind"] != "kge":
            raise InputError(
                f"{graph.path} is a graph artifact, not a kge. Give a path that `kgembed train` printed."
            )
        for pipeline in pipelines.needed_by(settings):
            pipelines.version(pipeline)  # if it is missing, say how to install it
        return cls(settings, datasets, pretrained, graph if settings.uses_graph else None)

    @classmethod
    def adapting(
        cls, given: Mapping[str, Any], datasets: Mapping[str, Sequence[Dataset]], path: store.PathLike
    ) -> "Job":
        """`given` holds only the options that were given."""
        device = devices.choose_device(Options(**given).device)
        parent = starter.open_model(path)
        settings = adapted_settings(given, Settings.from_config(parent.config), device)
        return cls(settings, datasets, None, None, parent)

    @property
    def inputs(self) -> list[store.Input]:
        inputs = [item for own in self.datasets.values() for dataset in own for item in dataset.inputs]
        inputs += [self.graph.as_input("kge")] if self.graph else []
        inputs += [self.parent.as_input("from")] if self.parent else []
        encoder = self.pretrained
        return inputs + ([store.Input("encoder", encoder.name, encoder.sha256)] if encoder else [])

    @property
    def licences(self) -> list[str]:
        licences = [
            licence for own in self.datasets.values() for dataset in own for licence in dataset.licences
        ]
        licences += source.manifest["licences"] if (source := self.graph or self.parent) else []
        encoder = self.pretrained
        return licences + (
            [f"Encoder {encoder.name}: under the licence of its model card"] if encoder else []
        )

    @property
    def features_key(self) -> str:
        """Jobs that differ only in how they train share their features."""
        settings = self.settings
        is_drawn = settings.control == "shuffled" or settings.noise or settings.knowledge == "aspect vectors"
        choices = [settings.model == "kagrmn", settings.aspect_pass, settings.parses, settings.domain]
        choices += [settings.tagger, settings.by_sentence]
        knowledge = [
            settings.knowledge,
            settings.control,
            bool(settings.lessons),
            settings.early_entry,
            settings.noise,
            settings.seed if is_drawn else None,
        ]
        inputs = [(item.role, item.sha256) for item in self.inputs]
        versions = [
            *map(pipelines.version, pipelines.needed_by(settings)),
            *map(store.hash_source, ("kgembed", "absa")),
        ]
        return store.hash_json([choices, knowledge, inputs, versions])[:16]

    def featuriser(self, reviews: Reviews) -> Featuriser:
        if self.parent:
            return model_files.open_featuriser(self.parent, self.settings)

        # Only now: stored work and faulty data should not wait for torch.
        from absa.features.knowledge import build_knowledge
        from absa.features.tokens import Pieces
        from absa.models.encoders import load_tokenizer

        pieces = Pieces(*load_tokenizer(self.pretrained.folder)) if self.pretrained else None
        graph = self.graph if self.settings.knowledge else None
        knowledge = build_knowledge(self.settings, graph, reviews["data"]) if graph else None
        return Featuriser(self.settings, pieces, knowledge)

    def corpus(self, reviews: Reviews, featuriser: Featuriser | None = None) -> Corpus:
        started = time.monotonic()
        featuriser = featuriser or self.featuriser(reviews)
        if self.graph and self.settings.lessons:
            reviews = {**reviews, LESSON: make_lessons(self.settings, self.graph)}
        if self.parent:
            texts = list(dict.fromkeys(review.text for review in reviews["data"]))[:_MOST_CONTEXT]
            reviews = {
                **reviews,
                REHEARSAL: rehearsal.sentences(),
                CONTEXT: [Review(text, ()) for text in texts],
            }
        features = featuriser.for_training([review for own in reviews.values() for review in own])
        return Corpus(list_items(reviews, self.settings.tagger), features, time.monotonic() - started)
