"""Estimates, without making the split, whether an input could be constant in the training rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from runner.arrays import Array, sample_rows
from runner.data.encoding import learn
from runner.tables.dates import CALENDAR, calendar
from runner.tables.variables import Variable

SAMPLE_ROWS = 5000
NEGLIGIBLE_CHANCE = 1e-9


def may_be_constant(features: Sequence[Variable], rows: Array, groups: Array | None, held: float) -> bool:
    """Whether holding out this share of `rows`, or groups, could leave an input constant. True if in doubt.

    Making the split would tell for certain, but scikit-learn is slow to import.
    """
    units = len(rows) if groups is None else int(groups.max()) + 1
    # An input is safe where more units differ from the rest than are held back, or than chance would ever hold back.
    enough = min(held * units + 2, np.log(NEGLIGIBLE_CHANCE) / np.log(held)) if held else 1
    rows = sample_rows(rows, SAMPLE_ROWS)
    owners = None if groups is None else groups[rows]
    return any(_differing(values, owners) < enough for feature in features for values in _inputs(feature, rows))


def _inputs(feature: Variable, rows: Array) -> Iterator[Array]:
    """For each input, a value a row that is constant wherever the input is."""
    values = feature.values[rows]
    if feature.kind == "array":
        yield from values.reshape(len(rows), -1, values.shape[-1]).mean(axis=1).T
    elif feature.kind == "date":
        cycles = [CALENDAR.index(part) for part in learn(feature, rows)["parts"][1:]]
        yield from (values, *calendar(values)[:, cycles].round(5).T)
    else:
        yield values


def _differing(values: Array, groups: Array | None) -> int:
    """How many rows, or groups, hold anything but the commonest value."""
    present = ~np.isnan(values)
    values, units = values[present], int(present.sum())
    if groups is not None:
        ends = pd.Series(values).groupby(groups[present]).agg(["min", "max"])
        values, units = ends["min"][ends["min"] == ends["max"]].to_numpy(), len(ends)
    return units - int(np.unique(values, return_counts=True)[1].max(initial=0))
