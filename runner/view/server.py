"""The server and its security headers."""

import logging
from importlib.resources import files
from pathlib import Path

from flask import Blueprint, Flask, Response
from werkzeug.serving import BaseWSGIServer, make_server

from runner import wording
from runner.view import comparing, results, sweep_pages
from runner.view.state import ServerState

# Netron and TensorBoard need inline code and workers. No page may load from, or send to, another host.
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "base-uri 'self'; form-action 'none'; frame-ancestors 'self'"
)


def application(out: Path) -> Flask:
    app = Flask(__name__)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], STATE=ServerState(out))
    app.jinja_env.globals.update(wording=wording, age=wording.age)
    app.jinja_env.policies["json.dumps_kwargs"] = {"sort_keys": False}  # the order of curves is that of their charts
    netron = Blueprint("netron", __name__, static_folder=str(files("netron")), static_url_path="/netron")
    netron.after_request(_without_banner)
    # The view's pages share the report's styles, charts and section of curves.
    report = Blueprint("report", "runner.report", "static", "/report", template_folder="templates")
    for blueprint in (sweep_pages.routes, comparing.routes, results.routes, netron, report):
        app.register_blueprint(blueprint)
    app.after_request(_guard)
    return app


def listen(out: Path, port: int) -> BaseWSGIServer:
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    return make_server("127.0.0.1", port, application(out), threaded=True)


def _guard(response: Response) -> Response:
    response.headers.add("Content-Security-Policy", _POLICY)  # beside any other: a browser enforces them all
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


def _without_banner(response: Response) -> Response:
    """Netron asks before it reports usage. The policy stops every such report, so there is nothing to ask."""
    response.set_cookie("consent", "1", path="/netron/", samesite="Strict")
    return response
