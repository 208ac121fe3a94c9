"""`sweeplab run`: train a sweep and print a summary."""

import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runner import ranking, wording
from runner.cli import terminal
from runner.cli.options import Out, Overrides
from runner.errors import SweepError

if TYPE_CHECKING:
    from runner.sweep.coordinator import Outcome
    from runner.sweep.start import Request

TOP = 5
INTERRUPTED = 130


def run(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The sweep's YAML file.")],
    overrides: Overrides = None,
    workers: Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes. Default: one a core.")] = None,
    note: Annotated[str, typer.Option("--note", "-m", metavar="TEXT", help="Why this start, for `sweeplab log`.")] = "",
    watch: Annotated[
        bool, typer.Option("--watch", help="Run again whenever the config, data or code is saved.")
    ] = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster to train on, or `local`.")] = None,
    out: Out = Path(),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the config and list its trials.")] = False,
) -> None:
    """Train the runs of a config that are not stored yet, and write its report.

    Example: sweeplab run configs/default.yaml --set parameters.epochs=50
    """
    from runner.config.reader import read_config
    from runner.sweep.start import Request

    def read() -> Request:
        command = shlex.join(["sweeplab", *sys.argv[1:]])
        return Request(read_config(config, overrides or ()), out, command, workers, ray, None, note, watch)

    action = _list_trials if dry_run else _sweep
    raise typer.Exit(_watch(config, read, action) if watch else action(read()))


def _sweep(request: Request) -> int:
    """Returns the exit code."""
    began = time.monotonic()
    from runner.cli.progress import Display
    from runner.sweep.start import sweep

    with closing(Display()) as display:
        outcome = sweep(request, display)
    _print_summary(outcome, request, time.monotonic() - began)
    statuses = {run.status for standing in outcome.standings for run in standing.runs}
    return INTERRUPTED if outcome.facts.state == "interrupted" else int("failed" in statuses or "done" not in statuses)


def _watch(config: Path, read: Callable[[], Request], action: Callable[[Request], int]) -> int:
    from runner.sweep.watch import Watcher

    config.stat()  # a wrong path is no mistake that a save could fix
    watcher = Watcher(config)
    while True:
        request = None
        try:
            if action(request := read()) == INTERRUPTED:
                return INTERRUPTED
        except SweepError as error:
            terminal.error(str(error))
        if request:
            watcher.include(request.config, request.folders)
        terminal.say("\nWatching the config, its data and its code. Ctrl-C ends this.\n", "dim")
        watcher.wait()


def _list_trials(request: Request) -> int:
    from runner.cli.progress import describe
    from runner.sweep.start import planned

    with planned(request) as (plan, pool):
        facts, batch = plan.facts, plan.first_batch(pool)
    terminal.say("\n".join(describe(plan.data.facts)))
    varying = ranking.varying(firsts := [trial[0].record for trial in batch])
    rows = [
        [run.trial, *wording.settings(run.parameters, varying), str(len(plan.missing(trial, plan.first_pause)))]
        for run, trial in zip(firsts, batch, strict=True)
    ]
    terminal.section("Trials", terminal.table(["trial", *varying, "new runs"], rows, range(1, len(varying) + 2)))
    size = f"{wording.count(plan.search.total, 'trial')}, {wording.count(facts.planned, 'run')}"
    size = size if facts.planned else "As many trials as `time_limit` allows"
    more = f" These are the first {len(rows)} trials." * (len(rows) < plan.search.total)
    terminal.say(f"\n{size}.{more} Nothing was trained or written.")
    return 0


def _print_summary(outcome: Outcome, request: Request, seconds: float) -> None:
    facts, verdict, folders = outcome.facts, outcome.verdict, request.folders
    runs = [run for standing in outcome.standings for run in standing.runs]
    counts = [f"{outcome.trained:,} trained in {wording.duration(seconds)}"]
    counts += [f"{len(runs) - outcome.trained:,} from the store"] * (len(runs) > outcome.trained)
    counts += [
        f"{count:,} {status}" for status, count in Counter(run.status for run in runs).items() if status != "done"
    ]
    terminal.say(f"{wording.count(len(runs), 'run')}: {', '.join(counts)}.")
    if outcome.standings:
        terminal.section("Top trials", terminal.leaderboard(outcome.standings[:TOP], facts, ranking.varying(runs)))
    terminal.heading(verdict.headline)
    terminal.prose([*verdict.sentences, *verdict.formulas[:TOP]])
    if verdict.advice:
        terminal.heading("What to try next")
        terminal.prose(verdict.advice)
    places = [["Report", str(folders.results / "report.html")]]
    if facts.best:
        places.append(["Best model", str(folders.best / facts.best.files[0])])
    places.append(["TensorBoard", shlex.join(["tensorboard", "--logdir", str(folders.logs.parent)])])
    terminal.say("\n" + "\n".join(f"{name:<13}{place}" for name, place in places))
