"""`sweeplab show`: print the record of one run."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from runner import wording
from runner.cli import terminal
from runner.cli.options import Json, Out, Reference
from runner.cli.plot import plot
from runner.records import Provenance, Run
from runner.results.sweeps import open_run
from runner.store.models import formula


def show(reference: Reference, out: Out = Path(), as_json: Json = False) -> None:
    """Show a run's parameters, metrics, curve, model, files and origin.

    Example: sweeplab show default/best
    """
    with open_run(reference, out) as (sweep, run):
        model, origin = sweep.store.model(run.model), sweep.store.provenance(run.provenance)
        history = {name: (steps.tolist(), values.tolist()) for name, (steps, values) in sweep.curves(run).items()}
        line, metrics = formula(sweep.store, run, most=math.inf), sweep.metrics(run)
    files = [str(sweep.folders.run(run.name) / name) for name in run.files]
    if as_json:
        curves = {name: [v if math.isfinite(v) else None for v in values] for name, (_, values) in history.items()}
        record = {"metrics": metrics, "files": files, "model": model, "provenance": origin, "history": curves}
        record |= {"steps": {name: steps for name, (steps, _) in history.items()}}
        terminal.print_json({"sweep": sweep.folders.name, **vars(run), **record})
        return
    terminal.say(sweep.label(run) + f" ({run.name})" * bool(sweep.folders.tag), "bold")
    when = wording.date_and_time(run.updated)
    terminal.console().print(terminal.status(run.status) + _how_it_trained(run) + (f", on {when}" if when else ""))
    if run.note:
        terminal.section("Note", run.note)
    if run.reason:
        terminal.section("Reason", run.reason)
    settings = {name: wording.filled_in(run.parameters, name) for name in run.parameters}
    _pairs("Parameters", {"architecture": run.architecture, **settings})
    _pairs("Metrics", _numbers(metrics))
    _pairs(
        "Cross scores, which rank its trial (each validation half at the best epoch of the other)",
        _numbers(run.cross_scores),
    )
    _pairs("Members, with their weights", _numbers(run.members))
    if line:
        terminal.section("Line", line)
    _print_curves(run, history, sweep.facts.metric)
    if model:
        terminal.section("Model", "\n".join([model.summary.rstrip(), f"Engine: {model.engine}", *model.notes]))
    if files:
        terminal.section("Files", "\n".join(files))
    if origin:
        _pairs("Origin", _origin(origin))


def _print_curves(run: Run, history: Mapping[str, tuple[Sequence[int], Sequence[float]]], metric: str) -> None:
    """The losses. Of a tracked run that has none, the ranking metric or else its first."""
    losses = sorted(history.keys() & {"loss", "val_loss"})
    if names := losses or ([metric] if metric in history else list(history)[:1]):
        title = ("Loss" if losses else "Curve") + " of the first member" * bool(run.members)
        terminal.section(title, plot({wording.printable(name): history[name] for name in names}, run.unit))


def _numbers(values: Mapping[str, float]) -> dict[str, str]:
    return {name: wording.number(value) for name, value in values.items()}


def _how_it_trained(run: Run) -> str:
    if run.members:
        return f", the mean of {len(run.members)} models, which trained for {wording.duration(run.seconds)}"
    if run.unit == "step":
        best = "" if run.best_epoch is None else f" (best: {run.best_epoch:,})"
        return f", to step {run.epochs:,}{best} in {wording.duration(run.seconds)}"
    fold = f"fold {run.fold}" if run.has_fold else "trained on all but the test rows"
    best = f" (best: {run.best_epoch:,})" if run.best_epoch and run.has_fold else ""
    return f", seed {run.seed}, {fold}, {wording.count(run.epochs, 'epoch')}{best} in {wording.duration(run.seconds)}"


def _origin(origin: Provenance) -> dict[str, str]:
    known = {
        "command": origin.command,
        "data": origin.data,
        "sources": ", ".join(origin.sources),
        "commit": origin.commit and origin.commit + " with uncommitted changes" * origin.dirty,
        "versions": ", ".join(f"{name} {version}" for name, version in origin.versions.items()),
        "hardware": origin.hardware,
    }
    return {name: text for name, text in known.items() if text}


def _pairs(title: str, values: Mapping[str, str]) -> None:
    if values:
        width = max(map(len, values))
        terminal.section(title, "\n".join(f"{name:{width}}  {text}" for name, text in values.items()))
