"""The rows of the leaderboard, with their numbers both as values and as text, and the runs that went wrong."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median_low
from typing import Any
from urllib.parse import quote

from runner import wording
from runner.records import Run
from runner.report.findings import Entry, Findings
from runner.report.rivals import simplest
from runner.report.rows import of_trials
from runner.store.models import formula


@dataclass(frozen=True)
class Failure:
    """The runs that ended for one reason."""

    status: str
    reason: str
    trace: str
    runs: Sequence[str]


def address(folder: Path, page: Path) -> str:
    """The start of a link from the page to a file in a sweep's folder."""
    relative = os.path.relpath(folder, page.parent)
    return "" if relative == "." else f"{quote(Path(relative).as_posix())}/"


def rows(found: Findings, page: Path) -> list[dict[str, Any]]:
    simpler = simplest(found)
    folders = {store: address(store.folder, page) for store in {entry.store for entry in found.entries}}
    architectures = {name: place for place, name in enumerate(found.architectures)}
    listed = of_trials([entry.standing for entry in found.entries])
    return [
        {
            **_trial(entry, found),
            "listed": listed[place] | ({"sweep": entry.facts.name} if found.sweeps[1:] else {}),  # as `ls` has it
            "rank": place + 1,
            "architecture": architectures[entry.architecture],
            "folder": folders[entry.store],
            "mark": "best" if entry is found.leader else "simplest" if entry is simpler else "tied" * entry.tied,
        }
        for place, entry in enumerate(found.entries)
    ]


def _trial(entry: Entry, found: Findings) -> dict[str, Any]:
    standing = entry.standing
    seconds = fmean(run.seconds for run in standing.runs)
    best_epochs = [run.best_epoch for run in standing.runs if run.best_epoch]
    values = [standing.parameters.get(name) for name in found.varying]
    return {
        "name": standing.trial,
        "label": entry.label,
        "values": values,
        "settings": wording.settings(standing.parameters, found.varying),
        "score": standing.score,
        "scoreText": wording.number(standing.score),
        "interval": entry.interval,
        "intervalText": wording.span(entry.interval),
        "size": standing.runs[0].size,
        "seconds": seconds,
        "time": wording.duration(seconds),
        "status": standing.status,
        "epochs": min(run.epochs for run in standing.runs),
        "unit": standing.runs[0].unit,
        "repeated": entry.repeated,
        "bestEpoch": median_low(best_epochs) if best_epochs else None,
        "runs": [_run(run, entry) for run in standing.runs],
    }


def _run(run: Run, entry: Entry) -> dict[str, Any]:
    return {
        "name": run.name,
        "seed": run.seed,
        "fold": run.fold,
        "status": run.status,
        "score": wording.number(run.scores.get(entry.facts.metric)),
        "bestEpoch": run.best_epoch,
        "time": wording.duration(run.seconds),
        "note": run.reason.partition("\n")[0][:300] or formula(entry.store, run, most=4),
        "files": run.files,
    }


def failures(found: Findings) -> list[Failure]:
    """Failed runs, then diverged ones, grouped by the first line of their reason."""
    groups: dict[tuple[str, str], list[Run]] = {}
    for status in ("failed", "diverged"):
        for run in (run for entry in found.entries for run in entry.standing.runs if run.status == status):
            groups.setdefault((status, run.reason.partition("\n")[0]), []).append(run)
    return [
        Failure(status, reason, runs[0].reason.partition("\n")[2], [run.name for run in runs])
        for (status, reason), runs in groups.items()
    ]
