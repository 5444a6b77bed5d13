"""An encoder, run once a passage, under the heads that find and classify its aspects."""

from collections.abc import Iterator
from copy import deepcopy

import torch
from torch import Tensor, nn

from absa.engine import Engine, Result, Work
from absa.features.batches import Batch, Collator, TokenBatch
from absa.features.grouping import by_length
from absa.features.passages import Features, Matrix
from absa.models.encoders import Encoded, Encoder, TransformerEncoder, encode_evenly
from absa.models.entry import Entry
from absa.models.kagrmn import Kagrmn
from absa.models.kgan import Kgan
from absa.models.layers import Verdict
from absa.models.plain import Plain
from absa.models.tagger import Tagger
from absa.settings import Settings

_ASPECTS_AT_A_TIME = 64


class Network(nn.Module, Engine):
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
        self.tagger = Tagger(settings, encoder.width) if settings.tagger else None
        self.entry = Entry(knowledge_width, encoder.input_width) if settings.early_entry else None

    def _states(self, sentences: TokenBatch) -> Tensor:
        return self.encoder(
            sentences, self.entry(self.encoder.embed(sentences), sentences) if self.entry else None
        )

    def encode(self, sentences: TokenBatch) -> tuple[Tensor, Tensor | None]:
        """The tokens' states [S, T, D], and the tags' logits [S, W, 3]."""
        states = self._states(sentences)
        return states, self.tagger(states, sentences) if self.tagger else None

    def forward(self, batch: Batch, states: Tensor | None = None) -> Verdict:
        """`states` are those of `encode`, where they are at hand."""
        states = self._states(batch.sentences) if states is None else states
        encoded = Encoded(
            states,
            encode_evenly(self.description_encoder or self.encoder, batch.aspects) if batch.aspects else None,
            self.encoder(batch.subgraphs) if batch.subgraphs else None,
            self.pooler(states[:, 0]).tanh() if self.pooler else None,
        )
        return self.polarity(batch, encoded)

    def in_batches(self, features: Features, work: Work[Result]) -> Iterator[Result]:
        self.eval()
        collate = Collator(features, str(next(self.parameters()).device))
        for passages in by_length(features.passages, _ASPECTS_AT_A_TIME):
            yield work(collate, passages)

    @torch.inference_mode()
    def read(self, sentences: TokenBatch) -> tuple[Tensor, Matrix | None]:
        states, tags = self.encode(sentences)
        return states, None if tags is None else tags.numpy(force=True)

    @torch.inference_mode()
    def judge(self, batch: Batch, states: Tensor) -> tuple[Matrix, dict[str, Matrix]]:
        logits, attention, _ = self(batch, states)
        return logits.numpy(force=True), {name: row.numpy(force=True) for name, row in attention.items()}
