"""`sweeplab evaluate`: the scores of models on a labelled table, side by side."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runner import wording
from runner.cli import terminal
from runner.cli.options import Json, Out, complete_run
from runner.cli.predict import Encoding, Sheet
from runner.errors import InputError
from runner.results.sweeps import open_run

if TYPE_CHECKING:
    from runner.report.paired_scores import Score
    from runner.results.evaluation import Evaluated, Evaluation

_MODELS = "SWEEP, SWEEP/TRIAL, SWEEP/RUN or SWEEP@TAG. The others are compared with the first."


def evaluate(
    references: Annotated[list[str], typer.Argument(metavar="MODEL...", autocompletion=complete_run, help=_MODELS)],
    table: Annotated[Path, typer.Argument(metavar="DATA", help="A table with the features and the target.")],
    sheet: Sheet = None,
    encoding: Encoding = None,
    out: Out = Path(),
    as_json: Json = False,
) -> None:
    """Score models on a labelled table, and say which is better.

    Example: sweeplab evaluate houses@last-week houses new.csv
    """
    from runner.results import evaluation

    if len(set(references)) < len(references):
        raise InputError(f"a model is named twice: {wording.listing(references)}.")
    with ExitStack() as stack:
        models = {reference: stack.enter_context(open_run(reference, out)) for reference in references}
        found = evaluation.evaluate(models, table, encoding=encoding, sheet=sheet)
    if as_json:
        terminal.print_json(found)
        return
    for note in found.notes:
        terminal.say(f"note: {note}", stderr=True)
    _scores(found)
    if found.models[1:]:
        _differences(found)


def _scores(found: Evaluation) -> None:
    weighted = f", weighted by {found.weight}" if found.weight else ""
    cells = [[wording.measure(name), *(_shown(each.scores[name]) for each in found.models)] for name in _metrics(found)]
    cells.append(
        ["rows trained on", *("unknown" if m.trained_on is None else f"{m.trained_on:,}" for m in found.models)]
    )
    title = f"Scores on {wording.count(found.rows, 'row')}{weighted}, with 95% intervals"
    terminal.section(title, terminal.table(["", *(each.model for each in found.models)], cells))
    if found.positive is not None:
        terminal.prose([f"F1 and PR AUC are those of the class {found.positive!r}."])


def _differences(found: Evaluation) -> None:
    first, *others = found.models
    if found.metric not in others[0].differences:
        terminal.prose(["\nThe models are not compared, since too few of these rows are new to all of them."])
        return
    names = [name for name in _metrics(found) if name in others[0].differences]
    cells = [[wording.measure(name), *(_shown(each.differences[name]) for each in others)] for name in names]
    rows = wording.count(found.compared_rows, "row")
    rows = f"the same {rows}" if found.compared_rows == found.rows else f"the {rows} that no model was trained on"
    terminal.section(f"Minus {first.model}, on {rows}", terminal.table(["", *(each.model for each in others)], cells))
    terminal.prose(["", *(_verdict(each, first, found.metric) for each in others)])


def _verdict(model: Evaluated, first: Evaluated, metric: str) -> str:
    from runner.metrics import HIGHER

    interval, by = model.differences[metric].interval, f"By {wording.measure(metric)},"
    if not interval or interval[0] <= 0 <= interval[1]:
        return f"{by} the difference between {model.model} and {first.model} could be chance."
    return (
        f"{by} {model.model} is {'better' if (interval[0] > 0) == (metric in HIGHER) else 'worse'} than {first.model}."
    )


def _metrics(found: Evaluation) -> list[str]:
    """The one that decides comes first."""
    return list(dict.fromkeys([found.metric, *found.models[0].scores]))


def _shown(score: Score) -> str:
    return wording.number(score.value) + (f" ({wording.span(score.interval)})" if score.interval else "")
