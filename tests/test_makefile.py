"""The README's make commands. test_default_sweep.py runs `make sweep`, and test_tutorials.py `make tutorials`."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.conftest import MAKE, ROOT

# Makes an environment without installing pip.
QUICK_PYTHON = f'{sys.executable} "$@" --without-pip && if [ -d .venv/bin ]; then cp /bin/sh .venv/bin/pip; fi'


def test_clean_removes_caches_and_keeps_results(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    for name in ("benchmarks", "configs", "runner/__pycache__", "tests", "experiments/default", "logs/default"):
        (tmp_path / name).mkdir(parents=True)

    subprocess.run([*MAKE, "clean"], cwd=tmp_path, check=True)

    assert {str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*")} == {"experiments/default", "logs/default"}


def test_tensorboard_serves_the_logs(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    command = [*MAKE, "tensorboard", "ARGS=--port 0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as board:
        try:
            address = next(found[0] for line in board.stderr if (found := re.search(r"http://localhost:\d+/", line)))
            assert b"logs" in build_opener(ProxyHandler({})).open(f"{address}data/logdir").read()
        finally:
            os.killpg(board.pid, signal.SIGKILL)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def python_of_version(path, version):
    """A Python that reports this version."""
    code = f"import sys; sys.version_info = {version}; "
    return script(path, f'[ "$1" = -c ] && exec {sys.executable} -c "{code}$2"; echo Python {version[0]}.{version[1]}')


def install(folder, python):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, folder)
    command = ["make", ".venv/installed", f"PYTHON={python}", "INSTALL=true"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("version", [(3, 13), (3, 15)])
def test_an_unsupported_python_is_named_before_anything_is_made(tmp_path, version):
    done = install(tmp_path, python_of_version(tmp_path / "python", version))

    assert done.returncode and "needs Python 3.14" in done.stderr and f"is Python 3.{version[1]}" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_an_environment_of_too_old_a_python_is_made_anew_and_a_good_one_is_kept(tmp_path):
    python_of_version(tmp_path / ".venv/bin/python", (3, 9))
    quick = script(tmp_path / "python", QUICK_PYTHON)

    assert install(tmp_path, quick).returncode == 0
    assert (tmp_path / ".venv/bin/python").resolve() == Path(sys.executable).resolve()

    (tmp_path / ".venv/installed").unlink()
    assert install(tmp_path, "no-such-python").returncode == 0


def test_python_3_14_is_taken_where_the_default_is_newer(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    python_of_version(tmp_path / "bin/python3", (3, 15))
    script(tmp_path / "bin/python3.14", QUICK_PYTHON)
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}

    subprocess.run(["make", ".venv/installed", "INSTALL=true"], cwd=tmp_path, env=environment, check=True)

    assert (tmp_path / ".venv/bin/python").resolve() == Path(sys.executable).resolve()


def test_sudo_is_announced_before_it_runs(tmp_path):
    for name, text in {"id": "echo 1000", "apt-get": "", "sudo": "echo password: >&2"}.items():
        script(tmp_path / name, text)

    done = subprocess.run(["/bin/sh", ROOT / ".ci/install", "graphviz"], env={"PATH": tmp_path}, capture_output=True)

    assert re.fullmatch(rb"That needs sudo.*\npassword:\n", done.stderr)
