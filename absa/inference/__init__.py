"""From a stored model to predictions and explanations."""
