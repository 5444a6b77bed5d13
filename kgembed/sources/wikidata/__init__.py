"""Wikidata's dumps: parsed on all cores into a database on disk, which then makes the graph."""
