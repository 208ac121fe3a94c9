import io
import json
import sys
from types import SimpleNamespace

import pytest

from runner.cli import main
from tests.report.conftest import build, grid


@pytest.fixture
def sweeplab(capsys, monkeypatch):
    """The command, in this process."""

    def call(*arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err, json=lambda: json.loads(out))

    return call


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Make up sweeps in the current folder: `stored("name")` is an open store."""
    monkeypatch.chdir(tmp_path)
    stores = []

    def sweep(name, trials=None, **options):
        stores.append(build(tmp_path / "experiments" / name, grid() if trials is None else trials, **options))
        return stores[-1]

    yield sweep
    for store in stores:
        store.__exit__()
