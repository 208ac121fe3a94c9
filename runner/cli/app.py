"""Registers the commands, and turns their errors into a message and an exit code."""

import sqlite3
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import typer

from runner.cli import (
    data,
    diff,
    evaluate,
    export,
    importing,
    init,
    log,
    ls,
    predict,
    report,
    rm,
    run,
    show,
    tag,
    terminal,
    view,
)
from runner.errors import SweepError

app = typer.Typer(
    help="Sweep hyperparameters of Keras models, and keep track of every run.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_TRAINING = (init.init, data.data, run.run, report.report, view.view)
_USING = (predict.predict, evaluate.evaluate, export.export)
_TRACKING = (ls.ls, log.log, show.show, diff.diff, tag.tag, rm.rm)
for _command in _TRAINING + _USING + _TRACKING:  # the order of --help
    app.command()(_command)
app.command("import")(importing.import_logs)


def run_command(arguments: Sequence[str] | None) -> None:
    """Typer handles Ctrl-C (code 130) and a closed pipe."""
    try:
        app(arguments, prog_name="sweeplab")
    except SweepError as error:
        _stop(str(error), error.exit_code)
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # if that is what failed, it would fail once more as Python ends
        _stop(": ".join(str(part) for part in (error.filename, error.strerror or error) if part), 1)
    except sqlite3.DatabaseError as error:
        _stop(f"sweep.db: {error}", 1)


def _stop(message: str, code: int) -> NoReturn:
    terminal.error(message)
    sys.exit(code)
