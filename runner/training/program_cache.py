"""Keeps compiled programs on disk, so that a later process need not compile them again.

XLA writes each entry under a temporary name first, and names it by a hash of the whole computation. Our prefix adds all
else that machine code depends on. So an entry is never half written, and never used for anything else.
"""

import fcntl
import itertools
import os
import platform
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import ops

from runner.records import digest

MOST_BYTES = 256 * 2**20
_TRACED = Counter[str]()  # how often this process has traced each key


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "sweeplab", "programs")  # noqa: PTH111


def flags(*settings: object) -> str:
    """The TF_XLA_FLAGS that turn the cache on, if its folder takes more files. `settings` also shape the code."""
    with suppress(OSError):
        folder().mkdir(0o700, parents=True, exist_ok=True)
    if not os.access(folder(), os.W_OK) or shutil.disk_usage(folder()).free < 4 * MOST_BYTES or '"' in str(folder()):
        return ""
    trim(MOST_BYTES)
    processor = platform.node(), platform.machine(), np.show_config(mode="dicts")["SIMD Extensions"]
    prefix = digest(tf.__version__, tf.__git_version__, processor, settings)[:16]
    given = {"directory": f'"{folder()}"', "prefix": prefix, "device_types": "CPU"}
    return " ".join(f"--tf_xla_persistent_cache_{name}={value}" for name, value in given.items())


def compiled(function: Any, arguments: Sequence[Any], key: str) -> Any:
    """Trace a `tf.function`, and call it once to compile it. `key` is the same in each process that needs it."""
    # TensorFlow numbers its functions with a counter, and XLA hashes their names. A name never returns in one process.
    _TRACED[key] += 1
    name = digest(key, _TRACED[key])
    with mock.patch.object(ops, "uid", itertools.count(int(name[:15], 16)).__next__):
        program = function.get_concrete_function(*arguments)
    with _first_compiles(name):
        program(*arguments)
    return program


@contextmanager
def _first_compiles(name: str) -> Iterator[None]:
    """Of the processes that need a new program at the same time, all but the first wait, and then find it on disk.

    That leaves their cores to the baselines.
    """
    path = folder() / f"{name}.lock"
    with ExitStack() as stack:
        with suppress(OSError):  # without a cache, each compiles for itself
            lock = fcntl.LOCK_SH if path.exists() else fcntl.LOCK_EX
            fcntl.flock(stack.enter_context(path.open("a+")), lock)
        yield


def trim(most_bytes: int) -> int:
    """Delete the entries that were used longest ago, and return how many."""
    deleted = 0
    with suppress(OSError):  # there is no folder, or another process is doing the same
        for entry in sorted(os.scandir(folder()), key=lambda entry: -entry.stat().st_atime):
            if (most_bytes := most_bytes - entry.stat().st_size) <= 0:
                Path(entry).unlink()
                deleted += 1
    return deleted
