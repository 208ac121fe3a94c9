"""A sweep ends with its models, whatever else is wrong with the machine or lies in its folder."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import runner


def test_a_graphviz_that_aborts_costs_only_the_pictures(lab, monkeypatch):
    (lab.folder / "dot").write_text("#!/bin/sh\nkill -ABRT $$\n")
    (lab.folder / "dot").chmod(0o755)
    monkeypatch.setenv("PATH", f"{lab.folder}{os.pathsep}{os.environ['PATH']}")

    assert "No model pictures" in lab.run()
    assert {path.name for path in lab.results.glob("*/**/model.*")} >= {"model.h5", "model.keras"}
    assert list(lab.results.rglob("*.png")) == []


@pytest.mark.parametrize("layers", [["Dense(3, lora_rank=2)", "Dense(1)"], ["Dense(1, lora_rank=2)"]])
def test_a_chain_with_low_rank_adapters_is_saved_as_it_was_scored(lab, layers):
    lab.configure(
        architectures={"net": layers},
        data={"path": "table.csv", "target": "Income", "validation": 0},
        parameters={"epochs": 20, "learning_rate": 0.05},
    )
    lab.run()

    result = runner.load("s", lab.folder)
    table = pd.read_csv(lab.folder / "table.csv", comment="#")
    errors = result.predict(table).prediction - table.Income
    assert (errors**2).mean() ** 0.5 == pytest.approx(result.best.metrics["rmse"], rel=1e-4)


def test_the_users_own_runner_py_does_no_harm_and_an_import_of_it_is_refused(lab):
    (lab.folder / "runner.py").write_text("raise SystemExit('the wrong one')")
    (lab.folder / "mine.py").write_text("import runner\ndef net(): ...")
    command = Path(sys.executable).with_name("sweeplab"), "run", "s.yaml"

    assert subprocess.run(command, cwd=lab.folder, capture_output=True, check=False).returncode == 0
    lab.configure(architectures={"own": {"python": "mine.py:net"}})
    assert "mine.py imports your runner.py, but `runner` is sweeplab's package" in lab.run(code=2)


def test_a_closed_terminal_ends_a_sweep_with_its_report(lab):
    lab.configure(parameters={"epochs": [1, 1_000_000], "batch_size": 1})
    ours, theirs = pty.openpty()
    command = sys.executable, "-m", "runner", "run", "s.yaml"

    def in_terminal():
        os.login_tty(theirs)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may be running under nohup

    process = subprocess.Popen(command, cwd=lab.folder, preexec_fn=in_terminal)
    os.close(theirs)
    lab.wait_for(lambda: os.read(ours, 10_000) and lab.runs())

    os.close(ours)

    assert process.wait(60) == 130
    assert [run.status for run in lab.runs()] == ["done"]
    assert (lab.results / "best" / "model.h5").exists()
