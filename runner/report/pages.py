"""Writes report.html and, for a single sweep, report.md and results.csv."""

import base64
import json
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from runner import wording
from runner.records import Facts
from runner.report import curves, effects, explanation, fit, history, leaderboard, markdown, spreadsheet
from runner.report.analysis import examine
from runner.report.findings import Entry, Findings
from runner.report.scores import held_rows, repeats, score_table
from runner.report.verdict import Verdict, judge
from runner.store.database import Store
from runner.store.files import write_whole

_HERE = Path(__file__).parent
_SCRIPTS = ("common.js", "charts.js", "curves.js", "leaderboard.js", "effects.js", "fit.js", "explanation.js")


def write(store: Store) -> Verdict:
    """Write report.html, report.md and results.csv into the sweep's folder, from the store alone."""
    found = examine([store])
    verdict = judge(found)
    write_whole(store.folder / "results.csv", spreadsheet.results(store.runs()))
    write_whole(store.folder / "report.md", markdown.render(found, verdict))
    write_whole(path := store.folder / "report.html", render(found, verdict, [store], path))
    return verdict


def rebuild(store: Store) -> Verdict:
    """Like `write`, for a sweep that another process may be running."""
    state, verdict = store.facts().state, write(store)
    # If it ended meanwhile, this may have replaced its final report.
    return verdict if store.facts().state == state else write(store)


def compare(stores: Sequence[Store], path: Path) -> Verdict:
    """Write one page that ranks the trials of several sweeps, or refuse where their scores are not comparable."""
    found = examine(stores)
    verdict = judge(found)
    write_whole(path, render(found, verdict, stores, path))
    return verdict


def render(found: Findings, verdict: Verdict, stores: Sequence[Store], path: Path) -> str:
    """The page, with links that are relative to `path`."""
    importance = effects.importances(found)
    axes = effects.heat_axes(found, list(importance))
    charts = _charts(found, path) | {"importance": list(importance.items())}
    explained = explanation.section(found)
    charts["explanation"] = explained and explained.charts
    return (
        templates()
        .get_template("report.html")
        .render(
            found=found,
            verdict=verdict,
            wording=wording,
            explanation=explained,
            scores=score_table(found),
            scored_on=[repeats(found, found.leader), held_rows(found)] if found.leader else [],
            fit=charts["fit"],
            heat_axes=axes,
            heat_maps=effects.heat_maps(found, axes),
            history=None if stores[1:] else history.section(stores[0], found.facts),
            failures=leaderboard.failures(found),
            models=[_model(entry) for entry in found.best_per_architecture],
            sweeps=[_sweep(store, facts, path) for store, facts in zip(stores, found.sweeps, strict=True)],
            # A script, not JSON, since it may hold NaN. With no `<` in it, no name can end its element.
            charts=Markup(json.dumps(charts, separators=(",", ":")).replace("<", "\\u003c")),
            style=_static("report.css", "tables.css", "history.css"),
            library=_static("vendor/chart.min.js"),
            script=_static(*_SCRIPTS),
        )
    )


@cache
def templates() -> Environment:
    """With every template compiled. That takes longer than rendering, so a sweep calls this while it waits."""
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in environment.list_templates():
        environment.get_template(name)
    return environment


def _static(*names: str) -> Markup:
    return Markup("\n".join((_HERE / "static" / name).read_text(encoding="utf-8") for name in names))


def _charts(found: Findings, path: Path) -> dict[str, Any]:
    """The data of the page's charts."""
    facts, data = found.facts, found.facts.data
    in_units = data and len(data.targets) == 1 and found.design.metric in ("rmse", "mae")
    title = wording.metric_name(facts.metric) + (f" ({data.targets[0]})" if data and in_units else "")
    trials = leaderboard.rows(found, path)
    return {
        "metric": {"key": facts.metric, "title": title, "higher": facts.higher},
        "folds": found.design.folds,
        "architectures": found.architectures,
        "varying": found.varying,
        "trials": [row | {"curves": own} for row, own in zip(trials, curves.of_trials(found), strict=True)],
        "baselines": [vars(baseline) | {"scoreText": wording.number(baseline.score)} for baseline in found.baselines],
        "fit": fit.of_leader(found),
    }


def _model(entry: Entry) -> dict[str, Any]:
    key = entry.standing.runs[0].model
    picture = base64.b64encode(entry.store.picture(key) or b"").decode()
    return {"entry": entry, "model": entry.store.model(key), "picture": picture}


def _sweep(store: Store, facts: Facts, path: Path) -> dict[str, Any]:
    return {
        "facts": facts,
        "provenance": store.provenance(facts.provenance),
        "folder": leaderboard.address(store.folder, path),
        "updated": datetime.fromtimestamp(facts.updated).astimezone().strftime("%Y-%m-%d %H:%M %Z"),
    }
