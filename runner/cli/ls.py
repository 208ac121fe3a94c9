"""`sweeplab ls`: the sweeps of a folder, or the trials or runs of one."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from runner import ranking
from runner.cli import terminal
from runner.cli.options import Json, Out, complete_sweep
from runner.errors import InputError
from runner.report import wording
from runner.tracking import rows, sweeps
from runner.trial import Facts, Run

_SHOWN = 20


def ls(
    sweep: Annotated[str | None, typer.Argument(metavar="[SWEEP]", autocompletion=complete_sweep)] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help="Keep the rows that meet it: <, <=, >, >=, =, !=, or ~ for contains."),
    ] = None,
    sort: Annotated[str | None, typer.Option(metavar="COLUMN", help="Order by it; with - in front, falling.")] = None,
    runs: Annotated[bool, typer.Option("--runs", help="List single runs, not trials.")] = False,
    earlier: Annotated[bool, typer.Option("--all", help="Add what earlier versions of the config trained.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help=f"Rows to show, 0 for all. A table shows {_SHOWN}.")
    ] = None,
    out: Out = Path(),
    as_json: Json = False,
) -> None:
    """List the sweeps, or the trials of one, best first.

    Example: sweeplab ls default --where "learning_rate<0.01" --sort seconds
    """
    if sweep is None:
        if runs or earlier:
            raise InputError("--runs and --all need a sweep: sweeplab ls SWEEP --runs")
        found = sweeps.overviews(out)
        found = [found[place] for place in rows.select([vars(each) for each in found], where or (), sort)]
        _print_sweeps(found[: limit or None], out, as_json)
        return
    with sweeps.open_sweep(sweep.removesuffix("/"), out) as opened:
        groups = _groups(opened, earlier, runs)
    titles = [title for title, standings in groups.items() for _ in standings]
    standings = [entry for standings in groups.values() for entry in standings]
    flat = rows.of_runs([entry.runs[0] for entry in standings]) if runs else rows.of_trials(standings)
    for row, title in zip(flat, titles, strict=True):
        row["current"] = not title
    places = rows.select(flat, where or (), sort)
    if as_json:
        terminal.print_json([flat[place] for place in places[: limit or None]])
        return
    varying = ranking.varying(entry.runs[0] for entry in standings)
    for title in groups:
        chosen = [standings[place] for place in places if titles[place] == title]
        _print_group(title, chosen, opened.facts, varying, runs, _SHOWN if limit is None else limit)


def _groups(sweep: sweeps.Sweep, earlier: bool, singly: bool) -> dict[str, list[ranking.Standing]]:
    """Rankings by title: the current config's, untitled, and with `earlier` one for each version of the data."""
    groups: dict[str, list[Run]] = {"": sweep.store.runs()}
    current, data = {run.name for run in groups[""]}, sweep.facts.data
    for run in sweep.store.runs(earlier=True) if earlier else ():
        if run.name not in current and run.fold >= 0:
            origin = sweep.store.provenance(run.provenance)
            other = (
                f", on other data ({origin.data[:8]})" if origin and data and origin.data != data.fingerprint else ""
            )
            groups.setdefault(f"From earlier configs{other}", []).append(run)
    alone = replace(sweep.facts, runs_per_trial=1)
    if singly:
        ranked = {
            title: ranking.rank((replace(r, trial=r.name) for r in runs), alone) for title, runs in groups.items()
        }
        named = {run.name: run for runs in groups.values() for run in runs}
        return {title: [replace(e, runs=(named[e.trial],)) for e in entries] for title, entries in ranked.items()}
    return {title: ranking.rank(runs, alone if title else sweep.facts) for title, runs in groups.items()}


def _print_group(
    title: str, chosen: Sequence[ranking.Standing], facts: Facts, varying: Sequence[str], singly: bool, limit: int
) -> None:
    shown, noun = chosen[: limit or None], "run" if singly else "trial"
    if title:
        terminal.say(f"\n{title}", "bold underline")
    if not shown:
        terminal.say(f"No {noun} to show.")
        return
    terminal.console().print((_runs if singly else terminal.leaderboard)(shown, facts, varying))
    if len(shown) < len(chosen):
        terminal.say(f"{wording.count(len(chosen) - len(shown), f'more {noun}')}: --limit 0 shows all.", "dim")


def _runs(standings: Sequence[ranking.Standing], facts: Facts, varying: Sequence[str]) -> Table:
    cells: list[list[str | Text]] = [
        [
            run.name,
            *wording.settings(run.parameters, varying),
            wording.number(run.metrics.get(facts.metric)),
            wording.duration(run.seconds),
            terminal.status(run.status),
        ]
        for entry in standings
        for run in entry.runs
    ]
    return terminal.table(["run", *varying, facts.metric, "time", "status"], cells, range(1, len(varying) + 3))


def _print_sweeps(found: Sequence[sweeps.Overview], out: Path, as_json: bool) -> None:
    if as_json:
        terminal.print_json(found)
        return
    if not found:
        terminal.say(f"No sweep to show in {out / 'experiments'}. `sweeplab init` writes a config to run.")
        return
    cells: list[list[str | Text]] = [
        [
            each.name,
            terminal.status(each.state),
            each.progress,
            wording.number(each.score),
            each.metric,
            sweeps.age(time.time() - each.updated) if each.updated else "",
        ]
        for each in found
    ]
    terminal.console().print(terminal.table(["sweep", "state", "runs", "best", "metric", "updated"], cells, (2, 3)))
    for each in found:
        if each.problem:
            terminal.say(each.problem, "red", stderr=True)
