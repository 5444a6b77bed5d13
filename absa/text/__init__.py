"""Sentences, words, the parser and language detection: all that depends on a language."""
