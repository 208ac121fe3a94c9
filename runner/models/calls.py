"""Look a call's name up in a Keras namespace, and make the object."""

import inspect
from functools import cache
from typing import Any

import keras

from runner import usercode
from runner.errors import InputError, Key, unknown
from runner.models import dtypes
from runner.models.table_embedding import TableEmbedding
from runner.recipe import Call, Function, plain_name

_NAMESPACES = {
    "layer": (keras.layers, keras.layers.Layer),
    "schedule": (keras.optimizers.schedules, keras.optimizers.schedules.LearningRateSchedule),
    "initializer": (keras.initializers, keras.initializers.Initializer),
    "regularizer": (keras.regularizers, keras.regularizers.Regularizer),
    "constraint": (keras.constraints, keras.constraints.Constraint),
    "optimizer": (keras.optimizers, keras.optimizers.Optimizer),
    "loss": (keras.losses, keras.losses.Loss),
    "metric": (keras.metrics, keras.metrics.Metric),
    "callback": (keras.callbacks, keras.callbacks.Callback),
}
_SHORT = {
    "mse": "MeanSquaredError",
    "mae": "MeanAbsoluteError",
    "mape": "MeanAbsolutePercentageError",
    "msle": "MeanSquaredLogarithmicError",
    "bce": "BinaryCrossentropy",
    "kld": "KLDivergence",
}
_FOREIGN = "it runs code from elsewhere. Build this architecture in Python: {python: file.py:function}."
_REFUSED = {
    "input": "the input's shape comes from the data. Remove it.",
    "inputlayer": "the input's shape comes from the data. Remove it.",
    **dict.fromkeys(("lambda", "tfsmlayer", "torchmodulewrapper", "jaxlayer", "flaxlayer"), _FOREIGN),
}


def make(call: Call, kind: str, **more: Any) -> Any:
    """The object of a call. A user's loss or metric that takes the targets and predictions is the object itself."""
    if isinstance(call.name, Function):
        function = dtypes.load(call.name)
        plain = kind in ("loss", "metric") and inspect.isfunction(function) and not (call.args or call.kwargs)
        if plain and sum(call.name.arguments.values()) >= 2:
            return function
        kwargs = {name: _argument(name, value, call.origin) for name, value in call.kwargs}
        return function(*(_argument("", value, call.origin) for value in call.args), **(kwargs | more))
    maker = _class(call.name, kind, call.origin)
    if maker is TableEmbedding and not more.get("layout"):
        raise InputError("TableEmbedding must be the first of a list of layers, and the data a table.", call.origin)
    arguments = {name: _argument(name, value, call.origin, stock=True) for name, value in named(call, kind).items()}
    floats = [n for n, each in inspect.signature(maker.__init__).parameters.items() if type(each.default) is float]
    floats += ["initial_learning_rate", "warmup_target"]  # a schedule computes in the type of its first rate
    arguments |= {name: float(arguments[name]) for name in floats if type(arguments.get(name)) is int}  # Huber(delta=2)
    try:
        return maker(**(arguments | more))
    except (TypeError, ValueError, AttributeError) as error:
        known = _parameters(maker)
        stray = next((name for name in arguments if name not in known and name in str(error)), None)
        cause = unknown("argument", stray, known) if stray else usercode.gist(error)
        raise InputError(f"{call}: {cause}", call.origin) from None


def named(call: Call, kind: str) -> dict[str, Any]:
    """A stock call's arguments, all by name."""
    if isinstance(call.name, Function):
        return dict(call.kwargs)
    names = _parameters(_class(call.name, kind, call.origin))
    positional = dict(zip(names, call.args, strict=False))
    if len(positional) < len(call.args) or positional.keys() & dict(call.kwargs).keys():
        raise InputError(f"{call}: too many arguments. It takes, in order: {', '.join(names)}.", call.origin)
    return positional | dict(call.kwargs)


def _argument(name: str, value: Any, origin: Key, stock: bool = False) -> Any:
    kind = name.rpartition("_")[2]
    if isinstance(value, Function):
        return dtypes.load(value)
    if isinstance(value, Call):
        fitting = (
            each for each in (kind, *_NAMESPACES) if each in _NAMESPACES and _plain(value.name) in _classes(each)
        )
        return make(value, next(fitting, kind if kind in _NAMESPACES else "layer"))
    if isinstance(value, tuple):
        return tuple(_argument(name, item, origin) for item in value)
    if stock and isinstance(value, str) and kind in ("initializer", "regularizer", "constraint"):
        return make(Call(value, origin=origin), kind)
    if stock and isinstance(value, str) and kind == "activation":
        known = [each for each in dir(keras.activations) if each not in ("get", "serialize", "deserialize")]
        if value.lower() not in known or value.startswith("_"):
            raise InputError(unknown("activation", value, known), origin)
        return value.lower()
    return value


def _plain(name: object) -> str:
    return plain_name(_SHORT.get(str(name).lower(), name))


@cache
def _classes(kind: str) -> dict[str, Any]:
    namespace, base = _NAMESPACES[kind]
    members: list[tuple[str, Any]] = [
        *inspect.getmembers(namespace, inspect.isclass),
        ("TableEmbedding", TableEmbedding),
    ]
    return {_plain(name): member for name, member in members if issubclass(member, base) and member is not base}


def _class(name: str, kind: str, origin: Key) -> Any:
    if kind == "layer" and _plain(name) in _REFUSED:
        raise InputError(f"{name} cannot stand in a list of layers: {_REFUSED[_plain(name)]}", origin)
    if _plain(name) not in _classes(kind):
        known = [*(member.__name__ for member in _classes(kind).values()), *(_SHORT if kind == "loss" else ())]
        raise InputError(unknown(kind, name, known), origin)
    return _classes(kind)[_plain(name)]


@cache
def _parameters(maker: Any) -> list[str]:
    parameters = inspect.signature(maker.__init__).parameters.values()
    return [
        each.name
        for each in parameters
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) and each.name != "layout"
    ][1:]
