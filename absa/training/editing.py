"""Learning one-sided corrections by the least change to a network.

Ordinary training takes forty overruled complaints as a sign that there are none, and forgets the rest. Here
only a few low layers change, along directions that the user's other text hardly uses. And near misses,
which are the corrected sentences with other words in them, are held to the parent's answers.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from absa.features.batches import Collator
from absa.features.grouping import by_length
from absa.features.passages import Passage
from absa.models.network import Network
from absa.models.tagging import NO_LABEL
from absa.records import LABELS
from absa.training.opinion_loss import drift, opinion_drift, opinion_losses
from absa.training.step import Part, labelled
from absa.training.validation import Examples
from kgembed.common.progress import counted

_LAYERS = 3
_DAMPING = 1e-4  # of the inputs' mean variance
_ROUNDS, _PASSAGES_A_STEP, _ASPECTS_A_PASS = 60, 64, 12
_PACE = 1.5  # times the step that would remove the remaining error, were the network linear
_HOLD = 0.6  # the weight of a near miss's squared change in logits
# The probability at which each label is learnt. A report counts praise and complaints from 0.7.
_ENOUGH = {"positive": 0.75, "neutral": 0.55, "negative": 0.75}
_ENOUGH_TAG, _ENOUGH_SENTENCE = 0.6, 0.75
_BEYOND = 0.3  # the aim lies this much further in log probability, or it would never quite be reached


def edit(network: Network, parent: Network, examples: Examples, context: Sequence[Passage], seed: int) -> int:
    """Change `network`, a copy of `parent`, until it gives the labels. Returns the rounds that it took."""
    passages, rng = examples.features.passages, random.Random(seed)
    collate = Collator(examples.features, str(next(network.parameters()).device))
    layers = _editable_layers(network.eval().requires_grad_(False))
    every_passage = [*passages, *context]
    inverses = _inverse_covariances(network, layers, collate, every_passage)
    weights = [layer.weight.requires_grad_() for layer in layers]

    def parts(own: Sequence[Passage]) -> list[Part]:
        return [
            labelled(part, examples, collate, bool(network.tagger))
            for part in by_length(own, _ASPECTS_A_PASS)
        ]

    for rounds in counted("Correcting", range(_ROUNDS), "rounds"):
        order, steps = rng.sample(passages, len(passages)), math.ceil(len(passages) / _PASSAGES_A_STEP)
        is_learnt = True
        for chosen in (order[at::steps] for at in range(steps)):
            error = 0.0
            for part in parts(chosen):
                shortfalls = _shortfalls(network, part)
                is_learnt &= not (shortfalls > 0).any()
                (loss := (shortfalls + _BEYOND).clamp(min=0).sum()).backward()
                error += loss.item()
            if not is_learnt:
                for part in parts([_near_miss(one, rng.choice(every_passage), rng) for one in chosen]):
                    _change(network, parent, part).backward()
                _step(weights, inverses, error)
            network.zero_grad()
        if is_learnt:
            return rounds
    return _ROUNDS


def _editable_layers(network: Network) -> list[nn.Linear]:
    """A transformer's lowest feed-forward outputs, whose wide inputs tell texts apart. Else the head's."""
    encoder, head = (
        [one for one in part.modules() if isinstance(one, nn.Linear)]
        for part in (network.encoder, network.polarity)
    )
    widest = max((layer.in_features for layer in encoder), default=0)
    return [layer for layer in encoder if layer.in_features == widest][:_LAYERS] or head


@torch.no_grad()
def _inverse_covariances(
    network: Network, layers: list[nn.Linear], collate: Collator, passages: list[Passage]
) -> list[Tensor]:
    """For each layer [inputs, inputs]: large along directions in which these passages hardly vary."""
    sums = {layer: layer.weight.new_zeros(layer.in_features, layer.in_features) for layer in layers}

    def add(layer: nn.Linear, inputs: tuple[Tensor]) -> None:
        rows = inputs[0].flatten(0, -2)
        sums[layer].addmm_(rows.T, rows)

    hooks = [layer.register_forward_pre_hook(add) for layer in layers]
    for part in by_length(passages, 32):
        states = network.encode(collate.sentences(part)).states
        if any(passage.targets for passage in part):
            network(collate(part), states)
    for hook in hooks:
        hook.remove()
    for total in sums.values():
        total.diagonal().add_(_DAMPING * total.diagonal().mean() + 1e-6)
    return [total.double().inverse().float() for total in sums.values()]


def _shortfalls(network: Network, part: Part) -> Tensor:
    """How far each label's and each tag's log probability is below what is enough."""
    batch, labels, tags, marks = part
    states, tag_logits, opinions = network.encode(batch.sentences)
    shortfalls = []
    if len(labels):
        logits = network(batch, states).logits / network.calibration.temperature
        enough = logits.new_tensor([math.log(_ENOUGH[label]) for label in LABELS])[labels.clamp(min=0)]
        shortfalls.append((cross_entropy(logits, labels, reduction="none") + enough)[labels != NO_LABEL])
    if tags is not None and tag_logits is not None:
        losses = cross_entropy(tag_logits.transpose(1, 2), tags, reduction="none")
        shortfalls.append(losses[tags != NO_LABEL] + math.log(_ENOUGH_TAG))
    if opinions and marks:
        every = opinion_losses(opinions, marks)
        del every["topics"]  # they are learnt afterwards, by their own layer
        for name, losses in every.items():
            is_known = getattr(marks, name).flatten() != NO_LABEL
            shortfalls.append(
                losses[is_known] + math.log(_ENOUGH_SENTENCE if name == "sentence" else _ENOUGH_TAG)
            )
    return torch.cat(shortfalls)


def _near_miss(passage: Passage, donor: Passage, rng: random.Random) -> Passage:
    """The passage with about half of its tokens, but not its aspects', taken from another."""
    ids, of_words, given = list(passage.tokens.ids), passage.tokens.of_words, donor.tokens
    places = range(of_words[0][0], of_words[-1][1] + 1)
    kept = {
        at
        for one in passage.targets
        for at in range(of_words[one.first_word][0], of_words[one.last_word][1] + 1)
    }
    source = given.ids[given.of_words[0][0] : given.of_words[-1][1] + 1]
    count = math.ceil(len(places) * rng.uniform(0.4, 0.7))
    first, shift = rng.randint(0, len(places) - count), rng.randrange(len(source))
    for at in set(places[first : first + count]) - kept:
        ids[at] = source[(at + shift) % len(source)]
    return replace(passage, tokens=replace(passage.tokens, ids=ids))


