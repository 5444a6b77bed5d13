"""An encoder, run once a passage, under the head that classifies its aspects."""

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from absa.features.batches import Batch, Collator
from absa.features.grouping import by_length
from absa.features.passages import Features, Passage, Target
from absa.models.encoders import Encoded, Encoder, TransformerEncoder, encode_evenly
from absa.models.kagrmn import Kagrmn
from absa.models.kgan import Kgan
from absa.models.layers import Verdict
from absa.models.plain import Plain
from absa.settings import Settings

_ASPECTS_AT_A_TIME = 64


class Answer(NamedTuple):
    passage: Passage
    target: Target
    label: int
    confidence: float
    attention: dict[str, Tensor]  # for each view, padded; empty unless it was asked for


class Network(nn.Module):
    def __init__(self, settings: Settings, encoder: Encoder, knowledge_width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.description_encoder: Encoder | None = None
        self.pooler: nn.Linear | None = None
        pooler = encoder.take_pooler() if isinstance(encoder, TransformerEncoder) else None
        self.polarity: nn.Module
        if settings.model == "kagrmn":
            self.description_encoder = deepcopy(encoder)
            self.pooler = pooler or nn.Linear(encoder.width, encoder.width)
            self.polarity = Kagrmn(settings, encoder.width)
        elif settings.model == "kgan":
            self.polarity = Kgan(settings, encoder.width, knowledge_width)
        else:
            self.polarity = Plain(settings, encoder.width)

    def forward(self, batch: Batch) -> Verdict:
        sentences = self.encoder(batch.sentences)  # [S, T, D]: any further head reads these same states
        encoded = Encoded(
            sentences,
            encode_evenly(self.description_encoder or self.encoder, batch.aspects) if batch.aspects else None,
            self.encoder(batch.subgraphs) if batch.subgraphs else None,
            self.pooler(sentences[:, 0]).tanh() if self.pooler else None,
        )
        return self.polarity(batch, encoded)

    @torch.inference_mode()
    def classify(self, features: Features, with_attention: bool = False) -> Iterator[Answer]:
        """Each target's likeliest label and that label's probability, short passages first."""
        self.eval()
        collate = Collator(features, str(next(self.parameters()).device))
        for group in by_length(features.passages, _ASPECTS_AT_A_TIME):
            verdict = self(collate(group))
            confidences, labels = (part.tolist() for part in verdict.logits.softmax(dim=-1).max(dim=-1))
            views = verdict.attention if with_attention else {}
            for at, (passage, target) in enumerate((p, target) for p in group for target in p.targets):
                attention = {name: weights[at] for name, weights in views.items()}
                yield Answer(passage, target, labels[at], confidences[at], attention)
