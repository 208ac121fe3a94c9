"""A sweep's history, as a DataFrame."""

from typing import TYPE_CHECKING

from runner.report.history import entries
from runner.results.sweeps import Sweep

if TYPE_CHECKING:
    import pandas as pd


def table(sweep: Sweep) -> pd.DataFrame:
    """One row per entry, by its number, with a column for each test metric."""
    import pandas as pd  # here, since the commands must start fast

    shown = ("note", "state", "changes", "trained", "winner", "run", "metric", "score")
    found = entries(sweep.store, sweep.facts)
    rows = [
        {"time": pd.to_datetime(start.time or None, unit="s", utc=True)}
        | {name: getattr(start, name) for name in shown}
        | dict(start.test)
        for start in found
    ]
    return pd.DataFrame(rows, pd.Index([start.number for start in found], name="entry"))
