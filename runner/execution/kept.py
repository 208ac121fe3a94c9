"""Keeps local workers, with their compiled programs, from one sweep of a process to its next."""

import atexit
import os
import sys
from typing import cast

from runner.execution.backend import Worker
from runner.execution.local import LocalBackend, LocalWorker

_KEPT: list[KeptBackend] = []  # those that no sweep is using


class KeptBackend(LocalBackend):
    def __init__(self) -> None:
        super().__init__()
        self.surroundings = _surroundings()
        self.usual_size = self.size
        self.is_last = False  # whether no sweep follows the present one, so that its workers end with it
        self._idle: list[LocalWorker] = []

    def start(self) -> LocalWorker:
        return self._idle.pop() if self._idle else super().start()

    def release(self, worker: Worker, used: bool) -> None:
        if self.is_last:
            worker.stop()
            return
        if used:
            from runner.messages import Reset  # not at the top, which `start_early` waits for

            worker.send(Reset())  # its reply takes the place of a new worker's first message
        self._idle.append(cast(LocalWorker, worker))

    def close(self) -> None:
        if self.is_last:
            self.end()
            return
        self._folds.clear()
        self._arrays.clear()
        self.surroundings = _surroundings()  # libraries that a sweep imports set variables of their own
        _KEPT.append(self)

    @property
    def is_alive(self) -> bool:
        return not self._server or self._server.is_alive

    def end(self) -> None:
        super().close()


def _surroundings() -> object:
    """What workers inherit when they start."""
    return os.getcwd(), dict(os.environ), list(sys.path)  # noqa: PTH109


def backend(workers: int | None, last: bool) -> KeptBackend:
    """The last sweep's, if a new one would be no different. The workers of the `last` sweep are not kept."""
    try:
        kept = _KEPT.pop()
    except IndexError:
        kept = KeptBackend()
    if not kept.is_alive or kept.surroundings != _surroundings():
        kept.end()
        return backend(workers, last)
    kept.size, kept.is_last = workers or kept.usual_size, last
    return kept


def start_early() -> None:
    """Begin to import TensorFlow for the next sweep."""
    _KEPT.append(early := KeptBackend())
    early.server()


@atexit.register
def end_all() -> None:
    while _KEPT:
        _KEPT.pop().end()


os.register_at_fork(after_in_child=_KEPT.clear)
