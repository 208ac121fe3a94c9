"""What best/ holds, and what the verdict says of it."""

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import runner
from benchmarks import in_process
from runner.records import Run
from runner.report.analysis import examine
from runner.store.database import Store
from runner.sweep.best import refit_rejection
from runner.sweep.progress import ProgressListener


def homes(rows=150):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.normal(100, 10, rows), "town": random.choice(["a", "b"], rows)})
    table["y"] = 2 * table["size"] + 9 * (table.town == "a") + random.normal(size=rows)
    table.loc[::17, "size"], table.loc[3, "town"] = np.nan, "rare"
    return table


def sweep(out, table=None, listener=None, **keys):
    config = {
        "data": {"target": "y", "folds": 3, "test": 0.2},
        "architectures": {"line": ["Dense(2)", "Dense(1)"], "net": ["Dense(4, tanh)", "Dense(1)"]},
        "parameters": {"epochs": 30, "learning_rate": 0.02},
    }
    outcome = in_process.run(config | keys, homes() if table is None else table, out, listener=listener)
    return runner.load("sweep", out), outcome


@pytest.fixture(scope="module")
def folded(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("folded"), seeds=2)[0]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_trial_is_the_mean_of_its_first_seeds_fold_models_and_best_is_the_winners(folded):
    table, runs = homes(), folded.runs
    for trial in folded.trials.trial:
        members = runs[(runs.trial == trial) & (runs.seed == 0)].run
        mean = np.mean([folded.predict(table, name).prediction for name in members], axis=0)

        assert len(members) == 3
        assert folded.predict(table, trial).prediction.tolist() == pytest.approx(mean, rel=1e-5)
    assert folded.predict(table).equals(folded.predict(table, folded.trials.trial[0]))
    assert len(folded.history()) == 30


def test_a_mean_of_linear_models_is_one_linear_model_with_its_formula(folded):
    trial = folded.trials.set_index("architecture").trial["line"]
    kernel, _ = folded.model(trial).get_weights()

    assert kernel.shape == (4, 1)
    assert f"{kernel[0, 0]:.3f} × size" in folded.report().read_text()


def test_a_mean_of_networks_is_one_file_for_plain_keras_and_is_the_model_that_was_tested(tmp_path):
    result, outcome = sweep(tmp_path, architectures={"net": ["Dense(4, tanh)", "Dense(1)"]})
    x = np.array([[90, 1, 0, 0], [115, 0, 1, 0]], np.float32)

    mean = np.mean([result.model(name)(x) for name in result.runs.run], axis=0)

    for name in ("model.h5", "model.keras"):
        assert keras.models.load_model(result.folder / "best" / name)(x).numpy() == pytest.approx(mean, rel=1e-5)
    assert outcome.facts.best.test["test_rmse"] > 0
    assert result.best.metrics["val_rmse"] == pytest.approx(result.trials.val_rmse[0])
    assert (result.folder / "best" / "model.png").read_bytes().startswith(b"\x89PNG")


def test_with_ordered_folds_a_trial_is_its_last_fold(tmp_path):
    data = {"target": "y", "folds": 2, "split": "ordered"}
    result, _ = sweep(tmp_path, data=data, architectures={"line": ["Dense(1)"]})

    assert result.best.name == result.runs.run[1]


def run_with(rmse, status="done"):
    return Run("r", "", "t", "a", {}, 0, 0, status, "Why.", {"rmse": rmse})


def test_a_refit_that_fits_its_own_rows_clearly_worse_than_the_folds_is_rejected():
    folds = [run_with(3.0), run_with(3.1), run_with(3.2)]

    assert not refit_rejection(run_with(3.3), folds, "rmse")
    assert "is 4.850, where the fold models have 3.100" in refit_rejection(run_with(4.85), folds, "rmse")
    assert refit_rejection(run_with(1, "diverged"), folds, "rmse") == "It diverged: Why."


def test_a_rejected_refit_leaves_the_mean_of_the_folds_in_best(tmp_path):
    class Spoil(keras.callbacks.Callback):
        def on_train_end(self, logs=None):
            if self.params["steps"] == 4:  # only the refit has so many batches
                self.model.set_weights([0 * each for each in self.model.get_weights()])

    notes, listener = [], ProgressListener()
    listener.note = notes.append

    result, _ = sweep(tmp_path, None, listener, best="refit", architectures={"a": ["Dense(1)"]}, callbacks=[Spoil])

    assert len(result.best.members) == 3
    assert any("refit is rejected" in note for note in notes)


