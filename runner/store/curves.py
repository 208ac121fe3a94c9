"""A metric's values at the steps where they were logged."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from runner.arrays import Array


class Curve(NamedTuple):
    steps: Array
    values: Array

    def encoded(self) -> tuple[bytes, bytes]:
        return self.steps.astype("<i8").tobytes(), self.values.astype("<f8").tobytes()

    def in_order(self) -> Curve:
        """With rising steps, and for a step that was logged twice, the later value."""
        if (np.diff(self.steps) > 0).all():
            return self
        steps, places = np.unique(self.steps[::-1], return_index=True)
        return Curve(steps, self.values[::-1][places])

    def best_step(self, higher: bool) -> int | None:
        finite = np.isfinite(self.values)
        values = self.values[finite] * (-1 if higher else 1)
        return int(self.steps[finite][values.argmin()]) if len(values) else None


def decoded(rows: Iterable[tuple[str, bytes, bytes]]) -> dict[str, Curve]:
    """Join each metric's encoded pieces, which come oldest first."""
    pieces: dict[str, tuple[bytearray, bytearray]] = {}
    for name, steps, values in rows:
        own = pieces.setdefault(name, (bytearray(), bytearray()))
        own[0].extend(steps)
        own[1].extend(values)
    return {name: Curve(np.frombuffer(s, "<i8"), np.frombuffer(v, "<f8")).in_order() for name, (s, v) in pieces.items()}


def by_epoch(history: Mapping[str, Array]) -> dict[str, Curve]:
    return {name: Curve(np.arange(1, len(values) + 1), values) for name, values in history.items()}


def aligned(curves: Mapping[str, Curve]) -> tuple[Array, dict[str, Array]]:
    """Every step that any curve has, and each curve's values at those steps, with NaN where it has none."""
    steps = np.unique(np.concatenate([np.empty(0, np.int64), *(curve.steps for curve in curves.values())]))
    columns = {name: np.full(len(steps), np.nan, curve.values.dtype) for name, curve in curves.items()}
    for name, curve in curves.items():
        columns[name][steps.searchsorted(curve.steps)] = curve.values
    return steps, columns
