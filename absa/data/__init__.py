"""The Review and Aspect records, and one reader for each format."""
