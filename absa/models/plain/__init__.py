"""The baseline, which needs neither a parse nor a graph."""

from typing import Any

from absa.models.architecture import Architecture


class PlainArchitecture(Architecture):
    def head(self) -> Any:
        from absa.models.plain.head import Plain

        return Plain


ARCHITECTURE = PlainArchitecture()
