"""`sweeplab log`: a sweep's history."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from runner import wording
from runner.cli import terminal
from runner.cli.options import Json, Out, complete_sweep
from runner.cli.plot import plot
from runner.report import history
from runner.results.sweeps import open_sweep
from runner.store import tags
from runner.store.history import ENSEMBLE, Start, on_test_rows

_SHOWN = 20


def log(
    sweep: Annotated[str, typer.Argument(metavar="SWEEP", autocompletion=complete_sweep)],
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help=f"The latest entries to show, 0 for all. Default: {_SHOWN}.")
    ] = None,
    out: Out = Path(),
    as_json: Json = False,
) -> None:
    """List every start of a sweep: when, its note, what changed, the winner and its scores.

    Example: sweeplab log default
    """
    with open_sweep(sweep, out) as opened:
        starts, tagged = history.entries(opened.store, opened.facts), tags.of_sweep(opened.folders)
        unit = "run" if opened.facts.state == "tracked" else "start"
    if as_json:
        rows = [vars(start) | {"tags": [t.name for t in tagged if t.run == start.run]} for start in starts]
        terminal.print_json(rows[-(limit or 0) :])
        return
    shown = starts[-(_SHOWN if limit is None else limit) :]
    if len(shown) < len(starts):
        terminal.say(f"{len(starts) - len(shown):,} earlier: --limit 0 shows all.\n", "dim")
    for start in shown:
        _print_entry(start, unit)
    if len(scored := history.charted(starts)) > 1:
        _print_chart(scored, unit)
    if tagged:
        cells = [[f"{opened.folders.name}@{tag.name}", wording.date_and_time(tag.time), tag.run] for tag in tagged]
        terminal.section("Tags", terminal.table(["tag", "made", "run"], cells))


def _print_entry(start: Start, unit: str) -> None:
    state = "" if start.state in ("finished", "done") else f"({start.state})"
    heading = [f"{start.number:<3}", wording.date_and_time(start.time), state, " ".join(start.note.split())]
    terminal.say("  ".join(filter(None, heading)), "bold")
    scores = {start.metric: start.score, on_test_rows(start.metric): start.test_score}
    scored = ", ".join(f"{name} {wording.number(score)}" for name, score in scores.items() if score is not None)
    subject = f"{wording.count(start.trained, 'run')} trained. {_winner(start)}" if unit == "start" else start.winner
    for line in (*start.changes, ": ".join(filter(None, [subject, scored]))):
        terminal.say(f"     {line}")


def _winner(start: Start) -> str:
    if start.winner == ENSEMBLE:
        return "Ensemble of trials"
    return f"Best trial {start.winner}" if start.winner else "No winner"


def _print_chart(scored: Sequence[Start], unit: str) -> None:
    curves = {name: ([x for x, _ in line], [y for _, y in line]) for name, line in history.lines(scored).items()}
    terminal.section("Progress", plot({wording.printable(name): curve for name, curve in curves.items()}, unit))
    if changed := [str(start.number) for start in history.on_new_data(scored)]:
        sentence = f"The data or its split changed at {unit} {wording.listing(changed)}, so scores before and after"
        terminal.say(f"{sentence} may be of other rows.", "yellow")
