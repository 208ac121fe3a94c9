"""`sweeplab ls`: the sweeps of a folder, or the trials or runs of one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, cast

import typer
from rich.table import Table
from rich.text import Text

from runner import ranking, wording
from runner.cli import terminal
from runner.cli.options import Json, Out, complete_sweep
from runner.errors import InputError
from runner.records import COLUMNS, Facts
from runner.results import listing, selection, sweeps

_SHOWN = 20
_MORE_METRICS = 3  # of a tracked sweep, beside the one that ranks it


def ls(
    sweep: Annotated[str | None, typer.Argument(metavar="SWEEP", autocompletion=complete_sweep)] = None,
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
        found = [found[place] for place in selection.select([vars(each) for each in found], where or (), sort)]
        _print_sweeps(found[: limit or None], out, as_json)
        return
    with sweeps.open_sweep(sweep, out) as opened:
        lines = listing.lines(opened, earlier=earlier, singly=runs)
    chosen = [lines[place] for place in selection.select([line.row for line in lines], where or (), sort)]
    if as_json:
        terminal.print_json([line.row for line in chosen[: limit or None]])
        return
    varying = ranking.varying(line.standing.runs[0] for line in lines)
    metrics = _more_metrics(lines, opened.facts, selection.mentioned(where or (), sort))
    for title in dict.fromkeys(["", *(line.title for line in chosen)]):
        group = [line for line in chosen if line.title == title]
        shown = group[: _SHOWN if limit is None else limit or None]
        if title:
            terminal.say(f"\n{title}", "bold underline")
        terminal.console().print(_table(shown, opened.facts, varying, metrics) if shown else "Nothing to show.")
        if len(shown) < len(group):
            terminal.say(f"{len(group) - len(shown):,} more: --limit 0 shows all.", "dim")


def _more_metrics(lines: Sequence[listing.Line], facts: Facts, mentioned: Sequence[str]) -> list[str]:
    """Those to show beside the ranking one: what --where and --sort name, and the first that a tracked sweep logs."""
    runs = [run for line in lines for run in line.standing.runs]
    logged = dict.fromkeys(name for run in runs for name in run.metrics if name != facts.metric)
    asked = [name for name in dict.fromkeys(mentioned) if name in logged or name == "seconds"]
    others = [name for name in logged if name not in (*asked, *COLUMNS)] if facts.state == "tracked" else []
    return [*asked, *others][: max(len(asked), _MORE_METRICS)]


def _table(lines: Sequence[listing.Line], facts: Facts, varying: Sequence[str], metrics: Sequence[str]) -> Table:
    more = {name: [wording.number(cast(float | None, line.row.get(name))) for line in lines] for name in metrics}
    times = [max(run.updated for run in line.standing.runs) for line in lines]
    more |= {"updated": [wording.age(each) for each in times]} if any(times) else {}
    table = terminal.leaderboard([line.standing for line in lines], facts, varying, more)
    if "run" in lines[0].row:
        table.columns[0].header = "run"
        del table.columns[-2]  # the count of runs
    return table


def _print_sweeps(found: Sequence[sweeps.Overview], out: Path, as_json: bool) -> None:
    if as_json:
        terminal.print_json(found)
        return
    if not found:
        terminal.say(f"No sweep to show in {out / 'experiments'}. `sweeplab init` writes a config to run.")
        return
    scores = {"best trial": [each.score for each in found]}
    if any(each.ensemble is not None for each in found):
        scores["ensemble"] = [each.ensemble for each in found]
    cells: list[list[str | Text]] = [
        [
            each.name,
            terminal.status(each.state),
            each.progress,
            *(wording.number(column[place]) for column in scores.values()),
            each.metric,
            wording.age(each.updated),
        ]
        for place, each in enumerate(found)
    ]
    headings = ["sweep", "state", "runs", *scores, "metric", "updated"]
    terminal.console().print(terminal.table(headings, cells, range(2, 3 + len(scores))))
    for each in found:
        if each.problem:
            terminal.say(each.problem, "red", stderr=True)
