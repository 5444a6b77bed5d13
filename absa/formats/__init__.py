"""Readers and writers of reviews, one for each format."""
