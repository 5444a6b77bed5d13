"""A graph seen from its words, as a model of text needs it."""
