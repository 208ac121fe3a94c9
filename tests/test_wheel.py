import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).parent.parent


def test_the_wheel_works_in_a_clean_environment_outside_the_checkout(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.copytree(ROOT / "runner", tmp_path / "source" / "runner")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "source")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", "source")
    shutil.rmtree(tmp_path / "source")
    run(sys.executable, "-m", "venv", "--without-pip", "clean")
    pip = sys.executable, "-m", "pip", "--python", "clean/bin/python"
    run(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", *tmp_path.glob("dist/*.whl"))
    sweeplab = tmp_path / "clean" / "bin" / "sweeplab"

    run(sweeplab, "init")
    assert "54 trained" in run(sweeplab, "run", "configs/default.yaml")
    assert len(run(sweeplab, "predict", "default", "configs/data/income.csv").splitlines()) == 201
    with subprocess.Popen([sweeplab, "view", "--port", "0"], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as view:
        try:
            address, fetch = re.search(r"http://\S+", view.stdout.readline())[0], build_opener(ProxyHandler({})).open
            assert b"default" in fetch(address).read()
            assert b"Leaderboard" in fetch(f"{address}experiments/default/report.html").read()
        finally:
            view.terminate()
    shutil.rmtree(tmp_path / "clean")  # gigabytes, and pytest keeps its last folders
