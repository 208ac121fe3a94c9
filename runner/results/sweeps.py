"""Finding sweeps in a folder, and runs in a sweep."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from runner import ranking, wording
from runner.errors import InputError, unknown
from runner.records import Facts, Run
from runner.store import combined, history, locks, tags
from runner.store.database import Store
from runner.store.folders import Folders

if TYPE_CHECKING:
    from runner.store.curves import Curve


@dataclass(frozen=True)
class Sweep:
    """An open sweep, or a tag. `facts.state` is `interrupted` if the process that ran it was killed."""

    folders: Folders
    store: Store
    facts: Facts

    def best(self) -> Run:
        """The run in best/ or, of a tracked sweep, the first run of the leading trial."""
        if self.facts.best and (run := self.store.run(self.facts.best.run)):
            return run
        if self.facts.state == "tracked" and (leader := ranking.leader(self.store.runs(), self.facts)):
            return leader.runs[0]
        name, yet = self.folders.name, " yet" if self.facts.state == "running" else ""
        remedy = f"Name a run: `sweeplab ls {name} --runs --all` lists them."
        raise InputError(f"the sweep {name!r} has no winner{yet}. {remedy}")

    def label(self, run: Run) -> str:
        """What a user writes for this run: `SWEEP/RUN` or `SWEEP@TAG`."""
        name, tag, best = self.folders.name, self.folders.tag, self.facts.best
        sweep = f"{name}@{tag}" if tag else name
        return sweep if tag and best and best.run == run.name else f"{sweep}/{run.name}"

    def curves(self, run: Run) -> dict[str, Curve]:
        """Each log with its steps. A mean of models has those of its first member."""
        return self.store.curves(self.store.first_member(run).name)

    def metrics(self, run: Run) -> dict[str, float]:
        """A run's metrics, with test metrics if it is or once was the run in best/."""
        return {**run.metrics, **history.test_scores(self.store, run)}

    def find(self, piece: Run | str | None) -> Run:
        """The run that a name or an unambiguous piece of one stands for. The current config's runs are tried first.

        A trial's name stands for its model (see `combined.of_trial`), and no name for the best run.
        """
        piece = piece.name if isinstance(piece, Run) else piece
        if not piece or piece == "best" or (self.folders.tag and piece.endswith(f"@{self.folders.tag}")):
            return self.best()
        if run := self.store.run(piece):
            return run
        for earlier in (False, True):
            if found := _matching(self.store, self.store.runs(earlier), piece):
                break
        if len(found) == 1:
            return found[0]
        if not found:
            raise InputError(f"{self.folders.name}: {unknown('run', piece, (r.name for r in self.store.runs(True)))}")
        listed = wording.some([run.name for run in found])
        raise InputError(f"{piece!r} could be any of {len(found):,} runs. Give more of the name: {listed}")


def _matching(store: Store, runs: list[Run], piece: str) -> list[Run]:
    trials = ranking.by_trial(runs)
    if piece not in trials and (found := [run for run in runs if piece in run.name]):
        own = trials[found[0].trial]
        return [combined.of_trial(store, own)] if found[1:] and found == own else found
    chosen = [piece] if piece in trials else [trial for trial in trials if piece in trial]
    return [combined.of_trial(store, trials[trial]) for trial in chosen]


def names(out: Path) -> list[str]:
    return sorted(path.parent.name for path in (out / "experiments").glob("*/sweep.db"))


def find_folders(reference: str, out: Path) -> Folders:
    """Those of `SWEEP` or `SWEEP@TAG`."""
    known = names(out)
    if not known:
        raise InputError(f"there is no sweep in {out / 'experiments'}. Run one, or give the folder with --out.")
    if reference in known:
        return Folders(out, reference)
    name, at, tag = reference.rpartition("@")
    if name not in known:
        raise InputError(unknown("sweep", name if at else reference, known))
    if tag not in (tagged := tags.names(Folders(out, name))):
        remedy = "" if tagged else " It has none yet: `sweeplab tag` makes one."
        raise InputError(f"{name}: {unknown('tag', tag, tagged)}{remedy}")
    return Folders(out, name, tag)


@contextmanager
def open_sweep(name: str, out: Path) -> Iterator[Sweep]:
    """Open `SWEEP`, or `SWEEP@TAG`, which is like a sweep of one model. This writes nothing."""
    folders = find_folders(name, out)
    with Store(folders.results) as store:
        facts = store.facts()
        if facts.state == "running" and not locks.holder(folders.results):
            facts = replace(facts, state="interrupted")
        yield Sweep(folders, store, facts)


@contextmanager
def open_run(reference: str, out: Path) -> Iterator[tuple[Sweep, Run]]:
    """Open `SWEEP/RUN`, `SWEEP@TAG`, or the best run of `SWEEP`."""
    name, _, piece = reference.partition("/")
    with open_sweep(name, out) as sweep:
        yield sweep, sweep.find(piece)


@dataclass(frozen=True)
class Overview:
    """A sweep in one line. The state of one that cannot be opened is `unreadable`, and `problem` says why."""

    name: str
    state: str
    runs: int = 0
    planned: int = 0
    metric: str = ""
    score: float | None = None  # of the best single trial
    best: str = ""  # that trial
    ensemble: float | None = None  # the score of the ensemble, if best/ holds one
    updated: float = 0.0
    problem: str = ""
    statuses: Mapping[str, int] = field(default_factory=dict)  # how many runs have each
    note: str = ""  # the latest
    tags: Sequence[str] = ()

    @property
    def progress(self) -> str:
        unfinished = self.state != "finished" and self.runs < self.planned
        return f"{self.runs:,} of {self.planned:,}" if unfinished else f"{self.runs:,}"


def overview(name: str, out: Path) -> Overview:
    try:
        with open_sweep(name, out) as sweep:
            facts, runs = sweep.facts, sweep.store.runs()
            noted: Sequence[Run | history.Start] = runs if facts.state == "tracked" else history.starts(sweep.store)
            leader = ranking.leader(runs, facts)
            ensemble = leader and combined.ensemble(sweep.store, facts, leader.trial)
    except (InputError, sqlite3.DatabaseError, OSError) as error:
        return Overview(name, "unreadable", problem=str(error))
    return Overview(
        name,
        state="running" if any(run.status == "running" for run in runs) else facts.state,
        runs=len(runs),
        planned=facts.planned,
        metric=facts.metric,
        score=leader.score if leader else None,
        best=leader.trial if leader else "",
        ensemble=ensemble.metrics.get(facts.metric) if ensemble else None,
        updated=facts.updated,
        statuses=dict(Counter(run.status for run in runs)),
        note=next((each.note for each in reversed(noted) if each.note), ""),
        tags=tags.names(sweep.folders),
    )


def overviews(out: Path) -> list[Overview]:
    """Every sweep, the latest first."""
    return sorted((overview(name, out) for name in names(out)), key=lambda each: -each.updated)
