"""AR-KGAN's vectors: a two-layer mean GraphSAGE (Hamilton et al., 2017) over the knowledge vectors.

It learns on the aspects' neighbourhoods, then runs on the whole graph, so any later aspect has a vector.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize, softplus

from absa.features.passages import Matrix

WIDTH = 256
_STEPS = 60
_EDGES_A_STEP = 4096
_FAN_OUT = 25  # neighbours followed from a node, so that a hub does not bring in the whole graph
_SHARPNESS = 5.0  # of a link's logit, since the cosine of unit vectors stays within 1


def averaging(pairs: csr_array) -> csr_array:
    """The matrix whose product is the mean over each row's columns."""
    counts = np.diff(pairs.indptr)
    return csr_array((1 / counts.repeat(counts).astype(np.float32), pairs.indices, pairs.indptr), pairs.shape)


def _encode(layers: nn.ModuleList, nodes: Tensor, edges: csr_array) -> Tensor:
    neighbours, starts = (torch.from_numpy(part).long() for part in (edges.indices, edges.indptr[:-1]))
    for depth, layer in enumerate(layers):
        nodes = nodes.relu() if depth else nodes
        nodes = layer(torch.cat([nodes, embedding_bag(neighbours, nodes, starts, mode="mean")], dim=1))
    return normalize(nodes)


def embed(edges: csr_array, vectors: Matrix, aspects: NDArray[np.integer], seed: int) -> Matrix:
    """edges [E, E], vectors [E, K], the aspects' entities -> [E, WIDTH]"""
    rng = np.random.default_rng(seed)
    near = np.unique(aspects)
    for _ in range(2):
        rows = (edges.indices[edges.indptr[node] : edges.indptr[node + 1]] for node in near)
        near = np.unique(np.concatenate([near, *(rng.permutation(row)[:_FAN_OUT] for row in rows)]))
    local, inputs = edges[near][:, near], torch.tensor(vectors[near])
    links = np.stack(local.nonzero())  # [2, L]

    torch.manual_seed(seed)
    layers = nn.ModuleList(nn.Linear(2 * width, WIDTH) for width in (vectors.shape[1], WIDTH))
    optimiser = torch.optim.Adam(layers.parameters(), lr=0.005)
    for _ in range(_STEPS if links.size else 0):
        nodes = _encode(layers, inputs, local)
        picked = (*rng.choice(links, _EDGES_A_STEP, axis=1), rng.integers(len(near), size=_EDGES_A_STEP))
        heads, tails, strangers = (nodes.index_select(0, torch.from_numpy(ends)) for ends in picked)
        linked, unlinked = (_SHARPNESS * (heads * ends).sum(1) for ends in (tails, strangers))
        optimiser.zero_grad()
        (softplus(-linked) + softplus(unlinked)).mean().backward()
        optimiser.step()
    with torch.no_grad():
        return _encode(layers, torch.tensor(vectors), edges).numpy()