@pytest.mark.parametrize("content", [b"", "half", "flipped"])
def test_a_damaged_model_file_is_named_by_predict_and_trained_again(tmp_path, content):
    keys = {"data": {"target": "y"}, "architectures": {"line": ["Dense(1)"]}}
    result, _ = sweep(tmp_path, **keys)
    path = result.folder / "runs" / result.best.name / "model.h5"
    whole = path.read_bytes()
    spoiled = {"half": whole[: len(whole) // 2], "flipped": whole[:-9] + b"x" * 9}.get(content, content)
    path.write_bytes(spoiled)

    with pytest.raises(runner.InputError, match=f"{path} is damaged. Run the sweep again"):
        result.predict(homes())
    assert sweep(tmp_path, **keys)[1].trained == 1
    assert path.read_bytes() == whole

    (result.folder / "best" / "model.h5").write_bytes(spoiled)
    assert sweep(tmp_path, **keys)[1].trained == 0
    assert (result.folder / "best" / "model.h5").read_bytes() == whole


def test_a_metric_that_is_not_built_in_keeps_the_test_score_and_the_baselines(tmp_path):
    table = homes().assign(y=lambda table: table.y > table.y.median())
    keys = {"architectures": {"line": ["Dense(1, sigmoid)"]}, "data": {"target": "y", "test": 0.3}}
    sweep(tmp_path, table, **keys)  # the baselines are stored without it

    result, outcome = sweep(tmp_path, table, **keys, metrics=["F1Score(name=f1)"], metric="val_f1")

    with Store(result.folder) as store:
        found, predicted = examine([store]), store.arrays(result.best.name, "test")["predicted"]
    held = found.baseline_results.test
    assert found.test == pytest.approx(f1_score(held.y, predicted.argmax(axis=1)), abs=1e-5)
    expected = [f1_score(held.y, each.argmax(axis=1)) for each in held.predicted.values()]
    assert [baseline.test for baseline in found.baselines] == pytest.approx(expected, abs=1e-5)
    assert "On 45 test rows its F1 is" in outcome.verdict.sentences[-1]
    assert "gradient-boosted trees" in outcome.verdict.sentences[-1]


def test_a_live_report_has_the_intervals_of_the_final_one(tmp_path):
    def intervals():
        with Store(tmp_path / "experiments" / "sweep") as store:
            return [entry.interval for entry in examine([store]).complete]

    seen, listener = [], ProgressListener()
    listener.ended = lambda runs: runs and seen.append(intervals())

    sweep(tmp_path, None, listener, data={"target": "y"}, architectures={"line": ["Dense(1)"]}, seeds=2)

    assert seen[-1] == intervals() != []


@pytest.mark.parametrize("source", ["file", "environment"])
def test_a_builder_is_answered_from_the_store_only_while_it_builds_the_same(tmp_path, monkeypatch, source):
    width = {"file": f"int(open({str(tmp_path / 'width')!r}).read())", "environment": "int(os.environ['WIDTH'])"}
    (tmp_path / "mine.py").write_text(
        "import os, keras\ndef build(shape, outputs):\n"
        f"    return keras.Sequential([keras.layers.Dense({width[source]}), keras.layers.Dense(1)])\n"
    )
    trained = []
    for units in ("2", "3", "2"):
        (tmp_path / "width").write_text(units)
        monkeypatch.setenv("WIDTH", units)
        result, outcome = sweep(
            tmp_path, data={"target": "y"}, architectures={"a": {"python": f"{tmp_path}/mine.py:build"}}
        )
        trained.append(outcome.trained)

        assert result.model().get_weights()[0].shape[1] == int(units)
    assert trained == [1, 1, 0]


def test_pruning_goes_by_the_cross_score_and_not_by_the_luckiest_epoch(tmp_path):
    parameters = {"epochs": 270, "learning_rate": [0.01, 0.02, 0.5]}
    keys = {"architectures": {"line": ["Dense(1)"]}, "data": {"target": "y"}, "keep": "best", "prune": True}
    table = homes().assign(y=np.random.default_rng(1).normal(size=150))
    result, _ = sweep(tmp_path, table, parameters=parameters, **keys)

    with Store(result.folder) as store:
        runs = store.runs()
        cross = [store.arrays(run.name, "cross")["val_rmse"][29] for run in runs]
        luckiest = [store.arrays(run.name, "history")["val_rmse"][:30].min() for run in runs]
    assert np.argmin(cross) != np.argmin(luckiest)
    assert [run.status == "done" for run in runs] == [score == min(cross) for score in cross]
