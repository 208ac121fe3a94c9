"""The report: statistics, then the data of each chart, then pages.

Importing this package, `rows` or `spreadsheet` is instant. NumPy, SciPy and Jinja2 load with `pages`.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runner.report.verdict import Verdict
    from runner.store.database import Store


def write(store: Store) -> Verdict:
    """Write report.html, report.md and results.csv into the sweep's folder, from the store alone."""
    from runner.report import pages

    return pages.write(store)


def compare(stores: Sequence[Store], path: Path) -> Verdict:
    """Write one page that ranks the trials of several sweeps, or refuse where their scores are not comparable."""
    from runner.report import pages

    return pages.compare(stores, path)
