"""Lets folds and similar recipes share one compiled program, since compiling takes most of a second.

The program is compiled for the largest fold and for a template recipe. Each run then brings its own rows and numbers.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from runner.folds import Fold
from runner.recipe import SCHEDULE_NUMBERS, Call, Recipe, plain_name
from runner.records import FINAL
from runner.sweep.data_source import Data

MOST_PADDED = 2**24  # values in a fold. Beyond that, a padded copy costs more than compiling does
PLACEHOLDER = 0.5
_SCHEDULES = "cosinedecay|cosinedecayrestarts|exponentialdecay|inversetimedecay|polynomialdecay"
# With these, a unit whose weights are all zero gives zero and gets no update, so it has no effect on the others.
_ZERO_AT_ZERO = ("linear", "relu", "leaky_relu", "tanh", "silu", "swish", "gelu", "elu", "selu")
_BY_ELEMENT = "sgd|adam|adamw|adamax|nadam|rmsprop|adagrad|adadelta|lion"


def padded_fold(data: Data, index: int) -> Fold:
    """A fold with the `capacity` that all folds of the data have in common."""
    fold, sizes = data.fold(index), data.facts.folds
    capacity = max(train for train, _ in sizes), max(held for _, held in sizes)
    if index == FINAL or len(sizes) == 1 or sum(capacity) * fold.for_network(True).train.x[0].size > MOST_PADDED:
        return fold
    return replace(fold, capacity=capacity, embedded=fold.embedded and replace(fold.embedded, capacity=capacity))


def template(recipe: Recipe, widen: bool) -> Recipe | None:
    """The recipe with placeholders for its dropout rates, penalties, weight decay and the numbers of its schedule.

    With `widen`, the hidden layers of a plain Dense network are rounded up in width too. None where the user's code or
    a callback could see the difference, and for `engine: fit`, which is plain Keras.
    """
    if recipe.callbacks or recipe.custom or recipe.engine == "fit" or isinstance(recipe.network, Call):
        return None
    layers, rate = tuple(map(_layer, recipe.network)), recipe.learning_rate
    hidden = [_activation_if_plain(layer) in _ZERO_AT_ZERO for layer in layers[:-1]]
    if widen and _is(recipe.optimizer, _BY_ELEMENT) and all(hidden) and _activation_if_plain(layers[-1]):
        layers = (*map(_widened, layers[:-1]), layers[-1])
    if isinstance(rate, Call) and _is(rate, _SCHEDULES):
        rate = _with_placeholders(rate, 2, SCHEDULE_NUMBERS)
    optimizer = _with_placeholders(recipe.optimizer, 0, ["weight_decay"])
    return replace(recipe, network=layers, optimizer=optimizer, learning_rate=rate)


def _is(call: Any, names: str) -> bool:
    return isinstance(call, Call) and bool(re.fullmatch(names, plain_name(call.name)))


def _with_placeholders(call: Call, positional: int, names: Collection[str]) -> Call:
    """Replace the numbers among the first `positional` arguments and those of these names."""

    def replaced(value: Any, chosen: bool) -> Any:
        return PLACEHOLDER if chosen and type(value) in (int, float) else value

    args = tuple(replaced(value, place < positional) for place, value in enumerate(call.args))
    return replace(call, args=args, kwargs=tuple((name, replaced(value, name in names)) for name, value in call.kwargs))


def _layer(call: Call) -> Call:
    arguments = [*call.args, *(value for _, value in call.kwargs)]
    if _is(call, "dropout") and len(arguments) == 1 and arguments[0] != 1:
        return _with_placeholders(call, 1, ["rate"])

    def argument(name: str, value: Any) -> Any:
        on_weights = name != "activity_regularizer" and _is(value, "l1|l2|l1l2")
        return _with_placeholders(value, 2, ["l1", "l2"]) if on_weights else value

    return replace(call, kwargs=tuple((name, argument(name, value)) for name, value in call.kwargs))


def _activation_if_plain(call: Call) -> str | None:
    """The activation of a Dense layer that has no other argument than that and its width."""
    given = dict(zip(("units", "activation", "more"), call.args, strict=False)) | dict(call.kwargs)
    activation, units = str(given.pop("activation", "linear")).lower(), given.pop("units", None)
    return activation if _is(call, "dense") and type(units) is int and not given else None


def _widened(call: Call) -> Call:
    """To 8 or a multiple of 16, which costs little: a processor computes that many numbers at once."""

    def rounded(units: int) -> int:
        return 8 if units <= 8 else units + -units % 16

    args = (*map(rounded, call.args[:1]), *call.args[1:])
    return replace(call, args=args, kwargs=tuple((n, rounded(v) if n == "units" else v) for n, v in call.kwargs))
