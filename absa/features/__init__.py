"""From reviews to batches: words, encoder tokens, the parse, and the knowledge lookup."""
