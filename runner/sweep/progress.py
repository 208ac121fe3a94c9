"""Tracks a sweep's progress and best trial so far, and defines their listener."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from runner import ranking
from runner.messages import Done, Failed, Message, Progress, Train
from runner.ranking import Standing
from runner.records import DataFacts, Facts, Run

if TYPE_CHECKING:
    from runner.sweep.naming import PlannedRun


class ProgressListener:
    """This base class ignores everything."""

    def read(self, data: DataFacts) -> None:
        """The data is read, and the config has passed its checks."""

    def note(self, text: str) -> None:
        """Something that the user should know, said once."""

    def advanced(self, share: float, facts: Facts, recorded: int, leader: Standing | None) -> None:
        """`share` of the work is done, and `recorded` of `facts.planned` runs."""

    def ended(self, runs: Sequence[Run]) -> None:
        """These runs were just recorded."""


class SweepProgress:
    def __init__(self, facts: Facts, runs: Mapping[str, Run]) -> None:
        """`runs` are the stored ones, which grow."""
        self._facts, self._runs = facts, runs
        self._trials: Mapping[str, Sequence[PlannedRun]] = {}
        self._earlier = 0  # runs of the batches before
        self._work = self._left = 0.0  # of this batch, in guessed seconds
        self._reached: dict[str, float] = {}  # the share of each running job
        self.recorded: set[str] = set()
        self.leader: Standing | None = None

    def begin(self, trials: Mapping[str, Sequence[PlannedRun]], jobs: Iterable[Train]) -> None:
        """A batch: its trials by the name of each run, and the jobs that it needs."""
        self._earlier, self._trials = self._earlier + len(self._trials), trials
        self._work = self._left = sum(job.seconds for job in jobs)

    def follow(self, job: Train, message: Message) -> None:
        before = self._reached.pop(job.key, 0.0)
        if isinstance(message, Progress):
            self._reached[job.key] = message.epoch / min(job.recipe.epochs, job.pause or job.recipe.epochs)
        elif not isinstance(message, Done | Failed):
            self._reached[job.key] = before
        self._left -= job.seconds * (self._reached.get(job.key, 1.0) - before)

    def count(self, names: Iterable[str]) -> None:
        """Note recorded runs, and whether a trial that they complete takes the lead."""
        names = [name for name in names if name in self._trials and name in self._runs]
        self.recorded.update(names)
        for trial in {id(self._trials[name]): self._trials[name] for name in names}.values():
            if trial[-1].name in self.recorded and (standing := self.standing(trial)):
                rival = self.leader.runs if self.leader and self.leader.trial != standing.trial else ()
                self.leader = ranking.rank([*rival, *standing.runs], self._facts)[0]

    def standing(self, trial: Sequence[PlannedRun]) -> Standing | None:
        """None unless the trial is complete."""
        runs = [self._runs[run.name] for run in trial if run.name in self._runs]
        return found if runs and (found := ranking.standing(runs, self._facts)).complete else None

    @property
    def share(self) -> float:
        """Of the planned work, as far as it is known."""
        done = 1 - max(0.0, self._left) / self._work if self._work else 1.0
        return (self._earlier + done * len(self._trials)) / self._facts.planned if self._facts.planned else 0.0
