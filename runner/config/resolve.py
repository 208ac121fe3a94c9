"""Turns a point of the search space into a trial and its recipe."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import islice
from typing import Any, Literal

from runner import metrics
from runner.config import notation
from runner.config.reader import Config
from runner.config.schema import Settings
from runner.config.space import CLASS_WEIGHT, DEFAULTS, Domain, ends
from runner.errors import InputError, Key, unknown
from runner.folds import Task
from runner.recipe import Call, Function, Recipe, Shape, epoch_steps
from runner.records import COLUMNS, Trial, Value

BUILT_IN = ("outputs", "head", "steps")
_TRAINING = (*DEFAULTS, CLASS_WEIGHT)  # the parameters that every architecture uses
_LOSSES = {"linear": "mse", "sigmoid": "binary_crossentropy", "softmax": "sparse_categorical_crossentropy"}


def parameters_used(config: Config) -> dict[str, list[str]]:
    """For each architecture, the parameters that it may use. One that none uses is a typo."""
    settings, used, unused = config.settings, {}, config.domains | {("parameters", name): () for name in config.space}
    reserved = metrics.BUILT_IN.difference(metrics.FOR_RARE_CLASSES)
    for key in unused:
        name = str(key[-1])
        taken = name in (*BUILT_IN, *COLUMNS, "input_shape") or name.removeprefix("val_") in reserved
        if not name.isidentifier() and get_close_matches(name.casefold(), _TRAINING):
            raise InputError(unknown("parameter", name, _TRAINING), key)
        if taken or not name.isidentifier():
            raise InputError(f"{name!r} cannot name a parameter. Choose another word.", key)
    for architecture, items in config.layers.items():
        space = config.space_of(architecture)
        names = [*_TRAINING, *_mentioned(config, space, settings.callbacks, ("callbacks",))]
        names += _mentioned(config, space, settings.metrics, ("metrics",))
        names += _mentioned(config, space, items, ("architectures", architecture))
        for name in names:  # it grows: a parameter's values may use others
            values = ends(space.get(name, ()))
            inner = {p for value in values if isinstance(value, str) for p in notation.placeholders(value)}
            names += sorted(inner.difference(names))
        used[architecture] = [name for name in space if name in names]
        for name in used[architecture]:
            unused.pop(config.key_of(architecture, name), None)
            unused.pop(("parameters", name), None)
    for key in unused:
        message = unknown("parameter", key[-1], _TRAINING)
        if key[-1] in Settings.model_fields:
            message = f"unknown parameter {key[-1]!r} here. Did you mean to put it at the top?"
        raise InputError(f"{message} A name of your own must be used, as ${key[-1]}.", key)
    return used


def _mentioned(config: Config, space: Mapping[str, Domain], items: Sequence[Any], key: Key) -> Iterator[str]:
    for index, item in enumerate(items):
        if function := _python_function(config, item, (*key, index)):
            yield from space if "**" in function.arguments else function.arguments
        elif isinstance(item, str):
            for name in notation.placeholders(item):
                if name not in space and name not in BUILT_IN:
                    raise InputError(unknown("parameter", name, [*space, *BUILT_IN]), (*key, index))
                yield name


def _python_function(config: Config, item: Any, key: Key) -> Function | None:
    """The function of an item `{python: ...}`, whose arguments are found by their names."""
    if isinstance(item, Mapping):
        if list(item) != ["python"]:
            wrong = next((name for name in item if name != "python"), "")
            raise InputError(f"{unknown('key', wrong, ['python'])} Write layers as calls: Dense(10, relu).", key)
        return config.function(item["python"], key)
    return config.function(item, key) if callable(item) else None


def ranking_metric(config: Config, recipe: Recipe, task: Task, validated: bool) -> tuple[str, bool]:
    """The column that ranks trials, and whether higher is better."""
    higher = metrics.directions(recipe, task)
    prefix = "val_" if validated else ""
    name = config.settings.metric or prefix + metrics.names(task)[0]
    known = [prefix + base for base in higher]
    if validated and name in higher:
        raise InputError(f"{name!r} is measured on training rows. Did you mean 'val_{name}'?", ("metric",))
    if name not in known:
        raise InputError(unknown("metric", name, known), ("metric",))
    if (direction := higher[name.removeprefix(prefix)]) is None:
        raise InputError(f"is more {name!r} better? End its name in _score if so, or in _error if not.", ("metric",))
    return name, direction


@dataclass
class _Resolver:
    config: Config
    architecture: str
    point: Mapping[str, Value]
    built_in: Mapping[str, Value]
    used: dict[str, Any] = field(default_factory=dict)
    in_progress: list[str] = field(default_factory=list)  # parameters being read, to catch a circular definition

    def reader(self, key: Key) -> notation.Reader:
        return notation.Reader(key, lambda name: self.parameter(name, key), lambda ref: self.config.function(ref, key))

    def parameter(self, name: str, key: Key = ()) -> Any:
        if name in self.built_in:
            return self.built_in[name]
        if name not in self.point:
            raise InputError(unknown("parameter", name, [*self.config.space_of(self.architecture), *BUILT_IN]), key)
        if name in self.in_progress:
            raise InputError(f"${name} is defined by itself.", key)
        if name not in self.used:
            value = self.point[name]
            self.in_progress.append(name)
            read = isinstance(value, str) and notation.is_notation(value)
            self.used[name] = self.reader(self.place(name)).value(str(value)) if read else value
            self.in_progress.pop()
        return self.used[name]

    def place(self, name: str) -> Key:
        values, key = ends(self.config.space_of(self.architecture)[name]), self.config.key_of(self.architecture, name)
        return (*key, values.index(self.point[name]) if self.point[name] in values else 0)

    def one_call(self, name: str) -> Call:
        calls = list(self.reader(self.place(name)).calls(self.parameter(name)))
        if len(calls) != 1:
            raise InputError(f"expected one {name}. Write a list as [a, b].", self.place(name))
        return calls[0]

    def class_weight(self, task: Task) -> Literal["balanced"] | tuple[float, ...] | None:
        """A class that the config does not name weighs 1."""
        if (given := self.point.get(CLASS_WEIGHT, "none")) == "none":
            return None
        if not task.classes:
            message = "the target is a number, so it has no classes. To weigh rows, set `data.weight`."
            raise InputError(message, self.place(CLASS_WEIGHT))
        if given == "balanced":
            return "balanced"
        weights = dict.fromkeys(task.classes, 1.0)
        for name, weight in json.loads(str(given)).items():
            if name not in weights:
                raise InputError(unknown("class", name, task.classes), self.place(CLASS_WEIGHT))
            weights[name] = float(weight)
        return tuple(weights.values())

    def calls(self, items: Sequence[Any], key: Key) -> Iterator[Call]:
        for index, item in enumerate(items):
            place = (*key, index)
            if function := _python_function(self.config, item, place):
                yield self.call_by_name(function, place, {})
            else:
                reader = self.reader(place)
                yield from reader.calls(reader.value(item) if isinstance(item, str) else item)

    def network(self) -> tuple[Call, ...] | Call:
        key, items = ("architectures", self.architecture), self.config.layers[self.architecture]
        if len(items) == 1 and (builder := _python_function(self.config, items[0], key)):
            return self.call_by_name(builder, key, {"input_shape": Shape(), "outputs": self.built_in["outputs"]})
        layers = tuple(islice(self.calls(items, key), notation.MAX_ITEMS + 1))
        if not 1 <= len(layers) <= notation.MAX_ITEMS:
            found = "more" if layers else "an empty list"
            raise InputError(f"expected 1 to {notation.MAX_ITEMS:,} layers, such as [Dense(1)], got {found}.", key)
        return layers

    def call_by_name(self, function: Function, key: Key, leading: Mapping[str, Any]) -> Call:
        """Call it with the parameters that it names. `leading` also fill its first arguments, however named."""
        kwargs = {}
        for position, (name, required) in enumerate(function.arguments.items()):
            if name in leading:
                kwargs[name] = leading[name]
            elif name in self.point or name in self.built_in:
                kwargs[name] = self.parameter(name, key)
            elif name == "**":
                kwargs |= {own: self.parameter(own) for own in self.point if own not in _TRAINING}
            elif required and position < len(leading) and [*leading][position] not in function.arguments:
                kwargs[name] = [*leading.values()][position]
            elif required:
                raise InputError(f"{function} needs {name!r}. Add it under `parameters`, or give it a default.", key)
        return Call(function, (), tuple(sorted(kwargs.items())), key)


def resolve(config: Config, proposed: Trial, task: Task, rows: int) -> tuple[Trial, Recipe]:
    """The trial without the parameters that it turns out not to use, and its recipe for `rows` training rows."""
    settings = config.settings
    point: dict[str, Any] = {**proposed.parameters, "loss": proposed.parameters["loss"] or _LOSSES[task.head]}
    batch_size = None if point["batch_size"] == "full" else point["batch_size"]
    steps = point["epochs"] * epoch_steps(rows, batch_size, settings.drop_remainder)
    resolver = _Resolver(
        config, proposed.architecture, point, {"outputs": task.outputs, "head": task.head, "steps": steps}
    )
    rate = resolver.parameter("learning_rate")
    if not isinstance(rate, Call) and not (isinstance(rate, int | float) and rate > 0):
        raise InputError(f"expected a number above 0 or a schedule, got {rate}.", resolver.place("learning_rate"))
    ranked_by = (settings.metric or "").removeprefix("val_")
    class_weight, stops_early = resolver.class_weight(task), bool(settings.keep == "best" or settings.patience)
    extras = tuple(resolver.calls(settings.metrics, ("metrics",)))
    tunes = ranked_by in metrics.THRESHOLDED and len(task.classes) == 2 and ranked_by not in map(metrics.column, extras)
    recipe = Recipe(
        network=resolver.network(),
        optimizer=resolver.one_call("optimizer"),
        loss=resolver.one_call("loss"),
        learning_rate=rate if isinstance(rate, Call) else float(rate),
        epochs=point["epochs"],
        batch_size=batch_size,
        shuffle=point["shuffle"],
        keep=settings.keep,
        patience=settings.patience,
        watch=metrics.watched(ranked_by, task, stops_early, class_weight is not None),
        callbacks=tuple(resolver.calls(settings.callbacks, ("callbacks",))),
        metrics=extras,
        engine=settings.engine,
        drop_remainder=settings.drop_remainder,
        class_weight=class_weight,
        threshold_metric=ranked_by if tunes else "",
    )
    kept = {name: value for name, value in point.items() if name in _TRAINING or name in resolver.used}
    return Trial(proposed.architecture, kept), recipe
