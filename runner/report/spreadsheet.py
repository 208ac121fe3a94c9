"""results.csv, and the guard that keeps text from running as a formula."""

import csv
import io
import re
from collections.abc import Sequence

from runner.trial import Run, Value

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")


def cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate. Numbers stay as they are."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def results(runs: Sequence[Run]) -> str:
    """A row a run, at full precision. A parameter named like another column becomes `parameters.<name>`."""
    first, middle, last = ["run", "trial", "status", "architecture"], ["seed", "fold"], ["best_epoch", "seconds"]
    parameters = list(dict.fromkeys(name for run in runs for name in run.parameters))
    metrics = list(dict.fromkeys(name for run in runs for name in run.metrics))
    taken = {*first, *middle, *metrics, *last}
    headings = [f"parameters.{name}" if name in taken else name for name in parameters]
    rows: list[Sequence[Value]] = [[*first, *headings, *middle, *metrics, *last]]
    for run in runs:
        settings, scores = map(run.parameters.get, parameters), map(run.metrics.get, metrics)
        identity = [run.name, run.trial, run.status, run.architecture]
        rows.append([*identity, *settings, run.seed, run.fold, *scores, run.best_epoch, round(run.seconds, 6)])
    text = io.StringIO()
    csv.writer(text).writerows([cell(value) if isinstance(value, str) else value for value in row] for row in rows)
    return text.getvalue()
