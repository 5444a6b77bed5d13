"""One training step: softmax cross-entropy over shared candidates, with reciprocal relations."""

from dataclasses import dataclass

import torch
from torch import Tensor

from kgembed.models.scoring import Scorer
from kgembed.models.sharding import Unsharded
from kgembed.training.adagrad import RowAdagrad

RELATION_PENALTY = 0.3  # of N3's weight: a relation has many triples, so it needs less restraint


@dataclass(frozen=True)
class Step:
    """Updates the two tables in place. In one process, it changes no shape and never waits for the device."""

    scorer: Scorer
    entities: RowAdagrad
    relations: RowAdagrad
    penalty: float
    dura: float
    relation_weight: float
    shard: Unsharded

    def __call__(self, triples: Tensor, drawn: Tensor, log_expected: Tensor, rate: Tensor) -> None:
        """triples: [G, g, 3], in groups; drawn: [K]; log_expected: [G, 2g + K], as `Batches` gives them.

        A query's candidates are its group's entities and the drawn ones or, if none are drawn, all entities.
        """
        scorer = self.scorer
        heads, relation_ids, tails = triples.unbind(2)
        # In a group, query i < g asks for a tail, and query g + i for that triple's head.
        ends, answers = torch.cat([heads, tails], 1), torch.cat([tails, heads], 1)  # [G, 2g]
        relation_rows = torch.cat([2 * relation_ids, 2 * relation_ids + 1], 1).flatten()
        rows, count = torch.cat([ends.flatten(), drawn]), ends.numel()
        vectors = self.shard.fetch(self.entities.table, rows)  # [2B + K, D], where B = G g
        asking, relations = vectors[:count], self.relations.table.index_select(0, relation_rows)
        queries = scorer.query(asking, relations)  # [2B, D]

        if len(drawn):
            is_answer = answers[:, :, None] == torch.cat([ends, drawn.expand(len(ends), -1)], 1)[:, None]
            to_queries, to_own, to_others = self._sampled_loss(queries, vectors, log_expected, is_answer)
        else:
            to_queries, to_others = self._full_loss(queries, self.entities.table, answers.flatten())
            to_own = None
        if self.dura:  # 1.5 |query|^2 + 0.5 |asking entity|^2
            to_queries.add_(queries, alpha=3 * self.dura)
        to_asking, to_relations = scorer.query_gradients(asking, relations, to_queries)
        if to_own is not None:
            to_asking += to_own
        if self.dura:
            to_asking.add_(asking, alpha=self.dura)
        if self.penalty:
            # Each entity is penalised twice: once as it asks, once as the answer to its partner.
            to_asking.addcmul_(scorer.moduli(asking), asking, value=6 * self.penalty)

        table, relation_penalty = self.relations.table, 3 * RELATION_PENALTY * self.penalty
        if self.relation_weight or len(table) <= count:  # the whole table is less work than the batch's rows
            to_table = torch.zeros_like(table).index_add_(0, relation_rows, to_relations)
            if self.penalty:
                uses = table.new_zeros(len(table)).index_add_(0, relation_rows, table.new_ones(count))
                to_table.addcmul_(scorer.moduli(table).mul_(uses[:, None]), table, value=relation_penalty)
            if self.relation_weight:
                self._add_relation_loss(asking, relation_ids, to_asking, to_table)
            self.relations.update_all(self.shard.total(to_table), rate)
        else:
            if self.penalty:
                to_relations.addcmul_(scorer.moduli(relations), relations, value=relation_penalty)
            self.relations.update_rows(self.shard.pool(relation_rows), self.shard.pool(to_relations), rate)
        if len(drawn):
            self.entities.update_rows(*self.shard.deliver(rows, torch.cat([to_asking, to_others])), rate)
        else:
            self.entities.update_all(to_others.index_add_(0, rows, to_asking), rate)

    def _full_loss(
        self, queries: Tensor, candidates: Tensor, answers: Tensor, weight: float = 1
    ) -> tuple[Tensor, Tensor]:
        """The gradients of cross-entropy, for the queries and the candidates."""
        scores = self.scorer.scores(queries, candidates)
        errors = scores.softmax(1, dtype=torch.float32)
        errors.scatter_add_(1, answers[:, None], errors.new_full((len(errors), 1), -1))
        errors = errors if weight == 1 else errors.mul_(weight)
        return self.scorer.score_gradients(queries, candidates, scores, errors.to(scores.dtype))

    def _sampled_loss(
        self, queries: Tensor, vectors: Tensor, log_expected: Tensor, is_answer: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Estimates the softmax over all entities: a candidate counts for as many as it stands for.

        Returns the gradients for the queries, the groups' own entities and the drawn ones.
        """
        scorer, (groups, height, _) = self.scorer, is_answer.shape
        queries, vectors = queries.to(scorer.precision), vectors.to(scorer.precision)
        grouped, drawn = queries.view(groups, height, -1), vectors[len(queries) :]
        own = vectors[: len(queries)].view_as(grouped)
        own_scores, drawn_scores = scorer.scores(grouped, own), scorer.scores(queries, drawn)

        logits = torch.cat([own_scores, drawn_scores.view(groups, height, -1)], 2).float()  # [G, 2g, 2g + K]
        logits -= log_expected[:, None]
        # The asking entity and the answer are there for certain, so each counts once.
        logits.diagonal(0, 1, 2).copy_(own_scores.diagonal(0, 1, 2))
        logits.masked_fill_(is_answer, -torch.inf)
        for corrected, plain in zip(_answer_diagonals(logits), _answer_diagonals(own_scores), strict=True):
            corrected.copy_(plain)
        errors = logits.softmax(2)
        for diagonal in _answer_diagonals(errors):
            diagonal.sub_(1)
        errors = errors.to(scorer.precision)

        through_own, to_own = scorer.score_gradients(grouped, own, own_scores, errors[:, :, :height])
        to_queries, to_drawn = scorer.score_gradients(
            queries, drawn, drawn_scores, errors.flatten(0, 1)[:, height:]
        )
        return to_queries.add_(through_own.flatten(0, 1)), to_own.flatten(0, 1), to_drawn

    def _add_relation_loss(self, ends: Tensor, ids: Tensor, to_ends: Tensor, to_table: Tensor) -> None:
        """Add the gradients of a second loss, which asks for the relation between two entities.

        A relation stands there as the mean of its two directions, so that one product trains both.
        """
        scorer, table = self.scorer, self.relations.table
        halves = (len(ids), 2, ids.size(1), -1)
        heads, tails = ends.view(halves).unbind(1)  # [G, g, D]
        inverted = scorer.invert(heads)
        queries = scorer.query(tails, inverted)  # scored against a relation, it gives the triple's score
        means = (table[::2] + scorer.invert(table[1::2])).mul_(0.5)
        to_queries, to_means = self._full_loss(
            queries.flatten(0, 1), means, ids.flatten(), 2 * self.relation_weight
        )
        through_tails, through_inverted = scorer.query_gradients(tails, inverted, to_queries.view_as(queries))
        to_heads, to_tails = to_ends.view(halves).unbind(1)
        to_heads += scorer.invert(through_inverted)
        to_tails += through_tails
        to_table[::2].add_(to_means, alpha=0.5)
        to_table[1::2].add_(scorer.invert(to_means), alpha=0.5)


def _answer_diagonals(matrices: Tensor) -> tuple[Tensor, Tensor]:
    """Views of where each query meets its answer: the other end of its triple."""
    size = matrices.size(1) // 2
    return matrices[:, :size].diagonal(size, 1, 2), matrices.diagonal(-size, 1, 2)
