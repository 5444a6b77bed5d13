"""Scores of one model, and comparisons of several."""
