"""`sweeplab predict`: a raw table in, CSV out."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runner import wording
from runner.cli.options import Json, Out, Reference
from runner.cli.terminal import say
from runner.errors import InputError
from runner.report.spreadsheet import cell
from runner.results.sweeps import open_run
from runner.store.files import write_whole

if TYPE_CHECKING:
    import pandas as pd

Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The encoding of a text file.")]


def predict(
    reference: Reference,
    table: Annotated[Path, typer.Argument(metavar="DATA", help="A table with the feature columns, or a .npy array.")],
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Copy this column of DATA, such as an id. Can be repeated."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="T", help="Of two classes, predict the second where its probability is at least T."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="Write to this file.")
    ] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    out: Out = Path(),
    as_json: Json = False,
) -> None:
    """Print a prediction for each row of a table, as CSV.

    Example: sweeplab predict default new.csv --keep Id -o predictions.csv
    """
    from runner.results.prediction import predictions

    if output and output.exists() and table.exists() and output.samefile(table):
        raise InputError(f"{output} is the table to predict from. Give -o another file.")
    with open_run(reference, out) as (sweep, run):
        frame, notes = predictions(
            sweep.store, run, table, keep=keep or (), threshold=threshold, encoding=encoding, sheet=sheet
        )
    for note in notes:
        say(f"note: {note}", stderr=True)
    if as_json:
        text = frame.to_json(orient="records", double_precision=15, date_format="iso") + "\n"
    else:
        text = _csv(frame, for_terminal=not output and sys.stdout.isatty())
    if not output:
        print(text, end="", flush=True)
        return
    if output.exists() and not output.is_file():  # a pipe or a device, which must not be replaced
        output.write_text(text, encoding="utf-8")
    else:
        write_whole(output.resolve(), text)
    say(f"Wrote {wording.count(len(frame), 'row')} to {output}.", stderr=True)


def _csv(frame: pd.DataFrame, for_terminal: bool) -> str:
    """With no text that a spreadsheet would run as a formula, or a terminal as a command."""

    def guarded(text: str) -> str:
        return cell(wording.printable(text) if for_terminal else text)

    for name in [name for name, values in frame.items() if values.dtype.kind not in "biufM"]:
        frame[name] = frame[name].astype("category").map(guarded, na_action="ignore")
    return str(frame.rename(columns=guarded).to_csv(index=False))
