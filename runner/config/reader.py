"""Reads a config from a file or a dict, applies `--set`, and adds file and line to errors."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from runner.config import document, functions
from runner.config.data import listed
from runner.config.schema import Settings, validate
from runner.config.space import DEFAULTS, Domain, native, read_space
from runner.errors import InputError, Key, unknown
from runner.recipe import Function, plain_name
from runner.records import check_name


@dataclass(frozen=True)
class Origin:
    """Where each value of a config came from."""

    path: Path | None
    lines: Mapping[Key, int]
    overridden: Sequence[Key]
    base: Path | None = None  # from `relative_to`

    def folder(self, key: Key) -> Path:
        """What a path at `key` is relative to."""
        if self._is_overridden(key):
            return Path()
        return self.base or (self.path.parent if self.path else Path())

    def _is_overridden(self, key: Key) -> bool:
        """Whether `--set` gave this key, a section around it, or a section that the file lacks."""
        made = key not in self.lines and any(prefix[: len(key)] == key for prefix in self.overridden)
        return made or any(key[: len(prefix)] == prefix for prefix in self.overridden)

    @contextmanager
    def located(self) -> Iterator[None]:
        """Put the place in front of any error that names a key."""
        try:
            yield
        except InputError as error:
            key = error.key
            if not key:
                raise
            line = next((self.lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.lines), 1)
            place = "--set " if self._is_overridden(key) else f"{self.path}:{line}: " if self.path else ""
            raise InputError(f"{place}{document.dotted(key)}: {error}") from None


@dataclass(frozen=True)
class Config:
    name: str
    settings: Settings
    space: Mapping[str, Domain]  # of `parameters`, the standard ones first
    layers: Mapping[str, Sequence[Any]]  # by architecture
    own_space: Mapping[str, Mapping[str, Domain]]  # by architecture: its own `parameters`, which take precedence
    text: str  # as YAML, with `--set` applied
    origin: Origin
    functions: dict[tuple[object, Path], Function] = field(default_factory=dict)  # each is read once

    def space_of(self, architecture: str) -> dict[str, Domain]:
        return {**self.space, **self.own_space[architecture]}

    def key_of(self, architecture: str, name: str) -> Key:
        """Where the config gives this parameter for this architecture."""
        return (*(("architectures", architecture) if name in self.own_space[architecture] else ()), "parameters", name)

    @property
    def domains(self) -> dict[Key, Domain]:
        """The domain of every parameter of every architecture, by its place in the config."""
        return {self.key_of(own, name): each for own in self.layers for name, each in self.space_of(own).items()}

    @property
    def embeds(self) -> bool:
        """Whether it names `TableEmbedding`, for which the data has more inputs."""
        return "tableembedding" in plain_name([*self.layers.values(), *self.domains.values()])

    def function(self, reference: Any, key: Key) -> Function:
        """The user's function that `file.py:name`, or an object given through the API, stands for."""
        folder = self.origin.folder(key)
        reference = reference if callable(reference) else str(reference)
        if (reference, folder) not in self.functions:
            found = (
                functions.from_object(reference) if callable(reference) else functions.from_file(reference, folder, key)
            )
            self.functions[reference, folder] = found
        return self.functions[reference, folder]


def read_config(source: str | os.PathLike[str] | Mapping[str, Any], overrides: Sequence[str] = ()) -> Config:
    """Read and validate a config. Each override is `dotted.key=YAML value`."""
    path = None if isinstance(source, Mapping) else Path(source)
    content = _content(path) if path else b""
    parsed = document.parse(content, str(path))
    values = dict(source) if isinstance(source, Mapping) else parsed.value
    if not isinstance(values, dict):
        raise InputError(f"{path}:1: expected a config, with the keys `data` and `architectures`.")
    # An error in a layer has the same key whether the layers stand under `layers:` or not.
    lines = {(*k[:2], *k[3:]) if k[2:3] == ("layers",) and k[3:] else k: line for k, line in parsed.lines.items()}
    origin = Origin(path, lines, [_override(values, override) for override in overrides])
    with origin.located():
        settings = validate(values)
        name = check_name(settings.name or (path.stem if path else "sweep"), ("name",))
        space = {name: (value,) for name, value in DEFAULTS.items()} | read_space(settings.parameters)
        read = {name: _architecture(items, ("architectures", name)) for name, items in settings.architectures.items()}
    if settings.relative_to:
        base = origin.folder(("relative_to",)) / settings.relative_to
        origin = replace(origin, base=Path(os.path.relpath(base.resolve())))
    for key, file in settings.data.files.items():
        table = origin.folder(("data", key)) / os.path.expanduser(file)  # noqa: PTH111, it never raises
        settings = settings.model_copy(update={"data": settings.data.model_copy(update={key: table})})
    as_written = path and not overrides and b"\0" not in content
    text = content.decode("utf-8-sig") if as_written else _dump(values)
    layers, own = {name: pair[0] for name, pair in read.items()}, {name: pair[1] for name, pair in read.items()}
    return Config(name, settings, space, layers, own, text, origin)


