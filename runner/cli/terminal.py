"""Prints text and tables, escaping markup and control characters."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from runner import wording
from runner.ranking import Standing
from runner.records import Facts
from runner.wording import printable

_COLOURS = {"failed": "red", "diverged": "yellow", "interrupted": "yellow", "pruned": "dim", "running": "cyan"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Go on without output: `sweeplab run | head -1` must not end the sweep."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def console(stderr: bool = False) -> Console:
    """A console that reads no markup. It leaves the wrapping of lines to the terminal, and cuts no table in a pipe."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return _Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True, width=width)


def print_json(value: object) -> None:
    """Dataclasses are printed as objects."""
    print(json.dumps(value, indent=2, default=vars), flush=True)


def say(text: str, style: str = "", stderr: bool = False) -> None:
    console(stderr).print(Text(printable(text), style))


def error(message: str) -> None:
    print(f"error: {printable(message)}", file=sys.stderr, flush=True)


def section(title: str, content: Table | Text | str) -> None:
    """Print `content` under a heading."""
    heading(title)
    console().print(printable(content) if isinstance(content, str) else content)


def prose(sentences: Iterable[str]) -> None:
    """Print each sentence as a word-wrapped paragraph. Options at its end get one unbroken line, to be copied."""
    for sentence in sentences:
        words, colon, options = sentence.partition(": --set ")
        console().print(Text(printable(words + colon[:1])), soft_wrap=False)
        if options:
            say(f"  --set {options}")


def heading(title: str) -> None:
    say(f"\n{title}", "bold underline")


def status(word: str) -> Text:
    """A run's status or a sweep's state, in its colour."""
    return Text(word, _COLOURS.get(word, ""))


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]], right: Iterable[int] = ()) -> Table:
    """A table without rules. The columns numbered in `right` hold numbers."""
    numeric = set(right)
    made = Table(box=None, pad_edge=False, header_style="bold")
    for place, heading in enumerate(headings):
        made.add_column(Text(printable(heading)), justify="right" if place in numeric else "left", overflow="fold")
    made.columns[0].no_wrap = True  # a name, which is there to be copied
    for row in rows:
        made.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    return made


def leaderboard(
    standings: Sequence[Standing], facts: Facts, varying: Sequence[str], more: Mapping[str, Sequence[str]] | None = None
) -> Table:
    """One row per trial, in the order given. `more` has extra numeric columns."""
    more = dict(more or {})
    if any(entry.runs[0].size for entry in standings):  # tracked runs may have no model
        more["size"] = [f"{entry.runs[0].size:,}" for entry in standings]
    rows: list[list[str | Text]] = [
        [
            entry.trial,
            *wording.settings(entry.parameters, varying),
            wording.number(entry.score),
            *(column[place] for column in more.values()),
            str(len(entry.runs)),
            status(entry.status),
        ]
        for place, entry in enumerate(standings)
    ]
    headings = ["trial", *varying, facts.metric, *more, "runs", "status"]
    return table(headings, rows, range(1, len(headings) - 1))
