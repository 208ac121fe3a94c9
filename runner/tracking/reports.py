"""Rebuilding the report of a sweep that another process may be running."""

from pathlib import Path

from runner import report
from runner.report.verdict import Verdict
from runner.tracking.sweeps import Sweep


def rebuild(sweep: Sweep) -> tuple[Path, Verdict]:
    state = sweep.store.facts().state
    verdict = report.write(sweep.store)
    if sweep.store.facts().state != state:  # it ended meanwhile, and this may have replaced its final report
        verdict = report.write(sweep.store)
    return sweep.folders.results / "report.html", verdict
