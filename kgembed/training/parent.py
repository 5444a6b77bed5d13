"""The vectors that `--from` continues, and the settings that an update takes from them."""

from dataclasses import dataclass, replace
from functools import cached_property

from kgembed.common import InputError, store
from kgembed.common.settings import flag
from kgembed.graph import Graph
from kgembed.training.recipe import MODELS, TUNED, Options, Recipe

_FIXED = ("model", "dim", "norm")
_SHARE = 0.18  # of the epochs of a run from scratch


@dataclass(frozen=True)
class Parent:
    artifact: store.Artifact

    @classmethod
    def open(cls, path: store.PathLike) -> "Parent":
        artifact = store.open_artifact(path, "kge")
        if (model := artifact.config["model"]) not in MODELS:
            raise InputError(
                f"--from continues vectors of {', '.join(MODELS)}, and those in {path} are {model}. "
                "Leave it out."
            )
        return cls(artifact)

    @cached_property
    def graph(self) -> Graph:
        return Graph.load(self.artifact)

    def options(self, given: Options, processes: int) -> Options:
        """`given` are the user's checked settings."""
        config = self.artifact.config
        for name in _FIXED:
            if given.get(name, config[name]) != config[name]:
                raise InputError(
                    f"The old vectors have {flag(name)} {config[name]}, not {given[name]}. Leave it out."
                )
        if given.get("trainer") == "pykeen" or given.get("search") or processes > 1:
            raise InputError("--from has no --trainer pykeen, --search or torchrun. Leave one out.")
        # PyKEEN's loop gives the same names to other quantities.
        inherited = (*_FIXED, "preset", *(TUNED if config["trainer"] == "kgembed" else ()))
        return {name: config[name] for name in inherited} | given


def shortened(recipe: Recipe, options: Options) -> Recipe:
    return recipe if "epochs" in options else replace(recipe, epochs=max(1, int(_SHARE * recipe.epochs)))
