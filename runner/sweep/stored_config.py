"""experiments/<sweep>/config.yaml: the config of the latest start, written so that it runs from where it lies."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from runner.config import document
from runner.config.reader import Config
from runner.errors import InputError, Key
from runner.store.files import write_whole
from runner.store.folders import Folders

_ANY = ("",)  # stands for any key that `--set` did not give
PYTHON_FILE = re.compile(r"[^\s\"'(),=\[\]{]+\.py(?=:)")  # as in `file.py:function`


def is_stored(config: Config, folders: Folders) -> bool:
    """Whether this config was read from the sweep's own folder."""
    return bool(config.origin.path and config.origin.path.resolve() == (folders.results / "config.yaml").resolve())


def write(config: Config, folders: Folders) -> None:
    """Add the sweep's name and the folder that its paths start from. The user's comments stay where they can."""
    base, given = config.origin.folder(_ANY).resolve(), document.parse(config.text, "config.yaml").value
    added = {"name": config.name, "relative_to": os.path.relpath(base, folders.results.resolve())}
    values = _rebased(given, (), config, base) | added
    missing = {key: value for key, value in added.items() if key not in given}
    text, candidate = _dump(values), f"{config.text.rstrip()}\n{_dump(missing) if missing else ''}"
    with suppress(InputError):  # lines cannot be added to every style of YAML
        text = candidate if document.parse(candidate, "config.yaml").value == values else text
    write_whole(folders.results / "config.yaml", text)


def _rebased(value: Any, key: Key, config: Config, base: Path) -> Any:
    """A path that `--set` gave starts from the current folder. Make it start from `base`, like the others."""
    if isinstance(value, dict):
        return {name: _rebased(item, (*key, name), config, base) for name, item in value.items()}
    if isinstance(value, list):
        return [_rebased(item, key, config, base) for item in value]
    if not isinstance(value, str) or (folder := config.origin.folder(key)) == config.origin.folder(_ANY):
        return value

    def moved(path: str) -> str:
        return path if path.startswith(("/", "~")) else os.path.relpath((folder / path).resolve(), base)

    if key[0] == "data" and key[-1] in config.settings.data.files:
        return moved(value)
    return PYTHON_FILE.sub(lambda found: moved(found[0]), value)


def _dump(values: dict[str, Any]) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
