"""KaGRMN-DSG (Xing and Tsang, arXiv 2108.02352). Each aspect has a passage of its own, so S is A."""

import torch
from torch import nn

from absa.data.records import LABELS
from absa.features.batches import Batch
from absa.models.encoders import Encoded, word_states
from absa.models.layers import Verdict, take
from absa.models.memory import Gate, MemoryCell, Reader, write_slot
from absa.models.syntax_networks import PositionAwareConvolution, RelationalAttention
from absa.settings import ABLATIONS, Settings


class Kagrmn(nn.Module):
    def __init__(self, settings: Settings, width: int) -> None:
        super().__init__()
        wiring = ABLATIONS[settings.ablation or "m0"]
        self.steps = settings.steps
        self.cell = MemoryCell(settings, wiring, width)
        self.convolution = PositionAwareConvolution(width) if wiring.convolution else None
        self.relations = RelationalAttention(width, settings.relation_heads) if wiring.relations else None
        halves = wiring.convolution + wiring.relations
        self.join = nn.Linear(halves * width, width) if halves else None
        self.gate = Gate(width, wiring.final_gate, settings.gates == "sigmoid") if wiring.final_gate else None
        self.reader = Reader(width) if wiring.context_attention else None
        self.dropout = nn.Dropout(settings.dropout)
        self.linear = nn.Linear(2 * width, len(LABELS))

    def forward(self, batch: Batch, encoded: Encoded) -> Verdict:
        assert batch.aspects and encoded.aspects is not None and encoded.pooled is not None
        slot, is_word, pooled = batch.spans[:, :1], batch.sentences.is_word, encoded.pooled[:, None]
        description = word_states(encoded.aspects, batch.aspects)  # [A, W', D]
        memory = write_slot(word_states(encoded.sentences, batch.sentences), slot, pooled)  # [A, W, D]
        attention = {}
        for _ in range(self.steps):
            memory, attention["description"] = self.cell(
                memory, is_word, slot, description, batch.aspects.is_word
            )

        halves = [self.convolution(memory, is_word, slot, batch.edges)] if self.convolution else []
        if self.relations:
            related, attention["syntax"] = self.relations(memory, is_word, slot, batch.relations)
            halves.append(related)
        aspect = self.join(torch.cat(halves, dim=-1)) if self.join else take(memory, slot)  # [A, 1, D]
        if self.gate:
            aspect = self.gate(aspect, attention["description"] @ description)
        if self.reader:
            attention["context"] = self.reader(aspect, memory, is_word)
            aspect = attention["context"] @ memory
        logits = self.linear(self.dropout(torch.cat([aspect, pooled], dim=-1))).squeeze(1)
        return Verdict(logits, {name: weights.squeeze(1) for name, weights in attention.items()})
