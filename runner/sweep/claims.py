"""Whose a sweep's name is."""

import os

from runner.config.reader import Config
from runner.errors import InputError
from runner.store.database import Store
from runner.store.folders import Folders
from runner.trial import Facts

_OWN_FILES = ("config.yaml", "report.html", "report.md", "results.csv", "best")


def config_path(config: Config, folders: Folders) -> str:
    """Relative to the output folder, so that the two can move together."""
    return os.path.relpath(config.origin.path.resolve(), folders.out.resolve()) if config.origin.path else ""


def claim(config: Config, folders: Folders) -> Facts | None:
    """Refuse a name that another process, config file or script has. Returns what is known of the sweep so far."""
    folders.refuse_if_running()
    remedy = "Give this one another `name:`"
    if not (folders.results / "sweep.db").exists():
        for name in _OWN_FILES:
            if (folders.results / name).exists():
                raise InputError(
                    f"{folders.results / name} exists, and the folder has no sweep.db. {remedy}, or move it."
                )
        return None
    with Store(folders.results) as store:
        facts = store.facts_if_any()
    if facts and facts.state == "tracked":
        raise InputError(f"the sweep {config.name!r} holds runs recorded by a Tracker. {remedy}.")
    owner = folders.out.resolve() / facts.config_path if facts and facts.config_path else None
    copy = config.origin.path and config.origin.path.resolve() == (folders.results / "config.yaml").resolve()
    if copy:
        raise InputError(f"{config.origin.path} is the sweep's own record, which each run replaces. Copy it elsewhere.")
    if owner and owner.is_file() and facts and facts.config_path != config_path(config, folders):
        taken = f"the sweep {config.name!r} belongs to {os.path.relpath(owner)}"
        raise InputError(f"{taken}. {remedy}, or remove that sweep with `sweeplab rm`.")
    return facts
