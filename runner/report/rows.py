"""Runs and trials as flat rows, for results.csv, `ls` and the API."""

from collections.abc import Iterable, Mapping, Sequence
from math import fsum

from runner.ranking import Standing
from runner.records import COLUMNS, Run, Value

Row = dict[str, Value]
_LISTED = ("size", "runs", "current")  # the columns that results.csv lacks
_OWN = frozenset((*COLUMNS, *_LISTED))


def of_runs(runs: Sequence[Run], sized: bool = True) -> list[Row]:
    """All have the same keys. Without the model's size, these are the rows of results.csv."""
    headings = _headings(runs, _LISTED if sized else ())
    unknown = _prefixed(dict.fromkeys(name for run in runs for name in run.metrics))
    return [
        {
            "run": run.name,
            "trial": run.trial,
            "status": run.status,
            "architecture": run.architecture,
            **{heading: run.parameters.get(name) for name, heading in headings.items()},
            "seed": run.seed,
            "fold": run.fold,
            **unknown,
            **_prefixed(run.metrics),
            "best_epoch": run.best_epoch,
            "seconds": run.seconds,
            **({"size": run.size} if sized else {}),
        }
        for run in runs
    ]


def of_trials(standings: Sequence[Standing]) -> list[Row]:
    """Each metric is the mean over the trial's finished runs."""
    headings = _headings([run for entry in standings for run in entry.runs], _LISTED)
    return [
        {
            "trial": entry.trial,
            "status": entry.status,
            "architecture": entry.architecture,
            **{heading: entry.parameters.get(name) for name, heading in headings.items()},
            **_prefixed(_means(run for run in entry.runs if run.status == "done")),
            "runs": len(entry.runs),
            "seconds": fsum(run.seconds for run in entry.runs) / len(entry.runs),
            "size": entry.runs[0].size,
        }
        for entry in standings
    ]


def _headings(runs: Sequence[Run], more: Sequence[str]) -> dict[str, str]:
    """A parameter named like another column becomes `parameters.<name>`."""
    taken = {*COLUMNS, *more}.union(*(run.metrics for run in runs))
    names = dict.fromkeys(name for run in runs for name in run.parameters)
    return {name: f"parameters.{name}" if name in taken else name for name in names}


def _prefixed(metrics: Mapping[str, float | None]) -> Mapping[str, float | None]:
    """A tracked metric named like another column becomes `metrics.<name>`."""
    if _OWN.isdisjoint(metrics):
        return metrics
    return {f"metrics.{name}" if name in _OWN else name: value for name, value in metrics.items()}


def _means(runs: Iterable[Run]) -> dict[str, float]:
    values: dict[str, list[float]] = {}
    for run in runs:
        for name, value in run.scores.items():
            values.setdefault(name, []).append(value)
    return {name: fsum(each) / len(each) for name, each in values.items()}
