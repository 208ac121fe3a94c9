"""Where a sweep's files lie, and the lock that keeps two processes from running it at once."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError

# TensorBoard reads any file with `tfevents` in its name. A fixed name lets a run that is trained again replace it.
EVENTS = "events.out.tfevents.0.sweeplab"
EVENT_FOLDERS = ("", "train", "validation")


def run_folder(results: Path, name: str) -> Path:
    return results / "runs" / name


@dataclass(frozen=True)
class Folders:
    out: Path
    name: str

    @property
    def results(self) -> Path:
        return self.out / "experiments" / self.name

    @property
    def logs(self) -> Path:
        return self.out / "logs" / self.name

    @property
    def best(self) -> Path:
        return self.results / "best"

    @property
    def lock(self) -> Path:
        return self.results / "sweep.lock"

    def run(self, name: str) -> Path:
        return run_folder(self.results, name)

    def checkpoint(self, key: str) -> Path:
        return self.results / "checkpoints" / f"{key}.checkpoint"

    def holder(self) -> str | None:
        """The process number of whoever runs this sweep now. The system lifts the lock of a process that dies."""
        try:
            with self.lock.open() as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return file.read().strip() or "unknown"
        except FileNotFoundError:
            pass
        return None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the sweep, or refuse if another process does."""
        self.results.mkdir(parents=True, exist_ok=True)
        with self.lock.open("a") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    self.refuse_if_running()  # else it was only a reader, asking who holds it
            file.truncate(0)
            print(os.getpid(), file=file, flush=True)
            yield

    def refuse_if_running(self) -> None:
        if process := self.holder():
            raise InputError(f"the sweep {self.name!r} is being run by process {process}. Wait for it, or stop it.")
