"""The `sweeplab` command. Each command imports what is heavy inside its function, so that the others start fast."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit."""
    # Imports create a million objects and no garbage. Scanning them takes half a second, mostly at exit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # these two silence the import of TensorFlow
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or NumPy's idle threads spin on the cores that train
    os.environ["KERAS_BACKEND"] = "tensorflow"  # whatever the user's other projects use
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal's encoding may lack a character, such as our minus sign
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None and sys.argv[1:2] == ["run"]:
        from runner.execution import kept

        kept.start_early()  # a sweep waits longest for TensorFlow to load, so that begins before anything else
    from runner.cli.app import run_command

    run_command(arguments)
