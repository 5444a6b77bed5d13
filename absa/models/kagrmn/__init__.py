"""KaGRMN-DSG (Xing and Tsang, arXiv 2108.02352): its settings, and what it needs."""

from typing import ClassVar

from absa.config.presets import Values
from absa.config.settings import Needs, NetworkConfig, Settings
from absa.models.architecture import Architecture
from absa.models.kagrmn.ablations import COMPONENTS

_RATES = {"learning_rate": 1e-5, "head_learning_rate": 5e-5, "weight_decay": 0.001}


class KagrmnArchitecture(Architecture):
    presets: ClassVar = {
        "default": {"head_learning_rate": 2e-4},
        "paper": _RATES | {"dropout": 0.3, "epochs": 30, "schedule": "halving"},  # as for Laptop14
    }
    without_graph_note = "each aspect's own text stands in for its description"

    def configure(self, asked: NetworkConfig, given: Values, has_graph: bool) -> Values:
        if has_graph and asked.ablation != "m1":
            return {"describes": True}
        return {"ablation": "m1" if asked.ablation == "m0" else asked.ablation, "domain": None}

    def needs(self, network: NetworkConfig) -> Needs:
        components = COMPONENTS[network.ablation]
        parse = components.convolution or components.relations
        return Needs(parse, "descriptions" if network.describes else None, aspect_slots=True)

    def without_graph(self, settings: Settings) -> Values:
        return {}


ARCHITECTURE = KagrmnArchitecture("absa.models.kagrmn.head:Kagrmn")
