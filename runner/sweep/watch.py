"""Waits until one of the files that a sweep reads is saved."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from runner.config.reader import Config
from runner.store.folders import Folders
from runner.sweep.stored_config import PYTHON_FILE, is_stored

POLL_SECONDS = 0.025


class Watcher:
    def __init__(self, config: Path) -> None:
        self._config, self._files = config, {config}
        self._began, self._stamps = time.time(), self._look()

    def include(self, config: Config, folders: Folders) -> None:
        """Watch what this config names too. Call it after the sweep, even a failed one, has read the user's code."""
        own = {Path(each.folder, name) for each in config.functions.values() for name in each.sources}
        named = {config.origin.folder(()) / name for name in PYTHON_FILE.findall(config.text)}  # even if unreadable
        new = {*own, *named, *config.settings.data.files.values()} - self._files
        self._files |= new
        # A file that was saved during the sweep gets no stamp, and so counts as changed.
        unchanged = {path: stamp for path, stamp in self._look().items() if not self._began < stamp[0] <= time.time()}
        self._stamps = unchanged | self._stamps
        if is_stored(config, folders):  # the sweep itself writes that file
            with suppress(OSError):
                self._stamps[self._config] = _stamp(self._config)

    def wait(self) -> None:
        """Return once something has changed, and has then been left alone for a moment."""
        last = self._stamps
        while (now := self._look()) == self._stamps or now != last:
            last = now
            time.sleep(POLL_SECONDS)
        self._began, self._stamps = time.time(), now

    def _look(self) -> dict[Path, tuple[float, int, int]]:
        stamps = {}
        for path in self._paths():
            with suppress(OSError):  # an editor may remove a file before it writes the new one
                stamps[path] = _stamp(path)
        return stamps

    def _paths(self) -> Iterator[Path]:
        for path in self._files:
            yield from path.rglob("*") if path.is_dir() else [path]


def _stamp(path: Path) -> tuple[float, int, int]:
    status = path.stat()
    return status.st_mtime, status.st_size, status.st_ino
