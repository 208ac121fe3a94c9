"""Workers as processes of this machine. They are spawned afresh, and never import the user's main script."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import TYPE_CHECKING

from runner.execution import limits
from runner.execution.shelf import Shelf, Shelved
from runner.execution.site import Crashed
from runner.jobs import Job, Message, Setup

if TYPE_CHECKING:
    from runner.dataset import Fold

_START = "import sys; sys.path[:] = sys.argv[1:]; from runner.execution.worker import main; main"
_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # so that workers can share a GPU
    "OPENBLAS_NUM_THREADS": "1",
}


class LocalWorker:
    def __init__(self, shelf: Shelf, folds: Mapping[int, Shelved], trains: bool = True) -> None:
        self._folds = folds
        self._connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  # read if the process dies
        self._scratch = tempfile.mkdtemp(prefix="sweeplab-")  # so that a killed worker leaves no files
        descriptors = theirs.fileno(), shelf.file.fileno()
        # The current folder goes last, where a user's `keras.py` hides nothing.
        path = sorted(map(os.path.abspath, sys.path), key=lambda entry: entry == os.getcwd())  # noqa: PTH109
        start = f"{_START}{*descriptors, self._scratch, trains}"
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", start, *path],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=descriptors,
                env={**_ENVIRONMENT, **os.environ, "KERAS_BACKEND": "tensorflow", "TMPDIR": self._scratch},
                start_new_session=True,  # Ctrl-C is for the coordinator
            )

    def send(self, order: Setup | Job | Shelved) -> None:
        with suppress(OSError):  # `receive` tells why it is gone
            self._connection.send(order)

    def share(self, fold: int) -> None:
        self.send(self._folds[fold])

    def receive(self) -> Message:
        try:
            message: Message = self._connection.recv()
        except (EOFError, OSError):
            raise Crashed(self._last_words()) from None
        return message

    def stop(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _last_words(self) -> str:
        code = self._process.wait()
        cause = f"ended with code {code}" if code >= 0 else f"was ended by {signal.Signals(-code).name}"
        if code == -signal.SIGKILL:
            cause += ", as happens when memory runs out"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        return f"The worker {cause}.\n{self._log.read().decode(errors='replace')}".strip()


class LocalSite:
    def __init__(self, workers: int | None = None) -> None:
        self.size, self.cores = workers or limits.workers(), limits.cores()
        self._shelf = Shelf()
        self._folds: dict[int, Shelved] = {}

    def add(self, index: int, fold: Fold) -> None:
        self._folds[index] = self._shelf.put(index, fold)

    def start(self, trains: bool = True) -> LocalWorker:
        return LocalWorker(self._shelf, self._folds, trains)

    def close(self) -> None:
        self._shelf.file.close()
