"""KGAN (Zhong et al., arXiv 2201.04831): which views it has, and what they need."""

import logging
from typing import ClassVar

from absa.config.presets import Values
from absa.config.settings import VIEWS, Needs, NetworkConfig, Settings
from absa.models.architecture import Architecture
from kgembed.common import InputError, plugins

log = logging.getLogger(__name__)

# What each variant takes from the graph, in place of a vector for each word
_KNOWLEDGE: Values = {"k-kgan": "neighbours", "sk-kgan": "neighbours", "ar-kgan": "aspect vectors"}


def _needs_all_views(fusion: str) -> bool:
    return fusion not in ("mean", "concat") and not plugins.is_custom(fusion)


class KganArchitecture(Architecture):
    presets: ClassVar = {"paper": {"bilstm": True}}
    lessons = 240
    without_graph_note = "training without the knowledge view"

    def without_parser(self, given: Values, has_graph: bool) -> Values:
        is_published = "variant" in given or given.get("preset") == "paper"
        return {} if is_published else {"views": ("context", "knowledge")[: 1 + has_graph]}

    def configure(self, asked: NetworkConfig, given: Values, has_graph: bool) -> Values:
        views, variant = asked.views or (VIEWS if has_graph else VIEWS[:2]), asked.variant
        is_published = bool(variant) or asked.preset == "paper"
        attention = given.get("attention", "published" if is_published else "learned")
        if is_published and attention != "published":
            option = f"--variant {variant}" if variant else "--preset paper"
            raise InputError(f"{option} has the published attention. Leave --attention out.")
        fusion = given.get("fusion", "hierarchical" if attention == "published" else "mean")
        if variant and not has_graph:
            raise InputError(
                f"--variant {variant} needs a graph. Give --kge the path that `kgembed train` prints."
            )
        if variant and (changed := "syntax" if variant == "sk-kgan" else "knowledge") not in views:
            raise InputError(f"--variant {variant} changes the {changed} view. Add it to --views.")
        if variant == "sk-kgan":  # its knowledge is in the syntax view
            views = tuple(view for view in views if view != "knowledge")
        if len(views) < len(VIEWS) and _needs_all_views(fusion):
            if "fusion" in given:
                log.warning("--fusion %s needs all three views, so it is not used.", fusion)
            fusion = "concat"
        informs_tagger = attention == "learned" and "knowledge" in views
        return {"views": views, "attention": attention, "fusion": fusion, "informs_tagger": informs_tagger}

    def needs(self, network: NetworkConfig) -> Needs:
        knowledge = _KNOWLEDGE.get(network.variant or "", "vectors" if "knowledge" in network.views else None)
        return Needs(
            parse="syntax" in network.views, knowledge=knowledge, aspect_pass=network.preset == "paper"
        )

    def without_graph(self, settings: Settings) -> Values | None:
        network = settings.network
        views = [view for view in network.views if view != "knowledge"]
        if not views and settings.features.has_vectors:
            return None
        fusion = "concat" if _needs_all_views(network.fusion) else network.fusion
        return {
            "views": views or ["context"],
            "attention": network.attention,
            "fusion": fusion,
            "variant": None,
        }


ARCHITECTURE = KganArchitecture("absa.models.kgan.head:make_head")
