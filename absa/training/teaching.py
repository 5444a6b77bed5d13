"""Distillation: a stored model, the teacher, answers each sentence that a new one trains on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from absa.config.settings import Settings
from absa.features.batches import Collator
from absa.features.excerpts import Excerpt
from absa.features.featuriser import Featuriser
from absa.features.passages import Passage, Target
from absa.models import model_files, registry
from absa.models.opinions import OpinionLogits
from absa.models.runtime import Runtime, aspect_spans
from absa.text import language
from absa.training.soft_labels import SoftLabels
from absa.training.validation import Examples
from kgembed.common import InputError, store
from kgembed.common.progress import progress

log = logging.getLogger(__name__)

_AT_A_TIME = 1 << 13  # passages that are featurised together


def require_alike(teacher: store.Artifact, student: Settings) -> None:
    own = registry.stored_settings(teacher.config)
    if not (own.features.tagger and student.features.tagger):
        raise InputError("--teacher needs two models that find aspects. Leave it out, or choose others.")
    if (own.features.opinions, own.network.topics) != (student.features.opinions, student.network.topics):
        raise InputError(
            f"{teacher.path} does not find the opinions and topics that this data has. "
            "Fit the teacher on the same data, or leave --teacher out."
        )


@dataclass(frozen=True)
class Teacher:
    featuriser: Featuriser
    network: Runtime
    languages: Sequence[str]  # that it can read; none for any

    @classmethod
    def open(cls, artifact: store.Artifact, device: str) -> "Teacher":
        settings = registry.stored_settings(artifact.config)
        featuriser = model_files.open_featuriser(artifact, settings.features)
        export = model_files.open_export(artifact) if device == "cpu" else None
        network = export or model_files.open_network(artifact, settings, featuriser).to(device)
        return cls(featuriser, network, model_files.languages(artifact))

    def teach(self, examples: Examples, unlabelled: Sequence[Passage]) -> Examples:
        """With soft labels, and with the unlabelled passages, whose aspects are those that it finds."""
        labelled = [replace(passage) for passage in examples.features.passages]
        unread = [replace(passage, targets=[]) for passage in unlabelled]
        log.info(
            "The teacher reads %s labelled sentences and %s others.",
            *(f"{len(own):,}" for own in (labelled, unread)),
        )
        with progress("Teaching", len(labelled) + len(unread), "sentences") as advance:
            for passages, finds in ((labelled, False), (unread, True)):
                for at in range(0, len(passages), _AT_A_TIME):
                    self._label(part := passages[at : at + _AT_A_TIME], finds)
                    advance(len(part))
        passages = labelled + [passage for passage in unread if passage.soft_labels]
        return replace(examples, features=replace(examples.features, passages=passages))

    def _can_read(self, text: str) -> bool:
        return not self.languages or language.detect(text, self.languages[0]) in self.languages

    def _label(self, passages: Sequence[Passage], finds: bool) -> None:
        spelt = ((passage, Excerpt.of(passage)) for passage in passages)
        readable = [(passage, excerpt) for passage, excerpt in spelt if self._can_read(excerpt.text)]
        features = self.featuriser.of_excerpts([excerpt for _, excerpt in readable])
        students = {id(twin): passage for twin, (passage, _) in zip(features.passages, readable, strict=True)}

        def work(collate: Collator, twins: list[Passage]) -> None:
            sentences = collate.sentences(twins)
            tagged = self.network.run_encoder(sentences)
            for twin, spans in aspect_spans(twins, tagged.tags) if finds else ():
                likely = (span for span in spans if span.probability >= self.network.calibration.threshold)
                twin.targets = students[id(twin)].targets = [Target(*span[1:]) for span in likely]
            has_targets = any(twin.targets for twin in twins)
            logits = iter(
                self.network.run_head(collate(twins, sentences), tagged.states)[0] if has_targets else ()
            )
            for at, twin in enumerate(twins):
                opinions = tagged.opinions and tagged.opinions.row(at, len(twin.words))
                students[id(twin)].soft_labels = SoftLabels(
                    {(one.first_word, one.last_word): next(logits) for one in twin.targets},
                    tagged.tags[at, : len(twin.words)].astype(np.float16),
                    opinions and OpinionLogits(*(part.astype(np.float16) for part in opinions)),
                )

        for _ in self.network.in_batches(features, work):
            pass