def _architecture(items: Sequence[Any], key: Key) -> tuple[Sequence[Any], dict[str, Domain]]:
    """An architecture's layers or builder, and the parameters that it sets for itself."""
    if len(items) != 1 or not isinstance(given := items[0], Mapping) or not {"layers", "parameters"} & set(given):
        return items, {}
    for name in given.keys() - {"layers", "python", "parameters"}:
        raise InputError(unknown("key", name, ["layers", "python", "parameters"]), (*key, name))
    if ("layers" in given) == ("python" in given):
        raise InputError("give either `layers` or `python`.", key)
    if not isinstance(parameters := given.get("parameters") or {}, Mapping):
        raise InputError(f"expected `name: value` lines, got {parameters!r}.", (*key, "parameters"))
    layers = listed(given["layers"]) if "layers" in given else [{"python": given["python"]}]
    return layers, read_space(parameters, (*key, "parameters"))


def plain(value: Any) -> Any:
    """A config's values as JSON and YAML hold them."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    value = native(value)
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else getattr(value, "__name__", str(value))


def _dump(values: Mapping[str, Any]) -> str:
    return yaml.safe_dump(plain(values), sort_keys=False, allow_unicode=True)


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(document.MAX_BYTES + 1)
    except OSError as error:
        remedy = "Give a path such as configs/NAME.yaml, which `sweeplab init` writes."
        raise InputError(f"{path}: cannot read this config: {error.strerror}. {remedy}") from None


def _override(values: dict[str, Any], override: str) -> Key:
    name, equals, text = override.partition("=")
    *parents, last = key = tuple(name.strip().split("."))
    if not equals or not all(key) or not name.isprintable():
        raise InputError(f"--set {override}: expected KEY=VALUE, such as parameters.epochs=[10,20].")
    if parents == ["parameters"] and isinstance(values.get("architectures"), dict):  # it holds for every architecture
        values["architectures"] = {name: _without(own, last) for name, own in values["architectures"].items()}
    own_parameter = key[0] == "architectures" and key[2:3] == ("parameters",)
    if own_parameter and isinstance(named := values.get("architectures"), dict) and key[1] in named:
        values["architectures"] = named | {key[1]: _as_mapping(named[key[1]])}
    for parent in parents:
        values[parent] = dict(values[parent]) if isinstance(values.get(parent), dict) else {}
        values = values[parent]
    # These keys exclude each other, so setting one removes the other.
    rivals = {"path": "python", "python": "path", "folds": "validation", "validation": "folds"}
    if parents == ["data"] and last in rivals:
        values.pop(rivals[last], None)
    values[last] = document.parse(text, f"--set {name}").value
    whole = key[0] == "architectures" and not own_parameter  # `.python` stands for the whole architecture
    return key[:2] if whole else key


def _as_mapping(architecture: Any) -> Any:
    """A bare list of layers as `{layers: ...}`, the form that can have parameters."""
    if not isinstance(architecture, list | str):
        return architecture
    first, *more = layers = listed(architecture) or [None]
    return first if isinstance(first, dict) and not more else {"layers": layers}


def _without(architecture: Any, parameter: str) -> Any:
    if not isinstance(architecture, dict) or not isinstance(own := architecture.get("parameters"), dict):
        return architecture
    return architecture | {"parameters": {name: value for name, value in own.items() if name != parameter}}
