"""Variables to model inputs. What is learned from training rows is plain JSON, so prediction runs the same code."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from runner.data.dates import CALENDAR, DAY, calendar
from runner.data.variables import Variable
from runner.dataset import Array, Scaling

Spec = Mapping[str, Any]  # one entry of `columns` in inputs.json

BLOCK_CELLS = 1_000_000


def learn(variable: Variable, rows: Array) -> Spec:
    """How to encode a variable, from these rows alone."""
    spec: dict[str, Any] = {"name": variable.name, "kind": variable.kind}
    values = variable.values[rows]
    if variable.kind == "category":
        return spec | {"levels": [variable.levels[code] for code in np.unique(values[values >= 0])]}
    if variable.kind == "array":
        fill = np.nansum(_flat(values), axis=0, dtype=np.float64) / np.maximum(1, (~np.isnan(_flat(values))).sum(0))
        spec |= {"shape": list(values.shape[1:]), "fill": fill.tolist()}
    values = values[~np.isnan(values)]
    values = values if len(values) else np.zeros(1)
    spec["range"] = [float(values.min()), float(values.max())]
    if variable.kind != "array":
        middle = (len(values) - 1) // 2  # the lower median is a value that occurs: a boolean, or a whole day
        spec["fill"] = float(np.partition(values, middle)[middle])
    if variable.kind == "date":
        spec |= {"dayfirst": variable.dayfirst, "parts": _calendar_parts(values)}
    return spec | ({"unit": variable.unit} if variable.kind == "number" else {})


def _calendar_parts(values: Array) -> list[str]:
    """The trend, and each cycle that the training rows go round: of any other, the future holds unseen phases."""
    span, features = np.ptp(values) / DAY, calendar(values[:: max(1, len(values) // 9973)])
    cycles = {"season": span >= 330, "weekday": span >= 6, "hour": span >= 0.9}
    varied = {name.split()[0] for name, spread in zip(CALENDAR, np.ptp(features, axis=0), strict=True) if spread > 0.05}
    return ["year", *(name for name in CALENDAR[1:] if cycles[name.split()[0]] and name.split()[0] in varied)]


def input_names(spec: Spec) -> list[str]:
    if spec["kind"] == "category":
        return [f"{spec['name']}={level}" for level in spec["levels"]]
    if spec["kind"] == "date":
        return [f"{spec['name']}: {part}" for part in spec["parts"]]
    return [] if spec["kind"] == "array" else [spec["name"]]


def level_slots(spec: Spec, variable: Variable) -> Array:
    """For each of a variable's codes its one-hot input, or -1 if training never saw it. The last is for gaps."""
    exact = {level: slot for slot, level in enumerate(spec["levels"])}
    return np.array([*(exact.get(level, -1) for level in variable.levels), -1])


def _encode_one(spec: Spec, variable: Variable, rows: Array) -> Array:
    values = variable.values[rows]
    if spec["kind"] == "category":
        hot: Array = level_slots(spec, variable)[values][:, None] == np.arange(len(spec["levels"]))
        return hot
    values = np.where(np.isnan(values), np.asarray(spec["fill"], values.dtype), values)
    if spec["kind"] == "date":
        values = calendar(values)[:, [CALENDAR.index(part) for part in spec["parts"]]]
    return (values[:, None] if values.ndim == 1 else values).astype(np.float32, copy=False)


def encode_rows(
    specs: Sequence[Spec], variables: Sequence[Variable], rows: Array, scaling: Scaling | None = None
) -> Array:
    """The float32 model input of these rows. Scaling comes after rounding, as it does in the saved model."""
    shape = specs[0].get("shape") or [sum(len(input_names(spec)) for spec in specs)]
    x = np.empty((len(rows), *shape), np.float32)
    step = max(64, BLOCK_CELLS // max(1, int(np.prod(shape))))
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        parts = [_encode_one(spec, variable, block) for spec, variable in zip(specs, variables, strict=True)]
        raw = np.concatenate(parts, axis=-1, dtype=np.float32)
        x[start : start + step] = scaling.apply(raw) if scaling else raw
    return x


def input_scaling(specs: Sequence[Spec], variables: Sequence[Variable], rows: Array, scale: bool) -> Scaling:
    parts = []
    for spec, variable in zip(specs, variables, strict=True):
        if scale and spec["kind"] == "date":
            # The sines and cosines are of a good size already.
            trend, rest = standardise(_encode_one(spec, variable, rows)[:, :1]), identity(len(spec["parts"]) - 1)
            parts += [trend, rest]
        elif scale and spec["kind"] in ("number", "array"):
            parts.append(standardise(_encode_one(spec, variable, rows)))
        else:
            parts.append(identity(spec["shape"][-1] if "shape" in spec else len(input_names(spec))))
    return Scaling(np.concatenate([part.mean for part in parts]), np.concatenate([part.scale for part in parts]))


def standardise(values: Array) -> Scaling:
    """Along the last axis. A constant scales by 1."""
    values = _flat(values)
    constant = values.min(axis=0) == values.max(axis=0)
    mean, deviation = values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64)
    return Scaling(np.where(constant, values[0], mean), np.where(constant | (deviation == 0), 1.0, deviation))


def identity(width: int) -> Scaling:
    return Scaling(np.zeros(width), np.ones(width))


def _flat(values: Array) -> Array:
    return values.reshape(-1, values.shape[-1])
