"""The `parameters:` section: the values that each parameter may take."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runner.config.notation import is_notation
from runner.errors import InputError, Key, unknown
from runner.trial import Value

MAX_EPOCHS = 1_000_000
# The default loss follows from the task.
DEFAULTS: dict[str, Value] = {
    "learning_rate": 0.001,
    "epochs": 100,
    "optimizer": "adam",
    "loss": None,
    "batch_size": 32,
    "shuffle": True,
}
_DISTRIBUTIONS = ("uniform", "int_uniform", "log_uniform_values")


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool
    integer: bool


Domain = tuple[Value, ...] | Range


def read_space(parameters: Mapping[str, Any]) -> dict[str, Domain]:
    """Every parameter's domain, the standard ones first."""
    return {name: (value,) for name, value in DEFAULTS.items()} | {
        name: _domain(name, given) for name, given in parameters.items()
    }


def ends(domain: Domain) -> tuple[Value, ...]:
    """The values of a list, or the two ends of a range."""
    return (domain.low, domain.high) if isinstance(domain, Range) else domain


def _domain(name: str, given: Any) -> Domain:
    key: Key = ("parameters", name)
    if isinstance(given, dict):
        for form in given.keys() - {"value", "values", "min", "max", "distribution"}:
            raise InputError(unknown("key", form, ["value", "values", "min", "max", "distribution"]), (*key, form))
        if given.keys() - {"distribution"} == {"min", "max"}:
            return _range(name, given)
        if given.keys() not in ({"value"}, {"values"}):
            raise InputError("expected {value: ...}, {values: [...]} or {min: ..., max: ...}.", key)
        given = given["values"] if "values" in given else [given["value"]]
    values: dict[str, Value] = {}
    for index, item in enumerate(given if isinstance(given, list | tuple | range) else [given]):
        value = _checked(name, item, (*key, index))
        if repr(value) in values:
            raise InputError(f"{item!r} is listed twice.", (*key, index))
        values[repr(value)] = value
    if not values:
        raise InputError("the list is empty. Expected at least one value.", key)
    return tuple(values.values())


def _range(name: str, given: Mapping[str, Any]) -> Range:
    key = ("parameters", name)
    low, high = (_checked(name, given[end], (*key, end)) for end in ("min", "max"))
    if not isinstance(low, int | float) or not isinstance(high, int | float) or low >= high:
        raise InputError(f"expected numbers with min below max, got {low!r} and {high!r}.", key)
    whole = isinstance(low, int) and isinstance(high, int)
    distribution = given.get("distribution", "int_uniform" if whole else "uniform")
    if distribution not in _DISTRIBUTIONS:
        raise InputError(unknown("distribution", distribution, _DISTRIBUTIONS), (*key, "distribution"))
    if distribution == "int_uniform" and not whole:
        raise InputError("int_uniform needs whole numbers for min and max.", key)
    if distribution == "log_uniform_values" and low <= 0:
        raise InputError("log_uniform_values needs a min above 0.", key)
    integer = whole and (distribution != "uniform" or name in DEFAULTS)
    return Range(low, high, distribution == "log_uniform_values", integer)


def _checked(name: str, value: Any, key: Key) -> Value:
    """One value, in the type that its parameter has."""
    value = value.item() if hasattr(value, "item") else value  # NumPy's scalars, through the API
    if isinstance(value, list | tuple) and name not in DEFAULTS:
        return repr(tuple(value))  # such as a kernel size; read back as notation
    number = type(value) in (int, float) and math.isfinite(value)
    count = int(value) if number and value == int(value) and value >= 1 else None
    text = value if isinstance(value, str) and value.strip() else None
    flag = {"true": True, "yes": True, "false": False, "no": False}.get(str(value).lower())
    rules: dict[str, tuple[Value, str]] = {
        "learning_rate": (
            float(value) if number and value > 0 else text if text and is_notation(text) else None,
            "a number above 0, or a schedule such as CosineDecay(0.01, $steps)",
        ),
        "epochs": (count if count and count <= MAX_EPOCHS else None, f"a whole number from 1 to {MAX_EPOCHS:,}"),
        "batch_size": ("full" if value == "full" else count, "a whole number from 1, or `full`"),
        "shuffle": (flag, "true or false"),
        "optimizer": (text, "a name or a call, such as adam or SGD(momentum=0.9)"),
        "loss": (text, "a name or a call, such as mse or Huber(delta=2)"),
    }
    if name not in rules and (number or isinstance(value, str | bool | None)):
        return value  # type: ignore[no-any-return]
    checked, expected = rules.get(name, (None, "a finite number, a word or a call"))
    if checked is None:
        hint = " Write a list as [a, b]." if text and "," in text else ""
        raise InputError(f"expected {expected}, got {value!r}.{hint}", key)
    return checked
