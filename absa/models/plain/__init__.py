"""The baseline, which needs neither a parse nor a graph."""

from absa.models.architecture import Architecture

ARCHITECTURE = Architecture("absa.models.plain.head:Plain")
