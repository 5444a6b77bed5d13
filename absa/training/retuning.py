"""Learning corrected and new topics. The topic layer is linear, so it is solved for, with all else fixed.

A few steps of ordinary training would not lift a new topic above the known ones.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from absa.features.batches import Collator
from absa.features.grouping import by_length
from absa.features.passages import Mark, Passage
from absa.models.network import Network
from absa.models.tagging import NO_LABEL
from absa.training.opinion_loss import opinion_labels
from absa.training.validation import Examples

_MOST = 3000  # sentences; from more, ordinary training learns them
_HELD = 300  # sentences whose opinions keep their topics
_HOLD = 30  # labels that those weigh as much as, all together
_PULL = 0.02  # towards the layer as it was


def retune_topics(network: Network, examples: Examples, others: Sequence[Passage]) -> None:
    marked = [one for one in examples.features.passages if any(mark.topic for mark in one.marks)]
    if not 0 < len(marked) <= _MOST or not network.opinions:
        return
    held = [
        replace(
            found.passage, marks=[Mark((0, 0), one.phrase, one.aspect, None, None) for one in found.opinions]
        )
        for found in network.find(replace(examples.features, passages=list(others[:_HELD])))
    ]
    inputs, topics = _pooled(network, examples, marked + held)
    layer, is_labelled = network.opinions.topics, topics != NO_LABEL
    start = torch.cat([layer.weight, layer.bias[:, None]], dim=1).detach().cpu()
    wanted = (inputs[~is_labelled] @ start.T).softmax(-1)
    weights = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> float:
        optimiser.zero_grad()
        logits = inputs @ weights.T
        drift = cross_entropy(logits[~is_labelled], wanted, reduction="sum") / max(1, len(wanted))
        total = cross_entropy(logits, topics, reduction="sum") + _HOLD * drift
        (total := total + _PULL * (weights - start).square().sum()).backward()
        return total.item()

    optimiser.step(loss)
    layer.weight.detach().copy_(weights.detach()[:, :-1])
    layer.bias.detach().copy_(weights.detach()[:, -1])


@torch.no_grad()
def _pooled(network: Network, examples: Examples, passages: list[Passage]) -> tuple[Tensor, Tensor]:
    """For each mark, what the layer reads, with a last column for its bias; and its topic."""
    assert network.opinions
    device, read = network.opinions.topics.weight.device, list[Tensor]()
    collate, inputs, topics = Collator(examples.features, str(device)), [], []
    network.eval()
    with network.opinions.topics.register_forward_pre_hook(lambda _, given: read.append(given[0])):
        for part in by_length(passages, 32):
            network.encode(collate.sentences(part))
            labels, words = (
                opinion_labels(part, examples.topics, device),
                torch.nn.functional.pad(read.pop(), (0, 1), value=1),
            )
            inputs.append(
                torch.einsum("pw,pwd->pd", labels.phrases + labels.aspects, words[labels.rows]).cpu()
            )
            topics.append(labels.topics.cpu())
    return torch.cat(inputs), torch.cat(topics)
