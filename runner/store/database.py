"""sweep.db: the SQLite database of one sweep."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from runner.records import Best, DataFacts, Facts, Model, Provenance, Run, digest
from runner.store import connection, locks
from runner.store.folders import run_folder

if TYPE_CHECKING:
    from runner.arrays import Array
    from runner.store.curves import Curve

_BLANK_RUN = vars(Run("", "", "", "", {}, 0, 0, "done"))  # with the defaults of the fields that older formats lack


def _restored(fields: dict[str, Any]) -> Run:
    """`Run(**fields)`, without a frozen dataclass's slow `__init__`, which would take half the time of listing runs."""
    run = object.__new__(Run)
    vars(run).update(_BLANK_RUN | fields)
    return run


class Store:
    """One connection, for one thread at a time. Several processes may read and write side by side."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with ExitStack() as cleanup:
            cleanup.enter_context(connection.reporting_damage(folder))
            self._db = connection.connect(folder, cleanup)
            self._cleanup = cleanup.pop_all()
        self._upgraded = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._cleanup.__exit__(*error or (None, None, None))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep all of the writes inside, or none. The first one brings an older format up to date."""
        if self._db.in_transaction:  # it is a part of that one
            yield
            return
        if not self._upgraded:
            connection.upgrade(self._db)
            self._upgraded = True
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def _write(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._db.executemany(statement, rows)

    def document(self, kind: str, key: str = "") -> Any:
        """A JSON value, or None. Only this package names a kind: others use the typed methods."""
        row = self._db.execute("SELECT json FROM documents WHERE kind = ? AND key = ?", (kind, key)).fetchone()
        return json.loads(row[0]) if row else None

    def put_document(self, kind: str, key: str, value: object) -> None:
        """Store a JSON value, in which dataclasses count as objects."""
        text = json.dumps(value, default=vars)
        self._write("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", [(kind, key, text)])

    def documents(self, kind: str, last: int = -1) -> list[Any]:
        """Those of one kind in the order of their keys: all, or only the `last` so many."""
        query = "SELECT json FROM documents WHERE kind = ? ORDER BY key DESC LIMIT ?"
        return [json.loads(text) for (text,) in reversed(self._db.execute(query, (kind, last)).fetchall())]

    def facts(self) -> Facts:
        if not (facts := self.facts_if_any()):
            raise connection.DamagedStore(self.folder, "holds no sweep yet")
        return facts

    def facts_if_any(self) -> Facts | None:
        if (fields := self.document("facts")) is None:
            return None
        data, best = fields.pop("data"), fields.pop("best")
        return Facts(**fields, data=data and DataFacts(**data), best=best and Best(**best))

    def put_facts(self, facts: Facts) -> None:
        self.put_document("facts", "", facts)

    def metric_choice(self) -> str:
        """Whether the metric of a tracked sweep was `named` by the user, or `guessed`. Empty until a run logs it."""
        return self.document("metric choice") or ""

    def put_metric_choice(self, choice: str) -> None:
        self.put_document("metric choice", "", choice)

    def imported(self, key: str) -> set[str]:
        """The files of a folder or a run that have been imported, each as a hash of its name and size."""
        return set(self.document("imported", key) or ())

    def put_imported(self, key: str, files: Iterable[str]) -> None:
        self.put_document("imported", key, sorted(files))

    def model(self, key: str) -> Model | None:
        fields = self.document("model", key)
        return Model(**fields) if fields else None

    def picture(self, key: str) -> bytes | None:
        """A model's picture, if Graphviz has drawn it."""
        return self.blobs(key).get("png")

    def put_model(self, key: str, model: Model, picture: bytes | None) -> None:
        self.put_document("model", key, model)
        self.put_blobs(key, {"png": picture} if picture else {})

    def best_files(self) -> list[str]:
        """The files in best/. They are listed apart from the Facts, so that the list outlives a kill."""
        return self.document("best files") or []

    def put_best_files(self, names: list[str]) -> None:
        self.put_document("best files", "", names)

    def count_tested(self, test_rows: str, run: Run) -> int:
        """Note that a run was scored on the test rows with this key, and return how many runs have been."""
        runs = sorted({*(self.document("tested", test_rows) or ()), run.digest})
        self.put_document("tested", test_rows, runs)
        return len(runs)

    def put_provenance(self, origin: Provenance) -> str:
        """Returns its key."""
        self.put_document("provenance", key := digest(vars(origin)), origin)
        return key

    def provenance(self, key: str) -> Provenance | None:
        fields = self.document("provenance", key)
        return Provenance(**fields) if fields else None

    def inputs(self, run: Run) -> dict[str, Any] | None:
        """The `inputs.json` of a run's model. A streamed or tracked run has none."""
        provenance = self.provenance(run.provenance)
        return self.inputs_of(provenance.data, self.first_member(run).fold, run.embedded) if provenance else None

    def first_member(self, run: Run) -> Run:
        """Of a mean of models, the run with the largest weight, whose inputs all share. Else the run itself."""
        return self.run(next(iter(run.members), "")) or run

    def inputs_of(self, fingerprint: str, fold: int, embedded: bool = False) -> dict[str, Any] | None:
        return self.document("inputs", f"{fingerprint}/{fold}{'/embedded' * embedded}") or None

    def put_inputs(self, fingerprint: str, fold: int, inputs: Iterable[Mapping[str, Any]]) -> None:
        """Store a fold's `inputs.json` and, if given a second, that of `Fold.embedded`."""
        for ending, each in zip(("", "/embedded"), inputs, strict=False):
            self.put_document("inputs", f"{fingerprint}/{fold}{ending}", each)

    def run(self, name: str) -> Run | None:
        run = self._stored_run(name)
        return run and self._failed_if_abandoned(run)

    def runs(self, earlier: bool = False) -> list[Run]:
        """The recorded runs of the current config, in its order; with `earlier`, every run, oldest first."""
        source = "runs ORDER BY rowid" if earlier else "plan JOIN runs USING (name) ORDER BY position"
        return self._runs(source)

    def unplanned_runs(self) -> list[Run]:
        """Those that the current config does not ask for, oldest first."""
        return self._runs("runs WHERE name NOT IN (SELECT name FROM plan) ORDER BY rowid")

    def _runs(self, source: str) -> list[Run]:
        rows = self._db.execute(f"SELECT json FROM {source}").fetchall()  # at once, since reading holds up writers
        records = json.loads(f"[{','.join(text for (text,) in rows)}]")  # one call is faster than one a run
        return [self._failed_if_abandoned(_restored(fields)) for fields in records]

    def _stored_run(self, name: str) -> Run | None:
        row = self._db.execute("SELECT json FROM runs WHERE name = ?", (name,)).fetchone()
        return _restored(json.loads(row[0])) if row else None

    def _failed_if_abandoned(self, run: Run) -> Run:
        """A tracked run whose script has died is stored as running, and read as failed."""
        if run.status != "running" or locks.holder(run_folder(self.folder, run.name)):
            return run
        run = self._stored_run(run.name) or run  # it may have ended since it was read
        reason = f"its script stopped after {run.unit} {run.epochs:,}, before the run ended"
        return replace(run, status="failed", reason=reason) if run.status == "running" else run

    def put_run(self, run: Run) -> None:
        self._write("INSERT OR REPLACE INTO runs VALUES (?, ?)", [(run.name, json.dumps(vars(run)))])

    def forget(self, name: str) -> None:
        """Remove a run with its arrays, points and events."""
        with self.transaction():
            for table, column in (("runs", "name"), ("arrays", "owner"), ("blobs", "owner"), ("points", "run")):
                self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", (name,))

    def copy_into(self, other: Store, owners: Iterable[str]) -> None:
        """Copy every document, and the arrays, blobs and points of these runs, models or data fingerprints."""
        other._write("INSERT INTO documents VALUES (?, ?, ?)", self._db.execute("SELECT * FROM documents").fetchall())
        for owner in owners:
            other.put_blobs(owner, self.blobs(owner))
            other.add_points(owner, self._points(owner))
            rows = self._db.execute("SELECT * FROM arrays WHERE owner = ? ORDER BY rowid", (owner,)).fetchall()
            other._write("INSERT INTO arrays VALUES (?, ?, ?, ?, ?, ?)", rows)

    def planned(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM plan ORDER BY position")]

    def plan(self, names: Iterable[str], afresh: bool = False) -> None:
        """Add runs to those of the current config, or with `afresh` replace them."""
        with self.transaction():
            if afresh:
                self._db.execute("DELETE FROM plan")
            self._db.executemany("INSERT OR IGNORE INTO plan (name) VALUES (?)", ((name,) for name in names))

    def arrays(self, owner: str, kind: str) -> dict[str, Array]:
        """Read-only arrays by name, or none. A data fingerprint owns `held <i>` and `points`. A run owns these kinds:

        history      a value per epoch under each of `loss`, `val_loss`, `learning_rate`, the metrics of
                     `metrics.BY_ROW` with `Fold.prefix`, and others. Losses are on the scaled target.
                     A tracked run has points in their place: `curves` reads both.
        cross        with `Run.cross_scores`: those of `metrics.BY_ROW`, had the run ended at each epoch.
        predictions  `held`: those behind `Run.scores`, for the `stored_rows` of `Fold.held`. With
                     `Run.threshold`, also the `threshold` at which each of those rows was scored.
        curves       where there is a `Fold.grid`: `saved` (points,), and `values` (frames, points) after
                     log-spaced `epochs` (frames,), in the target's own units.
        test         `predicted`: its predictions for the `stored_rows` of the test rows.
        folds        of an ensemble: each of its metrics, fold by fold.
        """
        import numpy as np  # here, since listing runs must start fast

        query = "SELECT name, dtype, shape, bytes FROM arrays WHERE owner = ? AND kind = ? ORDER BY rowid"
        return {
            name: np.frombuffer(data, dtype).reshape(json.loads(shape))
            for name, dtype, shape, data in self._db.execute(query, (owner, kind))
        }

    def put_arrays(self, owner: str, kind: str, arrays: Mapping[str, Array]) -> None:
        rows = [(owner, kind, name, a.dtype.str, json.dumps(a.shape), a.tobytes()) for name, a in arrays.items()]
        self._write("INSERT OR REPLACE INTO arrays VALUES (?, ?, ?, ?, ?, ?)", rows)

    def curves(self, run: str) -> dict[str, Curve]:
        """Each metric of a run's history, with its steps in rising order. A training's steps are its epochs, from 1."""
        from runner.store.curves import by_epoch

        return self._points(run) or by_epoch(self.arrays(run, "history"))

    def _points(self, run: str) -> dict[str, Curve]:
        if connection.stored_format(self._db) < 3:
            return {}
        from runner.store.curves import decoded

        query = "SELECT name, steps, numbers FROM points WHERE run = ? ORDER BY rowid"
        return decoded(self._db.execute(query, (run,)).fetchall())

    def forget_points(self, run: str) -> None:
        self._write("DELETE FROM points WHERE run = ?", [(run,)])

    def add_points(self, run: str, curves: Mapping[str, Curve]) -> None:
        """Append to a tracked run's history. A later point replaces an earlier one of the same metric and step."""
        rows = [(run, name, *curve.encoded()) for name, curve in curves.items()]
        self._write("INSERT INTO points VALUES (?, ?, ?, ?)", rows)

    def blobs(self, owner: str) -> dict[str, bytes]:
        """A run's events by folder, or a model's `png` if Graphviz has drawn it."""
        rows = self._db.execute("SELECT name, bytes FROM blobs WHERE owner = ?", (owner,))
        return {name: zlib.decompress(data) for name, data in rows}

    def blob_names(self, owner: str) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM blobs WHERE owner = ?", (owner,))]

    def put_blobs(self, owner: str, blobs: Mapping[str, bytes]) -> None:
        rows = [(owner, name, zlib.compress(data, 1)) for name, data in blobs.items()]
        self._write("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?)", rows)
