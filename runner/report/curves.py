"""Training curves: the mean over a trial's runs with a band, thinned so that a page can hold every trial's."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from runner.arrays import Array
from runner.report.findings import Entry, Findings
from runner.store.curves import Curve, aligned

DETAILED = 20  # the best trials keep full detail, however many others there are
MOST_BUCKETS = 120
BUCKETS_IN_ALL = 40_000
MOST_CURVES = 12  # of a trial


def stack(curves: Sequence[Array]) -> Array:
    """(runs, epochs), with NaN where a run had stopped or was not finite."""
    values = np.full((len(curves), max(map(len, curves), default=0)), np.nan)
    for row, curve in zip(values, curves, strict=True):
        row[: len(curve)] = curve
    values[np.isinf(values)] = np.nan
    return values


def thin(values: Array, buckets: int) -> Array:
    """The places to keep: both ends, and the lowest and highest of each bucket."""
    if len(values) <= 2 * buckets:
        return np.arange(len(values))
    starts, lengths = _buckets(len(values), buckets)
    kept = [np.array([0, len(values) - 1])]
    for extreme in (np.minimum, np.maximum):
        hits = np.flatnonzero(values == extreme.reduceat(values, starts).repeat(lengths))
        kept.append(hits[hits.searchsorted(starts)])
    return np.unique(np.concatenate(kept))


@lru_cache(maxsize=64)
def _buckets(length: int, buckets: int) -> tuple[Array, Array]:
    """Starts and lengths. They are narrower early on, where most happens and a log axis has most room."""
    edges = np.unique((np.linspace(0, 1, buckets + 1) ** 2.5 * length).astype(np.intp))
    return edges[:-1], np.diff(edges)


def rounded(values: Array, digits: int = 4) -> list[Any]:
    """Nested lists of numbers that print short. What is not finite becomes NaN, which a chart leaves out."""
    values = np.where(np.isfinite(values), values, np.nan).astype(np.float64)
    places = digits - 1 - np.floor(np.log10(np.abs(values), where=values != 0, out=np.zeros(values.shape)))
    scale = 10.0 ** np.clip(places, 0, 300)
    short: list[Any] = (np.round(values * scale) / scale).tolist()
    return short


def summarise(values: Array, buckets: int, steps: Array | None = None) -> dict[str, list[float]] | None:
    """The mean of (runs, epochs) and, of several runs, the lowest and highest up to each next kept epoch.

    `steps` are the places along the axis, by default the epochs from 1.
    A run that has stopped keeps its last value. Otherwise the mean would improve whenever a worse run left it.
    """
    present = np.isfinite(values)
    epochs = np.flatnonzero(present.any(axis=0))
    if not len(epochs):
        return None
    if not present.all():
        latest = np.maximum.accumulate(present * np.arange(values.shape[1]), axis=1)
        values = np.take_along_axis(values, latest, axis=1)
        present = np.isfinite(values)
    mean = values.sum(axis=0, where=present)[epochs] / present.sum(axis=0)[epochs]
    kept = thin(mean, buckets)
    curve = {"x": (epochs[kept] + 1 if steps is None else steps[epochs[kept]]).tolist(), "y": rounded(mean[kept])}
    if len(values) > 1:
        for edge, extreme in (("low", np.fmin), ("high", np.fmax)):
            curve[edge] = rounded(extreme.reduceat(extreme.reduce(values)[epochs], kept))
    return curve


def chosen(runs: Sequence[Mapping[str, Curve]], metric: str, others: bool) -> list[str]:
    """The names of the curves to draw: the losses, the ranking metric, and with `others` what else was logged."""
    logged = (name for run in runs for name, curve in run.items() if others and len(curve.steps) > 1)
    return list(dict.fromkeys(["loss", "val_loss", metric, *logged]))[:MOST_CURVES]


def summarise_all(runs: Sequence[Mapping[str, Curve]], names: Sequence[str], buckets: int) -> dict[str, Any]:
    """`summarise` for each of these names that any of the runs has."""
    summaries = {}
    for name in names:
        if curves := [run[name] for run in runs if name in run]:
            steps, values = _on_shared_steps(curves)
            summaries[name] = summarise(np.where(np.isinf(values), np.nan, values), buckets, steps)
    return {name: summary for name, summary in summaries.items() if summary}


def _on_shared_steps(curves: Sequence[Curve]) -> tuple[Array, Array]:
    steps = max((curve.steps for curve in curves), key=len)
    if all(np.array_equal(curve.steps, steps[: len(curve.steps)]) for curve in curves):  # as epochs are: no sorting
        return steps, stack([curve.values for curve in curves])
    steps, columns = aligned({str(place): curve for place, curve in enumerate(curves)})
    return steps, np.array(list(columns.values()))


def of_trials(found: Findings) -> list[dict[str, Any]]:
    """For each entry, its curves by name. Those of a script's own metrics are among them."""
    shared = min(MOST_BUCKETS, max(4, BUCKETS_IN_ALL // max(len(found.entries), 1)))
    return [_of_trial(e, MOST_BUCKETS if place < DETAILED else shared) for place, e in enumerate(found.entries)]


def _of_trial(entry: Entry, buckets: int) -> dict[str, Any]:
    runs = [entry.store.curves(run.name) for run in entry.standing.runs]
    return summarise_all(runs, chosen(runs, entry.facts.metric, others=entry.facts.state == "tracked"), buckets)
