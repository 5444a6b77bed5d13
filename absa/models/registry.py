"""From a model's name to its `Architecture`: one of ours, or a user's own head."""

from dataclasses import asdict
from importlib import import_module
from typing import Any

from absa.config.settings import MODELS, Settings
from absa.models.architecture import Architecture
from kgembed.common import errors, plugins
from kgembed.common.plugins import register as register


def find(name: str) -> Architecture:
    if plugins.is_custom(name):
        return Architecture(plugins.find(name))
    return import_module(f"absa.models.{errors.choose('model', name, MODELS)}").ARCHITECTURE


def stored_settings(config: dict[str, Any]) -> Settings:
    """From a manifest. One that does not list the model's needs has them derived."""
    settings = Settings.from_flat(config)
    network = settings.network
    return (
        settings if "needs" in config else settings.updated(needs=asdict(find(network.model).needs(network)))
    )
