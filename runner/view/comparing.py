"""The pages that compare what is ticked. Each `of` in their address is `SWEEP`, `SWEEP/RUN` or `SWEEP@TAG`."""

import base64
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from flask import Blueprint, abort, render_template, request, url_for
from werkzeug.wrappers import Response

from runner.errors import InputError
from runner.report import pages
from runner.report.analysis import examine
from runner.report.verdict import judge
from runner.results import sweeps
from runner.view import side_by_side
from runner.view.state import state

routes = Blueprint("compare", __name__)


def _ticked() -> list[str]:
    if not (references := list(dict.fromkeys(request.args.getlist("of")))):
        raise InputError("Nothing is ticked. Tick sweeps on the index, or runs on a sweep's page of runs.")
    return references


def _sweep_names(references: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(sweeps.find_folders(each.partition("/")[0], state().out).name for each in references))


def _navigation() -> dict[str, object]:
    ticked = _ticked()
    names = _sweep_names(ticked)
    endpoints = {"Side by side": ".diff", "Joint report": ".report", "TensorBoard": ".tensorboard"}
    tabs = {title: url_for(page, of=ticked) for title, page in endpoints.items()}
    return {"title": " vs ".join(names), "followed": state().overviews(names), "tabs": tabs}


@routes.get("/compare/")
def diff() -> str:
    with ExitStack() as stack:
        runs = [stack.enter_context(side_by_side.open_model(each, state().out)) for each in _ticked()]
        return render_template("side_by_side.html", **_navigation(), **side_by_side.describe(runs))


@routes.get("/compare/report")
def report() -> str:
    source = url_for(".joint_report", of=_sweep_names(_ticked()))
    return render_template("frame.html", **_navigation(), kind="report", source=source)


@routes.get("/experiments/")
def joint_report() -> str:
    """At this address, the page's links to the sweeps' files are right."""
    with ExitStack() as stack:
        stores = [stack.enter_context(sweeps.open_sweep(name, state().out)).store for name in _sweep_names(_ticked())]
        found = examine(stores)
        return pages.render(found, judge(found), stores, state().out / "experiments" / "report.html")


@routes.get("/compare/tensorboard")
def tensorboard() -> str:
    key = base64.urlsafe_b64encode("\n".join(sorted(_ticked())).encode()).decode()  # TensorBoard drops a query
    return render_template("frame.html", **_navigation(), kind="tensorboard", source=url_for(".board", key=key))


@routes.route("/compare/tensorboard/<key>/", methods=["GET", "POST"])
@routes.route("/compare/tensorboard/<key>/<path:path>", methods=["GET", "POST"])
def board(key: str, path: str = "") -> Response:
    try:
        references = base64.urlsafe_b64decode(key).decode().split("\n")
    except ValueError:
        abort(404)
    return state().boards.answer(key, lambda: _log_folders(references), request.environ, path)


def _log_folders(references: Sequence[str]) -> dict[str, Path]:
    """By their paths under logs/. A mean of models has the logs of its members."""
    logs, whole = state().out / "logs", set(references) & set(sweeps.names(state().out))
    folders = {name: logs / name for name in whole}
    for reference in set(references) - whole:
        with sweeps.open_run(reference, state().out) as (sweep, run):
            if sweep.folders.name not in whole:
                own = (path for path in sweep.folders.logs.glob("*/") if path.name in (run.members or [run.name]))
                folders |= {str(path.relative_to(logs)): path for path in own}
    return folders
