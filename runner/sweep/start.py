"""Starts a sweep. The workers are started before the slow imports and the reading of the data, so that they overlap."""

import os
import signal
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from runner.config.reader import Config
from runner.errors import InputError, SweepError
from runner.execution import kept
from runner.execution.backend import Backend
from runner.execution.pool import Pool
from runner.records import Facts, Run
from runner.store import locks
from runner.store.database import Store
from runner.store.folders import Folders
from runner.sweep import stored_config
from runner.sweep.progress import ProgressListener

if TYPE_CHECKING:
    from runner.sweep.coordinator import Outcome
    from runner.sweep.plan import Plan

EARLY_WORKERS = 4  # that start before it is known how many are needed
_OWN_FILES = ("config.yaml", "report.html", "report.md", "results.csv", "predictions.csv", "best")


@dataclass(frozen=True)
class Request:
    config: Config
    out: Path
    command: str
    workers: int | None = None
    ray: str | None = None
    data: object = None  # given through the API
    note: str = ""  # the user's, for the sweep's history
    keeps_workers: bool = False  # for this process's next sweep

    @property
    def folders(self) -> Folders:
        return Folders(self.out, self.config.name)


def sweep(request: Request, listener: ProgressListener, backend: Backend | None = None) -> Outcome:
    """Run a sweep to its report. `backend` takes the place of the one that the request names."""
    with planned(request, backend) as (plan, pool):
        from runner.sweep.baselines import BaselineThread
        from runner.sweep.coordinator import Coordinator

        with closing(BaselineThread(plan)) as baselines:
            batch, results = plan.first_batch(pool), request.folders.results
            listener.read(plan.data.facts)
            try:
                with locks.lock(results), Store(results) as store:
                    plan.refresh(store)
                    coordinator = Coordinator(plan, pool, store, listener, request.command, request.note)
                    return coordinator.run(batch, baselines)
            except (OSError, sqlite3.OperationalError) as error:
                place, cause = getattr(error, "filename", None) or results, getattr(error, "strerror", error)
                raise SweepError(f"cannot write {place}: {cause}. The runs recorded so far are safe.") from error


@contextmanager
def planned(request: Request, backend: Backend | None = None) -> Iterator[tuple[Plan, Pool]]:
    """The plan of a sweep and its workers. Nothing is written."""
    config, folders = request.config, request.folders
    earlier, stored = _stored(config, folders)
    with config.origin.located(), _signals_as_interrupts(), closing(backend or _backend(request)) as backend:
        unchanged = earlier and earlier.state == "finished" and earlier.config_text == config.text
        started = [] if unchanged else [backend.start() for _ in range(min(backend.size, EARLY_WORKERS))]
        from runner.sweep.data_source import open_data
        from runner.sweep.plan import Plan
        from runner.sweep.programs import padded_fold

        data = open_data(config, request.data, earlier.data if earlier else None)
        plan = Plan(config, data, folders, earlier, stored)
        fold = partial(padded_fold, data)
        with closing(Pool(backend, started, fold, plan.trainings, config.settings.run_timeout)) as pool:
            yield plan, pool


def _stored(config: Config, folders: Folders) -> tuple[Facts | None, list[Run]]:
    """What is stored under the sweep's name. A name that another process, config file or script uses is refused."""
    locks.refuse_if_locked(folders.results)
    remedy = "Give this one another `name:`"
    if not (folders.results / "sweep.db").exists():
        for own in filter(Path.exists, (folders.results / name for name in _OWN_FILES)):
            raise InputError(f"{own} exists, and the folder has no sweep.db. {remedy}, or move it.")
        return None, []
    with Store(folders.results) as store:
        facts, runs = store.facts_if_any(), store.runs(earlier=True)
    if facts and facts.state == "tracked":
        raise InputError(f"the sweep {config.name!r} holds tracked or imported runs. {remedy}.")
    if stored_config.is_stored(config, folders):
        return facts, runs
    path = config.origin.path and config.origin.path.resolve()
    owner = (folders.out.resolve() / facts.config_path).resolve() if facts and facts.config_path else None
    if owner and owner.is_file() and owner != path:
        taken = f"the sweep {config.name!r} belongs to {os.path.relpath(owner)}"
        raise InputError(f"{taken}. {remedy}, or remove that sweep with `sweeplab rm`.")
    return facts, runs


def _backend(request: Request) -> Backend:
    if not request.ray:
        return kept.backend(request.workers, last=not request.keeps_workers)
    from runner.execution.ray_cluster import RayBackend

    kept.end_all()
    return RayBackend(request.ray, request.workers)


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """SIGTERM and a closed terminal end a sweep as Ctrl-C does, with its report. Under `nohup` the latter does not."""

    terminals = list(filter(os.isatty, (1, 2)))

    def hang_up(*_: object) -> None:
        for stream in terminals:  # writing to them would fail now
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        raise KeyboardInterrupt

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
            if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
                stack.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, hang_up))
        yield
