"""Sweeps through the real command."""

import csv
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

from runner.store.database import Store

CONFIGS = Path(__file__).parents[2] / "configs"


class Lab:
    """A folder with a config and a table."""

    def __init__(self, folder):
        self.folder, self.results, self.logs = folder, folder / "experiments" / "s", folder / "logs" / "s"
        table = yaml.safe_load((CONFIGS / "default.yaml").read_text())["data"]["path"]
        (folder / "table.csv").write_bytes((CONFIGS / table).read_bytes())
        self.configure()

    def configure(self, file="s.yaml", **keys):
        config = {
            "data": {"path": "table.csv", "target": "Income"},
            "architectures": {"linear": ["Dense(1)"]},
            "parameters": {"epochs": 5},
        }
        (self.folder / file).write_text(yaml.safe_dump(config | keys, sort_keys=False))

    def start(self, *arguments, file="s.yaml", **options):
        command = [sys.executable, "-m", "runner", "run", file, *arguments]
        return subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
        )

    def run(self, *arguments, code=0, **options):
        process = self.start(*arguments, **options)
        output = process.communicate(timeout=300)[0]
        assert process.returncode == code, output
        return output

    def rows(self):
        """results.csv without its timings."""
        with (self.results / "results.csv").open() as file:
            return [row | {"seconds": ""} for row in csv.DictReader(file)]

    def runs(self, earlier=False):
        if not (self.results / "sweep.db").exists():
            return []
        with Store(self.results) as store:
            return store.runs(earlier)

    @staticmethod
    def wait_for(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return found

    @staticmethod
    def living(processes):
        return [each for each in psutil.wait_procs(processes, timeout=10)[1] if each.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture(scope="session")
def new_lab(tmp_path_factory):
    return lambda: Lab(tmp_path_factory.mktemp("lab"))
