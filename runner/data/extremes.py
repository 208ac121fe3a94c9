"""Detects outliers that would dominate a column's scaling, such as 999999 for "unknown".

A distance in standard deviations would refuse every heavy tail. So the jump to the farthest values is measured
against the steps between the next farthest, on a log scale, where a Pareto tail has steps of a known distribution.
"""

import re
from collections.abc import Callable

import numpy as np

from runner.arrays import Array, sample_rows
from runner.tables.dates import write_date
from runner.tables.numbers import write_number
from runner.tables.table import Table
from runner.tables.variables import Variable

MOST_VALUES = 5  # distinct ones: more are a part of the column
MIN_JUMP = 10  # times the next distance from the median
TAIL_ROWS = 30
MIN_STEP = 0.2  # rounded values have ties, which would make any jump look impossible
MARKER = re.compile(r"-?9{3,}(\.9+)?|(1753|1800|1900|1970)-01-01|(1899|2099|2999)-12-3[01]")


def refuse_extremes(table: Table, variable: Variable, rows: Array) -> None:
    """`rows` are the positions in `table` of the values that are in use."""
    values = variable.values[rows] if len(rows) < len(variable.values) else variable.values
    write: Callable[[float], str] = write_date if variable.kind == "date" else write_number
    if variable.kind not in ("number", "date") or (at := _first_extreme(values, write)) is None:
        return
    text, others = write(float(str(values[at]))), values[~np.isnan(values) & (values != values[at])]
    raise table.error(
        int(rows[at]),
        f"{variable.name!r} holds {text}, far from its other values (most are "
        f"{variable.span(*np.quantile(others, [0.05, 0.95], method='nearest'))}). If it marks a missing value, add "
        f"{text} to `data.missing`. If it is a mistake, fix it. "
        f"If it is real, add {variable.name!r} to `data.extreme`.",
        ("data", "missing"),
    )


def _first_extreme(values: Array, write: Callable[[float], str]) -> int | None:
    sample = sample_rows(values, 2000)
    if not len(sample := sample[~np.isnan(sample)]):
        return None
    centre = np.float64(np.quantile(sample, 0.5, method="lower"))
    usual = np.unique(np.abs(sample[sample != centre] - centre))
    farthest = max(np.nanmax(values) - centre, centre - np.nanmin(values))
    if len(usual) and farthest < MIN_JUMP * usual[(len(usual) - 1) // 2]:
        return None
    distances = np.abs(values - centre)
    ranked = np.sort(distances[distances > 0])[::-1]
    for count in np.flatnonzero(ranked[:-1] > ranked[1:])[:MOST_VALUES] + 1:
        if ranked[count - 1] < MIN_JUMP * ranked[count]:
            continue
        far = np.flatnonzero(distances >= ranked[count - 1])
        markers = all(MARKER.fullmatch(write(value)) for value in np.unique(values[far]))
        # A usual marker needs less proof, and may stand in many rows.
        if (markers or count <= max(3, len(values) / 100)) and _jump_probability(ranked, count) < (
            0.02 if markers else 1e-6
        ):
            return int(far[0])
    return None


def _jump_probability(ranked: Array, count: int) -> float:
    """How often a tail like that after the first `count` distances would end in so large a jump."""
    size = min(TAIL_ROWS, (len(ranked) - count) // 2)
    if size < 3:
        return 1.0
    logs = np.log(ranked[count - 1 : count + size + 1])
    step = max(MIN_STEP, (logs[1:-1] - logs[-1]).mean())  # Hill's estimator
    return float((1 + (logs[0] - logs[1]) / (size * step)) ** -size)
