"""From a graph and settings to stored vectors."""
