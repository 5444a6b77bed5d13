"""One training step: softmax cross-entropy over shared candidates, with reciprocal relations."""

import torch
from torch import Tensor

from kgembed.models.scoring import Scorer
from kgembed.models.sharding import Unsharded
from kgembed.training.adagrad import RowAdagrad


class Step:
    """Updates the two tables in place. In one process, it changes no shape and never waits for the device.

    The candidates are all entities or, given `log_expected_draws` [E], the batch's own plus a shared draw.
    """

    def __init__(
        self,
        scorer: Scorer,
        entities: RowAdagrad,
        relations: RowAdagrad,
        penalty: float,
        dura: float,
        relation_weight: float,
        log_expected_draws: Tensor | None,
        shard: Unsharded,
    ) -> None:
        self.scorer = scorer
        self.entities = entities
        self.relations = relations
        self.penalty = penalty
        self.dura = dura
        self.relation_weight = relation_weight
        self.log_expected_draws = log_expected_draws
        self.shard = shard

    def __call__(self, triples: Tensor, drawn: Tensor, rate: Tensor) -> None:
        # triples: [B, 3], drawn: [K]. Query i < B asks for a tail, and query B + i for that triple's head.
        scorer, size = self.scorer, len(triples)
        heads, relation_ids, tails = triples.unbind(1)
        rows = torch.cat([heads, tails, drawn])
        relation_rows = torch.cat([2 * relation_ids, 2 * relation_ids + 1])
        vectors = self.shard.fetch(self.entities.table, rows)  # [2B + K, D]
        asking, relations = vectors[: 2 * size], self.relations.table.index_select(0, relation_rows)
        answers = torch.cat([tails, heads])

        queries = scorer.query(asking, relations)  # [2B, D]
        candidates = self.entities.table if self.log_expected_draws is None else vectors
        scores = scorer.scores(queries, candidates)  # [2B, C]
        if self.log_expected_draws is None:
            errors = _softmax_errors(scores, answers)
        else:
            errors = _sampled_softmax(scores, self.log_expected_draws[rows], answers[:, None] == rows)
            for diagonal in _answer_diagonals(errors):
                diagonal.sub_(1)

        to_queries, to_candidates = scorer.score_gradients(
            queries, candidates, scores, errors.to(scores.dtype)
        )
        if self.dura:  # 1.5 |query|^2 + 0.5 |asking entity|^2
            to_queries.add_(queries, alpha=3 * self.dura)
        to_asking, to_relations = scorer.query_gradients(asking, relations, to_queries)
        if self.dura:
            to_asking.add_(asking, alpha=self.dura)
        if self.penalty:
            # Each entity is penalised twice: once as it asks, once as the answer to its partner.
            to_asking.add_(scorer.n3_gradient(asking), alpha=2 * self.penalty)
            to_relations.add_(scorer.n3_gradient(relations), alpha=self.penalty)

        if self.relation_weight:
            to_ends, to_all_relations = self._relation_prediction(asking, relation_rows)
            to_asking += to_ends
            to_all_relations.index_add_(0, relation_rows, to_relations)
            self.relations.update_all(self.shard.total(to_all_relations), rate)
        else:
            self.relations.update_rows(self.shard.pool(relation_rows), self.shard.pool(to_relations), rate)
        if self.log_expected_draws is None:
            self.entities.update_all(to_candidates.index_add_(0, rows[: 2 * size], to_asking), rate)
        else:
            to_candidates[: 2 * size] += to_asking
            self.entities.update_rows(*self.shard.deliver(rows, to_candidates), rate)

    def _relation_prediction(self, ends: Tensor, relation_rows: Tensor) -> tuple[Tensor, Tensor]:
        """Gradients of a second loss, which asks for the relation between two entities."""
        scorer, table = self.scorer, self.relations.table
        answers, inverted = ends.roll(len(ends) // 2, 0), scorer.invert(ends)
        queries = scorer.query(answers, inverted)  # scored against a relation, it gives the triple's score
        scores = scorer.scores(queries, table)  # [2B, 2R]
        errors = _softmax_errors(scores, relation_rows).mul_(self.relation_weight)
        to_queries, to_table = scorer.score_gradients(queries, table, scores, errors.to(scores.dtype))
        to_answers, to_inverted = scorer.query_gradients(answers, inverted, to_queries)
        return to_answers.roll(len(ends) // 2, 0).add_(scorer.invert(to_inverted)), to_table


def _softmax_errors(scores: Tensor, answers: Tensor) -> Tensor:
    """The gradient of cross-entropy: the probabilities, less one at each answer."""
    errors = scores.softmax(1, dtype=torch.float32)
    return errors.scatter_add_(1, answers[:, None], errors.new_full((len(errors), 1), -1))


def _answer_diagonals(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Views of where each query meets its answer: the other end of its triple."""
    size = len(matrix) // 2
    return matrix[:size].diagonal(size), matrix.diagonal(-size)


def _sampled_softmax(scores: Tensor, log_expected_draws: Tensor, is_answer: Tensor) -> Tensor:
    """Estimates the softmax over all entities: a candidate counts for as many as it stands for."""
    logits = scores - log_expected_draws
    # The asking entity and the answer are there for certain, so each counts once.
    logits.diagonal().copy_(scores.diagonal())
    logits.masked_fill_(is_answer, -torch.inf)
    for corrected, plain in zip(_answer_diagonals(logits), _answer_diagonals(scores), strict=True):
        corrected.copy_(plain)
    return logits.softmax(1)
