"""The options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from absa.data.reading import FORMATS
from absa.settings import DEFAULT_ENCODER, FUSIONS, VARIANTS
from kgembed import console

Command = Callable[..., None]

input_options = console.input_options(", ".join(FORMATS))
language_option = click.option(
    "--any-language", is_flag=True, help="Answer also the reviews in a language that the model cannot read."
)

# None has a default here, so that a grid's own value stands unless the option is given.
_OPTIONS: dict[str, tuple[type, str]] = {
    "kge": (str, "Vectors and their graph, from `kgembed train`."),
    "model": (str, "kgan, kagrmn or plain.  [default: kgan]"),
    "encoder": (str, f"glove, a Hub name or a folder.  [default: {DEFAULT_ENCODER}]"),
    "layers": (int, "Keep only this many of the transformer's layers, the lowest, for speed."),
    "preset": (str, "default, or paper for the settings as published."),
    "valid": (str, "Data for choosing the epoch.  [default: a tenth of the sentences]"),
    "views": (str, "kgan: any of context,syntax,knowledge.  [default: all that can be had]"),
    "fusion": (str, f"kgan: {', '.join(FUSIONS)}.  [default: hierarchical; concat for fewer views]"),
    "variant": (str, f"kgan: {', '.join(VARIANTS)}."),
    "noise": (float, "kgan: the share of knowledge vectors to redraw at random, from 0 to 1."),
    "control": (str, "In place of the graph's content: shuffled, zeros, or lexicon for its bare scores."),
    "ablation": (str, "kagrmn: M0, the whole model, to M12."),
    "steps": (int, "kagrmn: steps of the memory cell.  [default: 4]"),
    "heads": (int, "kagrmn: heads of self-attention.  [default: 3]"),
    "relation-heads": (int, "kagrmn: heads of relational attention.  [default: 2]"),
    "gates": (str, "kagrmn: linear or sigmoid.  [default: linear]"),
    "domain": (str, "kagrmn: a word, such as laptop, that helps to choose descriptions."),
    "tagger": (bool, "Learn to find aspects too.  [default: in fit, where model and data allow]"),
    "by-sentence": (bool, "Judge a given aspect within its sentence, and not its whole review."),
    "neutral-weight": (float, "The weight of a neutral aspect in the loss.  [default: 1]"),
    "fraction": (float, "Use only this share of DATA's sentences, drawn by the seed.  [default: 1]"),
    "balance": (float, "From 0 to 1, how far to discount the labels' shares.  [default: 1 on few labels]"),
    "joining": (float, "The share of sentences to train on in pairs.  [default: by the data]"),
    "lessons": (int, "Sentences an epoch that a graph with sentiment edges labels.  [default: 240 for kgan]"),
    "rehearsal": (int, "With --from: sentences an epoch on which it is held to its parent.  [default: 400]"),
    "early-entry": (bool, "Add the knowledge vectors to the encoder's input, through a learned gate."),
    "epochs": (int, "Passes over the data."),
    "batch-size": (int, "Aspects a step."),
    "learning-rate": (float, "The encoder's rate. The new layers' rate scales with it."),
    "head-learning-rate": (float, "The new layers' rate."),
    "weight-decay": (float, "AdamW's."),
    "dropout": (float, "On the encoder's output; for kagrmn, before the last layer."),
}


def model_options(command: Command) -> Command:
    for name, (kind, text) in reversed(_OPTIONS.items()):
        flags = f"--{name}/--no-{name}" if kind is bool else f"--{name}"
        command = click.option(flags, type=kind, default=None, help=text)(command)
    return command


def runtime_options(command: Command) -> Command:
    exact = click.option("--full-precision", is_flag=True, help="Run in torch, and not the ONNX export.")
    return console.device_option(exact(command))


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def parse_vary(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, list[str]]:
    vary: dict[str, list[str]] = {}
    for text in texts:
        name, _, values = text.partition("=")
        if not values.strip(", "):
            raise click.BadParameter(f"{text!r} needs an option and its values, as in fusion=concat,sum.")
        known = vary.setdefault(name.strip("- "), [])
        known += [
            value
            for value in dict.fromkeys(map(str.strip, values.split(",")))
            if value and value not in known
        ]
    return vary


def parse_seeds(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> int | list[int] | None:
    try:
        return (
            text
            if text is None
            else [int(seed) for seed in text.split(",") if seed]
            if "," in text
            else int(text)
        )
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is neither a count, such as 5, nor a list, such as 14,15,16."
        ) from None
