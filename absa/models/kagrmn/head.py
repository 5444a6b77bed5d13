"""KaGRMN-DSG (Xing and Tsang, arXiv 2108.02352). Each aspect has a passage of its own, so S is A."""

import torch
from torch import nn

from absa.config.settings import Settings
from absa.features.batches import Batch
from absa.models.encoders import Encoded, word_states
from absa.models.kagrmn.ablations import COMPONENTS
from absa.models.kagrmn.memory import Gate, MemoryCell, Reader, write_slot
from absa.models.kagrmn.syntax_networks import PositionAwareConvolution, RelationalAttention
from absa.models.layers import ModelOutput, take
from absa.records import LABELS


class Kagrmn(nn.Module):
    def __init__(self, settings: Settings, width: int, knowledge_width: int) -> None:
        super().__init__()
        config = settings.network
        components = COMPONENTS[config.ablation]
        self.steps = config.steps
        self.cell = MemoryCell(config, components, width)
        self.convolution = PositionAwareConvolution(width) if components.convolution else None
        self.relations = RelationalAttention(width, config.relation_heads) if components.relations else None
        halves = components.convolution + components.relations
        self.join = nn.Linear(halves * width, width) if halves else None
        self.gate = (
            Gate(width, components.final_gate, config.gates == "sigmoid") if components.final_gate else None
        )
        self.reader = Reader(width) if components.context_attention else None
        self.dropout = nn.Dropout(config.dropout)
        self.linear = nn.Linear(2 * width, len(LABELS))

    def forward(self, batch: Batch, encoded: Encoded) -> ModelOutput:
        assert encoded.pooled is not None
        described = batch.extras["descriptions"]
        slot, is_word, pooled = batch.spans[:, :1], batch.sentences.is_word, encoded.pooled[:, None]
        description = word_states(encoded.extras["descriptions"], described)  # [A, W', D]
        memory = write_slot(word_states(encoded.sentences, batch.sentences), slot, pooled)  # [A, W, D]
        attention = {}
        for _ in range(self.steps):
            memory, attention["description"] = self.cell(
                memory, is_word, slot, description, described.is_word
            )

        halves = [self.convolution(memory, is_word, slot, batch.extras["edges"])] if self.convolution else []
        if self.relations:
            related, attention["syntax"] = self.relations(memory, is_word, slot, batch.extras["relations"])
            halves.append(related)
        aspect = self.join(torch.cat(halves, dim=-1)) if self.join else take(memory, slot)  # [A, 1, D]
        if self.gate:
            aspect = self.gate(aspect, attention["description"] @ description)
        if self.reader:
            attention["context"] = self.reader(aspect, memory, is_word)
            aspect = attention["context"] @ memory
        logits = self.linear(self.dropout(torch.cat([aspect, pooled], dim=-1))).squeeze(1)
        return ModelOutput(logits, {name: weights.squeeze(1) for name, weights in attention.items()})
