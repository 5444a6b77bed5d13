"""An encoder, run once a passage, under the head that classifies its aspects."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from absa.features.batches import Batch, by_length, collate
from absa.features.passages import Passage, Target
from absa.models.encoders import Encoder
from absa.models.kgan import Kgan
from absa.models.plain import Plain
from absa.settings import Settings

_ASPECTS_AT_A_TIME = 64


class Network(nn.Module):
    def __init__(self, settings: Settings, encoder: Encoder, knowledge: Tensor | None) -> None:
        super().__init__()
        self.encoder = encoder
        self.polarity = (
            Plain(settings, encoder.width)
            if settings.model == "plain"
            else Kgan(settings, encoder.width, knowledge)
        )

    def forward(self, batch: Batch) -> Tensor:
        """Logits [A, 3]."""
        tokens = self.encoder(batch.sentences)  # [S, T, D]: any further head reads these same states
        return self.polarity(batch, tokens, self.encoder(batch.aspects) if batch.aspects else None)

    @torch.inference_mode()
    def classify(self, passages: Sequence[Passage]) -> list[tuple[Target, int, float]]:
        """Each target with its likeliest label and that label's probability."""
        self.eval()
        device = str(next(self.parameters()).device)
        answers: list[tuple[Target, int, float]] = []
        for group in by_length(passages, _ASPECTS_AT_A_TIME):
            confidences, labels = self(collate(group, device)).softmax(dim=-1).max(dim=-1)
            targets = (target for passage in group for target in passage.targets)
            answers += zip(targets, labels.tolist(), confidences.tolist(), strict=True)
        return answers
