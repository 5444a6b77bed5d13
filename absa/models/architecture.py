"""The one interface of a sentiment model. Planning a run goes through it, and does not import torch."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, ClassVar

from absa.config.presets import Values
from absa.config.settings import Needs, NetworkConfig, Settings


class Architecture:
    presets: ClassVar[Mapping[str, Values]] = {}  # by preset, where it departs from the shared values
    lessons = 0  # synthetic examples an epoch, where the graph has sentiment edges
    without_graph_note: str | None = None

    def __init__(self, head: type | str) -> None:
        """`head` is a torch module like `Plain`, or its place as "module:class"."""
        self._head = head

    def head(self) -> Any:
        return resolve_name(self._head) if isinstance(self._head, str) else self._head

    def configure(self, asked: NetworkConfig, given: Values, has_graph: bool) -> Values:
        """Its settings that follow from the options `given`. It raises `InputError` where they clash."""
        return {}

    def needs(self, network: NetworkConfig) -> Needs:
        return getattr(self._head, "needs", Needs())

    def without_parser(self, given: Values, has_graph: bool) -> Values:
        """The options that spare it the parser, where it can do without."""
        return {}

    def without_graph(self, settings: Settings) -> Values | None:
        """The options that make its control without a graph, or None if it cannot do without one."""
        return None if settings.features.needs.knowledge else {}
