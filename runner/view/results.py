"""Serves the files under experiments/, either raw or inside a page with the view's navigation bar."""

import mimetypes
import os
from pathlib import Path

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from werkzeug.wrappers import Response

from runner.results import sweeps
from runner.view.state import state
from runner.view.sweep_pages import navigation

_TEXT = {".md", ".yaml", ".txt", ".json", ".csv"}
_MODELS = {".h5", ".keras", ".onnx"}

routes = Blueprint("results", __name__)


def _found(path: str) -> Path:
    root = (state().out / "experiments").resolve()
    target = (root / path.replace("\0", "")).resolve()  # a link that leads out is as far out as `..`
    if not (target.is_relative_to(root) and os.path.isfile(target)):  # noqa: PTH113, it never raises
        abort(404, f"There is no file {path}. Was it removed?")
    return target


@routes.get("/experiments/<path:path>")
def file(path: str) -> Response:
    name, _, rest = path.partition("/")
    is_report = rest == "report.html" and name in sweeps.names(state().out)
    if is_report:
        state().report(name)
    target, download = _found(path), "download" in request.args
    followed = "text/html" in request.headers.get("Accept", "")  # by a click, not by Netron or a download tool
    if target.suffix in _MODELS and followed and not download:
        return redirect(url_for(".shown", path=path))
    response = send_file(target, "text/plain" if target.suffix in _TEXT else None, as_attachment=download)
    if not is_report:  # some other page among the results may run its scripts, but not read this server
        response.headers["Content-Security-Policy"] = "sandbox allow-scripts allow-downloads"
    return response


@routes.get("/files/<path:path>")
def shown(path: str) -> str:
    """A model in Netron, and a text or a picture as it is."""
    target, name, source = _found(path), path.partition("/")[0], url_for(".file", path=path)
    media = "text" if target.suffix in _TEXT else (mimetypes.guess_type(target)[0] or "").partition("/")[0]
    if target.suffix in _MODELS:
        source = url_for("netron.static", filename="index.html", url=source)
    elif media not in ("text", "image"):
        source = ""
    bar = navigation(name) if name in sweeps.names(state().out) else {"title": target.name}
    return render_template(
        "frame.html", **bar, kind="picture" if media == "image" else "file", source=source, file=path
    )