def _change(network: Network, parent: Network, part: Part) -> Tensor:
    """How far the answers are from the parent's. Logits, since a sure answer's probability hides a drift."""
    batch = part.batch
    states, tags, opinions = network.encode(batch.sentences)
    with torch.no_grad():
        old_states, old_tags, old_opinions = parent.encode(batch.sentences)
        old = parent(batch, old_states).logits if len(part.labels) else None
    changes = (
        [] if old is None else [_HOLD * (network(batch, states).logits - old).var(dim=1, correction=0).sum()]
    )
    changes += [] if tags is None or old_tags is None else [drift(tags, old_tags, batch.sentences.is_word)]
    if opinions and old_opinions:
        changes.append(opinion_drift(opinions, old_opinions, batch.sentences.is_word, None))
    return torch.stack(changes).sum()


@torch.no_grad()
def _step(weights: list[Tensor], inverses: list[Tensor], error: float) -> None:
    """Polyak's step size, which needs no rate that depends on the network."""
    moves = [
        (own, own.grad, own.grad @ inverse)
        for own, inverse in zip(weights, inverses, strict=True)
        if own.grad is not None
    ]
    slope = sum((gradient * direction).sum().item() for _, gradient, direction in moves)
    for own, _, direction in moves if slope > 0 else ():
        own -= _PACE * error / slope * direction
