"""Tags. Each is a folder with its own copy of one model's files and records, so no later start can change it."""

import re
import sqlite3
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from runner.errors import InputError
from runner.records import Best, Run
from runner.store import history
from runner.store.database import Store
from runner.store.files import inside, write_whole
from runner.store.folders import Folders, run_folder
from runner.store.models import described_files, members

_NAME = re.compile(r"\w[\w.-]{0,49}")
PARTIAL = ".sweeplab-"  # how the name of a tag's folder starts until it is whole


@dataclass(frozen=True)
class Tag:
    name: str
    run: str
    time: float  # seconds since 1970
    folder: Path


def names(folders: Folders) -> list[str]:
    return sorted(path.parent.name for path in folders.tags.glob("*/sweep.db") if _NAME.fullmatch(path.parent.name))


def of_sweep(folders: Folders) -> list[Tag]:
    """Oldest first."""
    return sorted((_read(folders.tags / name) for name in names(folders)), key=lambda tag: tag.time)


def _read(folder: Path) -> Tag:
    """A tag that cannot be read must not keep its sweep from running."""
    try:
        with Store(folder) as store:
            facts = store.facts()
    except InputError, sqlite3.DatabaseError:
        return Tag(folder.name, "unreadable", 0, folder)
    return Tag(folder.name, facts.best.run if facts.best else "", facts.updated, folder)


def create(store: Store, folders: Folders, run: Run, name: str) -> Path:
    """Tag a run of `store`, and return the tag's folder. It appears whole or not at all."""
    folder = folders.tags / name
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a tag. Use up to 50 letters, digits, -, _ and dots.")
    if folder.exists():
        reference = f"{folders.name}@{name}"
        raise InputError(
            f"{reference} exists, and a tag never changes. Choose another name, or `sweeplab rm` that tag."
        )
    if run.status != "done" or not (run.files or run.members):
        cause = "it saved no file" if run.status == "done" else f"its status is {run.status}"
        raise InputError(f"the run {run.name} has no model to tag: {cause}.")
    members(store, run)  # raises if a model file is damaged
    folders.tags.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folders.tags) as scratch:
        (partial := Path(scratch, name)).mkdir()
        with Store(partial) as copy, copy.transaction():
            _fill(copy, store, run)
        partial.rename(folder)
    return folder


def _fill(copy: Store, store: Store, run: Run) -> None:
    facts, origin = store.facts(), store.provenance(run.provenance)
    parts = [member for member in map(store.run, run.members) if member]
    owners = {key for each in (run, *parts) for key in (each.name, each.model)} | {origin.data if origin else ""}
    store.copy_into(copy, owners)
    for each in (*parts, run):
        _copy_run(copy, store, each, described_files(store, run) if each is run else {})
    copy.plan([run.name])
    copy.put_best_files([])
    best = facts.best if facts.best and facts.best.run == run.name else Best(run.trial, run.name, ())
    best = replace(best, files=(), checksums={}, test=history.test_scores(store, run))
    data = facts.data if facts.data and origin and origin.data == facts.data.fingerprint else None
    state: Literal["tracked", "finished"] = "tracked" if facts.state == "tracked" else "finished"
    facts = replace(facts, state=state, updated=time.time(), provenance=run.provenance, data=data, best=best)
    copy.put_facts(replace(facts, runs_per_trial=1, planned=1))


def _copy_run(copy: Store, store: Store, run: Run, more: Mapping[str, bytes]) -> None:
    source = run_folder(store.folder, run.name)
    files: dict[str, Path | bytes] = {name: source / name for name in run.files if (source / name).is_file()}
    files |= more
    places = {f"runs/{run.name}/{name}": content for name, content in files.items()}
    for place in inside(copy.folder, places):
        write_whole(copy.folder / place, places[place])
    copy.put_run(replace(run, files=list(files)))
