"""Encodes columns as model inputs. The fitted encoding is plain JSON, so prediction runs the same code."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from runner.arrays import Array, sample_rows
from runner.folds import Scaling, Task
from runner.tables.dates import CALENDAR, DAY, YEAR, calendar, write_date
from runner.tables.numbers import write_number
from runner.tables.times import CLOCK, clock
from runner.tables.variables import Variable

Spec = Mapping[str, Any]  # one entry of `columns` in inputs.json

FORMATS = (1, 2)  # of inputs.json. 2 is written only where a column has an `origin`, a flag, a code or a time of day
BLOCK_CELLS = 1_000_000
MOST_ROUNDING = 2.5e-4  # that float32 may cause, in standard deviations of the column


def inputs_json(task: Task, specs: Sequence[Spec], how_read: Mapping[str, Any]) -> dict[str, Any]:
    """The content of inputs.json, which says how a raw table becomes the saved model's input."""
    return {
        "format": FORMATS[any("origin" in spec or spec["kind"] in ("missing", "code", "time") for spec in specs)],
        "task": task.kind,
        "targets": list(task.targets),
        "classes": list(task.classes),
        "inputs": [name for spec in specs for name in input_names(spec)],
        "columns": specs,
        **how_read,
    }


def needs_origin(variable: Variable) -> bool:
    """Whether a number, or a date's trend, varies too little for its size to be held in float32."""
    values = sample_rows(variable.values, 5000)
    if variable.kind not in ("number", "date") or not len(values := values[~np.isnan(values)]) or not np.ptp(values):
        return False
    values = calendar(values)[:, 0] if variable.kind == "date" else values
    return bool(np.abs(values - values.astype(np.float32)).max() > MOST_ROUNDING * values.std(dtype=np.float64))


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
    if variable.needs_origin:
        spec["origin"] = spec["fill"]
    if variable.kind == "date":
        spec |= {"dayfirst": variable.dayfirst, "parts": _calendar_parts(values)}
    return spec | ({"unit": variable.unit} if variable.kind == "number" else {})


def _calendar_parts(values: Array) -> list[str]:
    """The trend, and each cycle that the training rows cover in full: other cycles have unseen phases."""
    span, features = np.ptp(values) / DAY, calendar(values[:: max(1, len(values) // 9973)])
    cycles = {"season": span >= 330, "weekday": span >= 6, "hour": span >= 0.9}
    varied = {name.split()[0] for name, width in zip(CALENDAR, np.ptp(features, axis=0), strict=True) if width > 0.05}
    return ["year", *(name for name in CALENDAR[1:] if cycles[name.split()[0]] and name.split()[0] in varied)]


def widen(spec: Spec, shared: Spec) -> Spec:
    """`spec` with the inputs of `shared`, which was learned from more rows. Its scaling switches the added ones off."""
    if spec["kind"] == "category":
        unused = sorted(set(shared["levels"]) - set(spec["levels"]))
        return {**shared, "unused": unused} if unused else shared
    if spec["kind"] == "date" and spec["parts"] != shared["parts"]:
        unused = [part for part in shared["parts"] if part not in spec["parts"]]
        return {**spec, "parts": shared["parts"], "unused": unused}
    return spec


def input_columns(specs: Sequence[Spec]) -> dict[str, list[int]]:
    """The places of the inputs that each column of the table gives. An array of three or more axes has no entry."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(spec["name"] for spec in specs for _ in input_names(spec)):
        places.setdefault(name, []).append(place)
    return places


def input_names(spec: Spec) -> list[str]:
    if spec["kind"] in ("missing", "code"):
        return [f"{spec['name']}: {spec['kind']}"]
    if spec["kind"] == "category":
        return [f"{spec['name']}={level}" for level in spec["levels"]]
    if spec["kind"] == "date":
        trend = f"years since {write_date(spec['origin'])}" if "origin" in spec else "year"
        return [f"{spec['name']}: {part}" for part in (trend, *spec["parts"][1:])]
    if spec["kind"] == "time":
        return [f"{spec['name']}: {part}" for part in CLOCK]
    if "origin" in spec:
        return [f"({spec['name']} {'+' if spec['origin'] < 0 else '-'} {write_number(abs(spec['origin']))})"]
    return [] if spec["kind"] == "array" else [spec["name"]]


def level_slots(spec: Spec, variable: Variable) -> Array:
    """The one-hot input of each code, or -1 if unseen in training. The last entry is for missing values."""
    exact = {level: slot for slot, level in enumerate(spec["levels"])}
    return np.array([*(exact.get(level, -1) for level in variable.levels), -1])


def _encode_one(spec: Spec, variable: Variable, rows: Array) -> Array:
    values = variable.values[rows]
    if spec["kind"] == "missing":
        return np.asarray(np.isnan(values)[:, None], np.float32)
    if spec["kind"] == "code":
        return np.asarray(level_slots(spec, variable)[values][:, None] + 1, np.float32)
    if spec["kind"] == "category":
        return np.asarray(level_slots(spec, variable)[values][:, None] == np.arange(len(spec["levels"])))
    values = np.where(np.isnan(values), np.asarray(spec["fill"], values.dtype), values)
    if spec["kind"] == "date":
        times, values = values, calendar(values)[:, [CALENDAR.index(part) for part in spec["parts"]]]
        if "origin" in spec:
            values[:, 0] = (times - spec["origin"]) / YEAR
    elif spec["kind"] == "time":
        values = clock(values)
    elif "origin" in spec:
        values = values.astype(np.float64) - spec["origin"]
    return (values[:, None] if values.ndim == 1 else values).astype(np.float32, copy=False)


def encode_rows(
    specs: Sequence[Spec], variables: Sequence[Variable], rows: Array, scaling: Scaling | None = None
) -> Array:
    """The float32 model input of these rows. Scaling comes after rounding, as it does in the saved model."""
    if not specs:
        return np.empty((len(rows), 0), np.float32)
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
    """Standardise numbers and trends, if `scale`. Either way, switch off each input that is constant in `rows`."""
    parts = [identity(0), *(_scale_one(spec, v, rows, scale) for spec, v in zip(specs, variables, strict=True))]
    return Scaling(np.concatenate([part.mean for part in parts]), np.concatenate([part.scale for part in parts]))


def _scale_one(spec: Spec, variable: Variable, rows: Array, scale: bool) -> Scaling:
    scaling = identity(spec["shape"][-1] if "shape" in spec else len(input_names(spec)))
    if spec["kind"] == "code":
        return scaling
    if spec["kind"] == "category":
        slots = level_slots(spec, variable)[variable.values[rows]]
        counts = np.bincount(slots[slots >= 0], minlength=len(spec["levels"]))
        constant, first = (counts == 0) | (counts == len(rows)), counts > 0
    else:
        values = _flat(_encode_one(spec, variable, rows))
        constant, first = values.min(axis=0) == values.max(axis=0), values[0]
        cyclic = spec["kind"] in ("date", "time")
        if cyclic:
            constant[1:] = np.ptp(values[:, 1:], axis=0) < 1e-6  # the sine of noon is only nearly 0
        if "unused" in spec:
            constant |= np.isin(spec["parts"], spec["unused"])
        if scale and spec["kind"] not in ("boolean", "missing"):
            width = 1 if cyclic else None  # the sines and cosines are of a good size already
            standard = standardise(values[:, :width])
            scaling.mean[:width], scaling.scale[:width] = standard.mean, standard.scale
    return Scaling(np.where(constant, first, scaling.mean), np.where(constant, np.inf, scaling.scale))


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
