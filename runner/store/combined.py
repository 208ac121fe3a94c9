"""Records the weighted mean of several runs' models as a run of its own, which no config lists."""

from collections.abc import Sequence
from dataclasses import replace
from math import fsum

from runner.records import FINAL, Facts, Run, digest
from runner.store.database import Store


def of_trial(store: Store, runs: Sequence[Run]) -> Run:
    """The model that a trial's name stands for: its first seed and, with folds, the mean of that seed's fold models."""
    members = [run for run in runs if run.seed == runs[0].seed and run.has_fold] or [runs[0]]
    if len(members) == 1 or any(run.status != "done" for run in members):
        return members[0]
    members.sort(key=lambda run: run.fold)
    if _is_ordered(store, members[0]):  # the earlier folds know less of the recent rows
        return members[-1]
    if any(store.inputs(run) != store.inputs(members[0]) for run in members):  # as format 1 stored its folds
        return members[0]
    first, identity = members[0], digest([run.digest for run in members])
    name = f"{first.trial.rpartition('-')[0]}-s{first.seed}-mean-{identity[:6]}"
    shared = [name for name in first.scores if name.startswith("val_") and all(name in r.scores for r in members)]
    return store.run(name) or replace(
        first,
        name=name,
        digest=identity,
        fold=FINAL,
        members={run.name: 1 / len(members) for run in members},
        metrics={name: fsum(run.scores[name] for run in members) / len(members) for name in shared},
        cross_scores={},
        threshold=mean_threshold(members),
        seconds=fsum(run.seconds for run in members),
        size=len(first.line) or sum(run.size for run in members),
        line=[fsum(values) / len(members) for values in zip(*(run.line for run in members), strict=True)],
        files=(),
        checksums={},
    )


def ensemble(store: Store, facts: Facts, leader: str) -> Run | None:
    """The ensemble in best/. None if it was made while another trial than `leader` led, as by an earlier start."""
    best = facts.best
    return store.run(best.run) if best and best.weights and best.trial == leader else None


def mean_threshold(runs: Sequence[Run]) -> float | None:
    """For a model that has no validation rows of its own: the mean of those that its fold models' rows picked."""
    picked = [run.threshold for run in runs if run.threshold is not None]
    return fsum(picked) / len(picked) if picked else None


def _is_ordered(store: Store, run: Run) -> bool:
    """Whether the folds that this run belongs to chain forward in time."""
    origin = store.provenance(run.provenance)
    return bool(origin and "ordered" in (origin.split, origin.config.get("data", {}).get("split")))
