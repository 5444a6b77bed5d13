"""What a comparison is asked to hold: from a TOML file, or from files and `--vary`."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import product
from pathlib import Path
from typing import Any

import msgspec

from absa.config.presets import Values
from absa.config.settings import GLOVE, OPTIONS, NetworkConfig
from absa.training.options import check_options
from kgembed.common import InputError, errors, plugins, store, textfiles

_SEEDS, _MOST_SEEDS = 5, 1000
_OPTIONS = [name for name in OPTIONS if name not in ("seed", "device")]


@dataclass(frozen=True)
class Entry:
    """A variant on a data set."""

    data: str
    variant: str
    files: Mapping[str, list[str]]  # by role
    kge: str | Values | None  # a path, or options for `kgembed train`
    options: Values
    published: tuple[float, float | None] | None = None  # accuracy and macro-F1, in percent
    oracle: bool = False


@dataclass(frozen=True)
class Grid:
    name: str
    title: str
    entries: list[Entry]
    folder: Path = Path()  # where its relative paths start
    seeds: int | Sequence[int] = _SEEDS
    controls: bool = True

    def selected(self, names: Sequence[str]) -> "Grid":
        entries = self.entries
        axes = [{entry.data for entry in entries}, {entry.variant for entry in entries}]
        known = {name.lower(): name for axis in axes for name in sorted(axis)}
        wanted = {errors.choose("data set or variant", name, known) for name in names}
        data, variants = ({name for name in axis if name.lower() in wanted} or axis for axis in axes)
        return replace(self, entries=[e for e in entries if e.data in data and e.variant in variants])

    def choose_seeds(self, asked: int | Sequence[int] | None, first: int) -> list[int]:
        """A number counts seeds from the first; a list names them."""
        asked = self.seeds if asked is None else asked
        seeds = range(first, first + asked) if isinstance(asked, int) else list(dict.fromkeys(asked))
        if not 1 <= len(seeds) <= _MOST_SEEDS:
            raise InputError(f"--seeds is a count from 1 to {_MOST_SEEDS}, or a list such as 14,15,16.")
        for seed in seeds:
            errors.require_at_least(0, seeds=seed)
        return list(seeds)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    data: dict[str, Values]
    variants: dict[str, Values] = {}
    settings: Values = {}
    title: str = ""
    seeds: int | list[int] = _SEEDS
    controls: bool = True


@dataclass(frozen=True)
class _Special:
    """The keys of a table that are not options of `absa fit`."""

    train: str | list[str] = field(default_factory=list)
    valid: str | list[str] = field(default_factory=list)
    test: str | list[str] = field(default_factory=list)
    kge: str | Values | None = None
    published: dict[str, list[float]] = field(default_factory=dict)
    on: dict[str, Values] = field(default_factory=dict)
    oracle: bool = False


_SPECIAL = [key.name for key in fields(_Special)]


def read(
    paths: Sequence[store.PathLike],
    kge: store.PathLike | None,
    vary: Mapping[str, Sequence[Any]],
    options: Values,
) -> Grid:
    if len(paths) == 1 and Path(paths[0]).suffix.lower() == ".toml":
        file, place = _parse(Path(paths[0])), f"{paths[0]}: "
        name, folder = Path(paths[0]).stem, Path(paths[0]).parent
    elif paths and len(paths) % 2 == 0:
        file, place = _File(_pair(paths)), ""
        name, folder = "-".join([*file.data, *vary]), Path()
    else:
        raise InputError("Give a grid's .toml file, or a training file and a test file for each data set.")

    def here(values: Values) -> Values:
        """Paths on the command line start at the working folder, and not at the grid's."""
        named = {key: str(values[key]) for key in ("kge", "valid", "encoder") if key in values}
        paths = [
            key for key, name in named.items() if Path(name).exists() and (key, name) != ("encoder", GLOVE)
        ]
        return values | {key: str(Path(values[key]).absolute()) for key in paths}

    vary = {key.replace("-", "_"): values for key, values in vary.items()}
    classes = {value for tried in vary.values() for value in tried if isinstance(value, type)}
    if len({cls.__name__ for cls in classes}) < len(classes):
        raise InputError("Two of your classes have one name. Rename one.")
    vary = {key: [*map(plugins.name_of, tried)] for key, tried in vary.items()}
    mixes = [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]
    entries = []
    for (data, shared), (variant, own), mix in product(
        file.data.items(), (file.variants or {"": {}}).items(), mixes
    ):
        label = ", ".join(filter(None, [variant, *(f"{key}={value}" for key, value in mix.items())]))
        try:
            special = msgspec.convert(own, _Special)
            for unknown in {*special.on, *special.published} - set(file.data):
                errors.choose("data set", unknown, file.data)
            values = (
                file.settings
                | shared
                | here({"kge": str(kge)} if kge else {})
                | own
                | special.on.get(data, {})
            )
            entry = _entry(data, label, values | here(options) | here(mix))
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"{place}{', '.join(filter(None, [data, label]))}: {error}") from error
        entries.append(entry)
    if not entries:
        raise InputError(f"{place}there is nothing to compare. Give a data set, and each --vary a value.")
    return Grid(name, file.title, entries, folder, file.seeds, file.controls)


def _parse(path: Path) -> _File:
    try:
        return msgspec.convert(tomllib.loads(textfiles.TextFile.read(path).text()), _File)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path}: this is not a grid: {error}. See docs/experiments.md.") from error


def _pair(paths: Sequence[store.PathLike]) -> dict[str, Values]:
    data: dict[str, Values] = {}
    for train, test in zip(paths[::2], paths[1::2], strict=True):
        path = Path(test)
        name = path.absolute().parent.name if path.stem.lower() == "test" else path.stem
        data[f"{name}-{len(data) + 1}" if name in data else name] = {"train": str(train), "test": str(test)}
    return data


def _entry(data: str, variant: str, values: Values) -> Entry:
    values = {key.replace("-", "_"): value for key, value in values.items()}
    for key in values:
        errors.choose("setting", key, _OPTIONS + _SPECIAL)
    values = {key.lower(): value for key, value in values.items()}
    special = msgspec.convert(values, _Special)
    if not special.train or not special.test:
        raise InputError("a data set needs `train` and `test`.")
    options = check_options({name: value for name, value in values.items() if name in OPTIONS})
    roles = {"data": special.train, "valid": special.valid, "test": special.test}
    files = {role: [paths] if isinstance(paths, str) else paths for role, paths in roles.items()}
    scores = special.published.get(data)
    published = (scores[0], scores[1] if len(scores) > 1 else None) if scores else None
    variant = variant or options.get("variant") or options.get("model", NetworkConfig.model)
    return Entry(data, variant, files, special.kge, options, published, special.oracle)
