"""A sweep's history: an entry for each start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from runner import ranking
from runner.records import Facts, Run
from runner.store.database import Store

_KIND = "start"
ENSEMBLE = "ensemble"  # as the winner of a start


@dataclass(frozen=True)
class Start:
    number: int  # counted from 1
    time: float  # seconds since 1970
    state: str  # `running`, `finished` or `interrupted`. Of a tracked run, its status
    note: str = ""
    command: str = ""
    changes: Sequence[str] = ()  # in the config, the data or the code, since the start before
    trained: int = 0  # runs
    winner: str = ""  # a trial, or `ENSEMBLE`
    run: str = ""  # the one that best/ held
    metric: str = ""
    higher: bool = False
    score: float | None = None  # the winner's `metric`
    test: Mapping[str, float] = field(default_factory=dict)  # as in `Best`
    data: str = ""  # fingerprint: scores are comparable where it is equal
    config: str = ""  # as YAML

    @property
    def test_score(self) -> float | None:
        """What `metric` measures, on the test rows."""
        return self.test.get(on_test_rows(self.metric))


def on_test_rows(metric: str) -> str:
    """`test_rmse` for `val_rmse`."""
    return f"test_{metric.removeprefix('val_')}"


def put(store: Store, start: Start) -> None:
    store.put_document(_KIND, f"{start.number:09}", start)


def starts(store: Store, last: int = -1) -> list[Start]:
    """Oldest first: all, or the `last` so many. A sweep stored before format 3 has one, for its latest start."""
    if stored := store.documents(_KIND, last):
        return [Start(**fields) for fields in stored]
    if not (facts := store.facts_if_any()) or facts.state == "tracked":
        return []
    origin, runs = store.provenance(facts.provenance), store.runs()
    start = begun(1, facts, origin.command if origin else "")
    return [start if facts.state == "running" else ended(start, facts, store, runs, len(runs))]


def begun(number: int, facts: Facts, command: str) -> Start:
    data = facts.data.fingerprint if facts.data else ""
    start = Start(number, facts.updated, "running", command=command, data=data, config=facts.config_text)
    return replace(start, metric=facts.metric, higher=facts.higher)


def ended(start: Start, facts: Facts, store: Store, runs: Sequence[Run], trained: int) -> Start:
    """The entry with its outcome. `runs` are those of its config."""
    start, best = replace(start, state=facts.state, trained=trained), facts.best
    if not best or not (leader := ranking.leader(runs, facts)):
        return start
    start = replace(start, winner=leader.trial, run=best.run, score=leader.score, test=best.test)
    ensemble = store.run(best.run) if best.weights else None
    return replace(start, winner=ENSEMBLE, score=ensemble.metrics.get(facts.metric)) if ensemble else start


def test_scores(store: Store, run: Run) -> Mapping[str, float]:
    """Those of a run that is in best/, or that an earlier start put there."""
    if (best := store.facts().best) and best.run == run.name and best.test:
        return best.test
    return next((start.test for start in reversed(starts(store)) if start.run == run.name and start.test), {})
