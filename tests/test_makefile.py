"""The README's make commands, in a copy of the project that borrows this environment."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).parent.parent
# ARGS is emptied, since that of `make test ARGS=...` would be inherited.
MAKE = ["make", "--old-file=.venv/installed", "--old-file=graphviz", f"BIN={Path(sys.executable).parent}", "ARGS="]


def test_sweep_tutorials_tensorboard_and_clean(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    for name in ("benchmarks", "runner", "tests"):
        (tmp_path / name).mkdir()

    for target in ("sweep", "tutorials", "clean"):
        done = subprocess.run([*MAKE, target], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    tutorials = {path.stem for path in (ROOT / "configs" / "tutorials").glob("*.yaml")}
    assert {path.parent.name for path in tmp_path.glob("experiments/*/report.html")} == {"default", *tutorials}
    command = [*MAKE, "tensorboard", "ARGS=--port 0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as board:
        try:
            address = next(found[0] for line in board.stderr if (found := re.search(r"http://localhost:\d+/", line)))
            assert b"logs" in build_opener(ProxyHandler({})).open(f"{address}data/logdir").read()
        finally:
            os.killpg(board.pid, signal.SIGKILL)
