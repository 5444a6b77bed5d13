"""Trained vectors: lookup, queries, evaluation, export and import."""
