"""Whether a tracked run is still being recorded. Its script holds a lock, which the system lifts if the script dies."""

from dataclasses import replace

from runner.store.database import Store
from runner.store.files import remove
from runner.store.folders import Folders
from runner.trial import Run


def claim(folders: Folders, run: str) -> Folders:
    """The lock of a sweep, moved into the folder of one of its runs."""
    return replace(folders, name=f"{folders.name}/runs/{run}")


def release(folders: Folders, run: str) -> None:
    """Remove the lock's file, once the run's last status is stored."""
    remove(folders.run(run), [claim(folders, run).lock.name])


def settle(store: Store, folders: Folders) -> None:
    """Record as failed each run whose script has gone."""
    for seen in store.runs():
        if seen.status == "running" and not claim(folders, seen.name).holder():
            with store.transaction():
                run = store.run(seen.name)  # it may have finished since
                if run and run.status == "running":
                    store.put_run(_abandoned(run))
            release(folders, seen.name)


def _abandoned(run: Run) -> Run:
    return replace(run, status="failed", reason=f"its script stopped in epoch {run.epochs + 1}, before `fit` ended")
