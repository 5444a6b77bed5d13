"""From labelled data to a stored model."""
