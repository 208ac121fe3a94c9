"""The index, and the pages of one sweep."""

from flask import Blueprint, render_template, request, url_for
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response

from runner import ranking
from runner.errors import SweepError
from runner.report import history
from runner.results import sweeps
from runner.store import tags
from runner.view.state import state

routes = Blueprint("sweep", __name__)


def navigation(name: str) -> dict[str, object]:
    """What the bar at the top of a sweep's pages shows."""
    pages = {"Report": "sweep.report", "Runs": "sweep.runs", "TensorBoard": "sweep.tensorboard"}
    tabs = {title: url_for(page, name=name) for title, page in pages.items()}
    return {"title": name, "followed": state().overviews([name]), "tabs": tabs}


@routes.app_errorhandler(SweepError)
@routes.app_errorhandler(NotFound)
def problem(error: SweepError | NotFound) -> tuple[str, int]:
    text, code = (error.description, 404) if isinstance(error, NotFound) else (str(error), 409)
    return render_template("problem.html", title="Nothing to show", problem=text), code


@routes.get("/")
def index() -> str:
    out = state().out
    return render_template("index.html", title="Sweeps", sweeps=sweeps.overviews(out), folder=out / "experiments")


@routes.get("/status")
def status() -> str:
    """The part of the bar that changes, which the pages ask for again and again."""
    return render_template("status.html", followed=state().overviews(request.args.getlist("of")))


@routes.get("/sweeps/<name>/")
def report(name: str) -> str:
    source = url_for("results.file", path=f"{name}/report.html")
    return render_template("frame.html", **navigation(name), kind="report", source=source)


@routes.get("/sweeps/<name>/runs")
def runs(name: str) -> str:
    with sweeps.open_sweep(state().known(name), state().out) as sweep:
        ranked = [run for standing in ranking.rank(sweep.store.runs(), sweep.facts) for run in standing.runs]
        is_tracked = sweep.facts.state == "tracked"  # then each run has its own note
        starts = [] if is_tracked else history.entries(sweep.store, sweep.facts)
        shown = {"facts": sweep.facts, "starts": starts, "tags": tags.of_sweep(sweep.folders)}
    return render_template("runs.html", **navigation(name), **shown, runs=ranked, varying=ranking.varying(ranked))


@routes.get("/sweeps/<name>/tensorboard")
def tensorboard(name: str) -> str:
    return render_template("frame.html", **navigation(name), kind="tensorboard", source=url_for(".board", name=name))


@routes.route("/tensorboard/<name>/", methods=["GET", "POST"])
@routes.route("/tensorboard/<name>/<path:path>", methods=["GET", "POST"])
def board(name: str, path: str = "") -> Response:
    logs = state().out / "logs" / state().known(name)
    return state().boards.answer(f"/{name}", lambda: {"": logs}, request.environ, path)
