"""From predictions and explanations to pages and tables."""
