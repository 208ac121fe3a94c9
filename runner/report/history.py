"""The entries of a sweep's history, and the chart of their scores."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from runner import wording
from runner.records import Facts, Run
from runner.store import changes, history, tags
from runner.store.database import Store
from runner.store.folders import Folders
from runner.store.history import Start

MOST_SHOWN = 200  # entries in a report


def entries(store: Store, facts: Facts) -> list[Start]:
    """Oldest first. A tracked sweep has an entry for each run."""
    if facts.state == "tracked":
        return _of_tracked_runs(store, facts)
    starts = history.starts(store)
    unfinished = [place for place, start in enumerate(starts) if start.state == "running"]
    times = [run.updated for run in store.runs(earlier=True) if not run.members] if unfinished else []
    for place in unfinished:  # it is running now, or was killed before it could write its outcome
        start, is_last = starts[place], place == len(starts) - 1
        until = math.inf if is_last else starts[place + 1].time
        state = "running" if is_last and facts.state == "running" else "interrupted"
        starts[place] = replace(start, state=state, trained=sum(start.time <= time < until for time in times))
    return starts


def _of_tracked_runs(store: Store, facts: Facts) -> list[Start]:
    runs = sorted(store.runs(), key=_began)
    origins = {key: store.provenance(key) for key in {run.provenance for run in runs}}
    starts = []
    for number, (before, run) in enumerate(zip([None, *runs], runs, strict=False), 1):
        old, new = before and origins[before.provenance], origins[run.provenance]
        changed = changes.in_parameters(_settings(before), _settings(run)) if before else []
        changed += changes.between(old, new, None, None) if old and new else []
        score = run.metrics.get(facts.metric) if run.status == "done" else None
        start = Start(number, _began(run), run.status, run.note, new.command if new else "", changed, trained=1)
        starts.append(
            replace(start, winner=run.name, run=run.name, metric=facts.metric, higher=facts.higher, score=score)
        )
    return starts


def _began(run: Run) -> float:
    return run.updated and run.updated - run.seconds


def _settings(run: Run) -> dict[str, object]:
    return {"architecture": run.architecture, "seed": run.seed, **run.parameters}


def charted(starts: Sequence[Start]) -> list[Start]:
    """The entries that have a score in the latest metric."""
    scored = [start for start in starts if start.score is not None]
    return [start for start in scored if start.metric == scored[-1].metric]


def on_new_data(scored: Sequence[Start]) -> list[Start]:
    """The entries whose data or split differs from that of the one before."""
    return [start for before, start in pairwise(scored) if start.data != before.data]


def lines(scored: Sequence[Start]) -> dict[str, list[tuple[int, float]]]:
    """The ranking score and, where there is one, the test score, each with its entry's number."""
    metric = scored[-1].metric
    ranking = [(start.number, start.score) for start in scored if start.score is not None]
    test = [(start.number, start.test_score) for start in scored if start.test_score is not None]
    return {metric: ranking} | ({history.on_test_rows(metric): test} if test else {})


def section(store: Store, facts: Facts) -> dict[str, Any] | None:
    """What history.html shows. None while there is nothing to tell beyond the rest of the report."""
    starts, tagged = entries(store, facts), tags.of_sweep(Folders(store.folder.parent.parent, store.folder.name))
    if len(starts) < 2 and not tagged and not any(start.note for start in starts):
        return None
    shown = starts[-MOST_SHOWN:]
    return {
        "unit": "run" if facts.state == "tracked" else "start",
        "starts": shown[::-1],
        "earlier": len(starts) - len(shown),
        "tested": any(start.test_score is not None for start in shown),
        "tags": tagged,
        "chart": _chart(scored) if len(scored := charted(shown)) > 1 else None,
    }


def _chart(scored: Sequence[Start]) -> dict[str, Any]:
    """Places are in percent of the plot's width and height. No line joins two scores on different data."""
    curves, breaks = lines(scored), [start.number for start in on_new_data(scored)]
    values = [value for points in curves.values() for _, value in points]
    low, high, first, last = min(values), max(values), scored[0].number, scored[-1].number

    def x(number: float) -> float:
        return round(100 * (number - first) / (last - first), 2)

    def y(value: float) -> float:
        return round(100 * (high - value) / (high - low), 2) if high > low else 50

    def line(name: str, points: Sequence[tuple[int, float]]) -> dict[str, Any]:
        joined = [(a, b) for a, b in pairwise(points) if not any(a[0] < number <= b[0] for number in breaks)]
        dots = [(x(number), y(value), f"{number}: {name} {wording.number(value)}") for number, value in points]
        return {"name": name, "dots": dots, "segments": [(x(a[0]), y(a[1]), x(b[0]), y(b[1])) for a, b in joined]}

    return {
        "lines": [line(name, points) for name, points in curves.items()],
        "breaks": [x(number - 0.5) for number in breaks],
        "x_ticks": [(x(number), number) for number in range(first, last + 1, (last - first) // 12 + 1)],
        "y_ticks": [(y(value), wording.number(value)) for value in dict.fromkeys((low, (low + high) / 2, high))],
        "higher": scored[-1].higher,
    }
