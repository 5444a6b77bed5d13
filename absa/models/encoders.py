"""Encoders: tokens in, a state for each token out."""

from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from absa.features.batches import TokenBatch
from absa.features.tokens import GLOVE_WIDTH
from kgembed import InputError


class GloveEncoder(nn.Module):
    """The frozen vectors arrive with the batch, so there is nothing to compute or to store."""

    width = GLOVE_WIDTH

    def forward(self, tokens: TokenBatch) -> Tensor:
        return tokens.inputs


class TransformerEncoder(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        if getattr(transformer, "pooler", None) is not None:
            transformer.pooler = None  # nothing reads it
        self.transformer = transformer
        self.width: int = transformer.config.hidden_size

    def forward(self, tokens: TokenBatch) -> Tensor:
        return self.transformer(input_ids=tokens.inputs, attention_mask=tokens.is_token).last_hidden_state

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


def load_pretrained(folder: Path) -> tuple[TransformerEncoder, Tokenizer]:
    from safetensors import SafetensorError
    from transformers import AutoModel, AutoTokenizer, logging

    # Its report of unused heads and missing poolers would only alarm.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    offline: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        transformer, report = AutoModel.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **offline
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, **offline).backend_tokenizer
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"The encoder in {folder} cannot be loaded: {cause} Choose another --encoder."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise InputError(
            f"The encoder in {folder} lacks weights, such as {missing[0]}. Choose another --encoder."
        )
    return TransformerEncoder(transformer), tokenizer
