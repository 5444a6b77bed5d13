"""Encoders: tokens in, a state for each token out."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from absa.features.batches import TokenBatch
from absa.features.grouping import even_parts
from absa.models.layers import Dropout, attention_kernels, take
from kgembed.common import InputError


class Encoded(NamedTuple):
    """The states of a batch's tokens."""

    sentences: Tensor  # [S, T, D]
    extras: dict[str, Tensor]  # those of each `TokenBatch` in the batch's extras
    pooled: Tensor | None  # [S, D], with aspect slots


def word_states(states: Tensor, tokens: TokenBatch) -> Tensor:
    """From the `states` [S, T, D] of some `tokens` to their words' [S, W, D]: each word's first token."""
    return take(states, tokens.of_words[..., 0])


class GloveEncoder(nn.Module):
    """The frozen vectors arrive with the batch, so there is nothing to compute or to store."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = self.input_width = width

    def embed(self, tokens: TokenBatch) -> Tensor:
        return tokens.inputs

    def forward(self, tokens: TokenBatch, embedded: Tensor | None = None) -> Tensor:
        return tokens.inputs if embedded is None else embedded


class TransformerEncoder(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer
        self.width: int = transformer.config.hidden_size
        for name, part in list(transformer.named_modules()):
            if type(part) is nn.Dropout:
                transformer.set_submodule(name, Dropout(part.p).train(part.training))

    def embed(self, tokens: TokenBatch) -> Tensor:
        return self.transformer.get_input_embeddings()(tokens.inputs)

    def forward(self, tokens: TokenBatch, embedded: Tensor | None = None) -> Tensor:
        """`embedded` stands for what `embed` gives."""
        inputs = {"input_ids": tokens.inputs} if embedded is None else {"inputs_embeds": embedded}
        inputs |= {} if tokens.segments is None else {"token_type_ids": tokens.segments}
        with attention_kernels(tokens.inputs):
            return self.transformer(attention_mask=tokens.is_token, **inputs)[0]

    @property
    def input_width(self) -> int:
        return self.transformer.get_input_embeddings().weight.size(1)

    def take_pooler(self) -> nn.Linear | None:
        """Remove the layer above the first token, which most heads never read, and return it."""
        pooler = getattr(self.transformer, "pooler", None)
        if pooler is None:
            return None
        self.transformer.pooler = None
        return next((part for part in pooler.modules() if isinstance(part, nn.Linear)), None)

    def freeze(self, embeddings: bool, layers: int) -> None:
        """Freeze the table of word pieces, and all that lies below the first trained layer."""
        self.transformer.get_input_embeddings().requires_grad_(not embeddings)
        depth = self.transformer.config.num_hidden_layers
        stacks = [part for part in self.modules() if isinstance(part, nn.ModuleList) and len(part) == depth]
        if layers and stacks:  # ALBERT has one shared layer, and no stack
            first_trained = next(stacks[0][layers].parameters())
            for parameter in takewhile(lambda parameter: parameter is not first_trained, self.parameters()):
                parameter.requires_grad_(False)

    def describe(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.transformer.config.to_dict().items()
            if not name.startswith("_")
        }

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "TransformerEncoder":
        """The architecture alone, for stored weights to fill."""
        from transformers import AutoConfig, AutoModel
        from transformers.initialization import no_init_weights

        # An attention implementation may name code on the Hub, and an artifact is only data.
        plain = {name: value for name, value in description.items() if not name.endswith("_implementation")}
        with no_init_weights():
            return cls(AutoModel.from_config(AutoConfig.for_model(**plain), trust_remote_code=False))


Encoder = GloveEncoder | TransformerEncoder


def encode_evenly(encoder: Encoder, tokens: TokenBatch) -> Tensor:
    """As `encoder(tokens)`. A CPU runs short and long rows apart, for it pays for padding in full."""
    if isinstance(encoder, GloveEncoder) or not tokens.inputs.is_cpu:
        return encoder(tokens)
    lengths = tokens.is_token.sum(1).tolist()
    states = torch.zeros(*tokens.inputs.shape, encoder.width)
    for rows in even_parts(lengths):
        kept = rows, slice(lengths[rows[-1]])
        part = tokens._replace(inputs=tokens.inputs[kept], is_token=tokens.is_token[kept])
        states[kept] = encoder(part).float()
    return states


@contextmanager
def _loading(folder: Path) -> Iterator[dict[str, Any]]:
    """Gives the options that keep a loader offline, and keep it from running the folder's code."""
    from safetensors import SafetensorError
    from transformers import logging

    # Its report of unused heads and missing poolers would only alarm.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield {"local_files_only": True, "trust_remote_code": False}
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"The encoder in {folder} cannot be loaded: {cause} Choose another --encoder."
        ) from error
    finally:
        logging.set_verbosity(verbosity)


def load_tokenizer(folder: Path) -> tuple[Tokenizer, dict[str, Any]]:
    """With the encoder's configuration, which says how long a text may be."""
    from transformers import AutoConfig, AutoTokenizer

    with _loading(folder) as offline:
        tokenizer = AutoTokenizer.from_pretrained(folder, **offline).backend_tokenizer
        return tokenizer, AutoConfig.from_pretrained(folder, **offline).to_dict()


def load_encoder(folder: Path, layers: int | None = None) -> TransformerEncoder:
    from transformers import AutoModel

    depth: dict[str, Any] = {"num_hidden_layers": layers} if layers else {}
    with _loading(folder) as offline:
        # With kernels, a move to a GPU would fetch native code from the Hub, and bind it to the layers.
        transformer, report = AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            use_kernels=False,
            **depth,
            **offline,
        )
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise InputError(
            f"The encoder in {folder} lacks weights, such as {missing[0]}. Choose another --encoder."
        )
    return TransformerEncoder(transformer)
