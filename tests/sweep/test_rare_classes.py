"""Sweeps that rank by F1 on a rare class, with weights of rows."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import runner
from benchmarks import in_process
from runner.report.analysis import examine
from runner.store.database import Store
from runner.store.explanation import Explanation
from runner.sweep.held_out import calibration

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def payments(rows=1500):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": random.normal(size=rows), "b": random.normal(size=rows), "w": random.uniform(1, 5, rows)}
    )
    return table.assign(y=np.where(random.logistic(size=rows) < 2 * table.a - 3.5, "fraud", "legit"))


def sweep(out, data, **keys):
    config = {
        "data": {"target": "y", "weight": "w", "test": 0.2} | data,
        "architectures": {"line": ["Dense(1, sigmoid)"]},
        "parameters": {"epochs": [10, 20], "learning_rate": 0.05, "batch_size": 100},
        "metric": "val_f1",
    }
    in_process.run(config | keys, payments(), out)
    result = runner.load("sweep", out)
    rows = pd.read_csv(result.folder / "predictions.csv")
    return result, rows.assign(w=payments().w[rows.line - 1].to_numpy(), fraud=rows.actual == "fraud")


def f1(rows, threshold):
    return sk.f1_score(rows.fraud, rows.probability_fraud >= threshold, sample_weight=rows.w)


@pytest.fixture(scope="module")
def one_split(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("rare"), {}, seeds=2)


def test_the_threshold_is_the_best_on_the_validation_rows_and_is_not_what_ranks(one_split):
    (result, rows), best = one_split, one_split[0].best
    rows = rows[rows.role == "validation"]

    assert f1(rows, best.threshold) == pytest.approx(max(f1(rows, each) for each in rows.probability_fraud))
    assert best.metrics["val_f1"] == pytest.approx(f1(rows, best.threshold))
    assert f1(rows, 0.5) < best.metrics["val_f1"] > best.scores["val_f1"]
    with Store(result.folder) as store:
        held = examine([store]).baseline_results.folds[0].of_run(store, best.name)
    for half in (np.arange(len(rows)) % 2 == each for each in (0, 1)):
        (threshold,) = set(held.threshold[half])
        others = held.take(~half)
        others = pd.DataFrame(
            {"fraud": others.y[:, 0] == 1, "probability_fraud": others.predicted[:, 1], "w": others.weight}
        )
        assert f1(others, threshold) == pytest.approx(max(f1(others, each) for each in others.probability_fraud))
    chosen = held.predicted[:, 1] >= held.threshold
    assert best.scores["val_f1"] == pytest.approx(sk.f1_score(held.y, chosen, sample_weight=held.weight))


@pytest.mark.parametrize("best", ["trial", "ensemble", "refit"])
def test_the_test_score_predict_and_inputs_json_use_the_threshold_of_best(tmp_path, best):
    result, rows = sweep(tmp_path, {"folds": 3}, best=best)
    rows, threshold = rows[rows.role == "test"], result.best.threshold

    assert 0.1 < threshold < 0.45 and result.best.has_fold is False
    assert json.loads((result.folder / "best" / "inputs.json").read_text())["threshold"] == threshold
    expected = list(np.where(rows.probability_fraud >= threshold, "fraud", "legit"))
    assert list(rows.prediction) == list(result.predict(payments().iloc[rows.line - 1]).prediction) == expected
    with Store(result.folder) as store:
        scores = store.facts().best.test
    assert scores["test_f1"] == pytest.approx(f1(rows, threshold))
    area = sk.average_precision_score(rows.fraud, rows.probability_fraud, sample_weight=rows.w)
    assert scores["test_pr_auc"] == pytest.approx(area)


def test_baselines_get_the_weights_and_a_threshold_too(one_split):
    with Store(one_split[0].folder) as store:
        found = examine([store])

    for held in (found.baseline_results.folds[0], found.baseline_results.test):
        y, predicted, weight, threshold = held.of_baseline("linear")
        assert held.scores["linear"]["f1"] == pytest.approx(
            sk.f1_score(y, predicted[:, 1] >= threshold, sample_weight=weight)
        )
        assert threshold.max() < 0.5 and weight.std() > 1
    assert [baseline.outcome == "beaten" for baseline in found.baselines[:2]] == [True, False]


def test_precision_and_recall_by_threshold_equal_scikit_learns(one_split):
    result, rows = one_split
    with Store(result.folder) as store:
        curves = Explanation.load(store).classes
    rows = rows[rows.role == "validation"]

    for threshold, *ours in list(zip(curves.thresholds, curves.precision, curves.recall, strict=True))[::20]:
        given = rows.fraud, rows.probability_fraud >= threshold
        theirs = [score(*given, sample_weight=rows.w) for score in (sk.precision_score, sk.recall_score)]
        assert ours == pytest.approx(theirs, abs=1e-4)


def test_calibration_tells_true_probabilities_from_inflated_ones():
    random = np.random.default_rng(0)
    truth = random.beta(1, 30, 100_000)
    positive = random.random(len(truth)) < truth

    right, inflated = (np.array(calibration(positive, each, None)) for each in (truth, 3 * truth))

    assert len(right) == 10 and right[:, 2].sum() == len(truth)
    assert right[:, 1] == pytest.approx(right[:, 0], rel=0.2)
    assert inflated[:, 1] == pytest.approx(inflated[:, 0] / 3, rel=0.2)


def test_extra_metrics_weigh_the_rows_too(tmp_path):
    result, rows = sweep(tmp_path, {}, metrics=["Recall(thresholds=0.2)", "F1Score(threshold=0.2)"])
    rows = rows[rows.role == "validation"]

    recall = sk.recall_score(rows.fraud, rows.probability_fraud > 0.2, sample_weight=rows.w)
    assert result.best.metrics["val_recall"] == pytest.approx(recall, abs=1e-5)
    assert result.best.metrics["val_f1_score"] == pytest.approx(f1(rows, 0.2), abs=1e-5)


def test_under_class_weights_the_weighted_loss_picks_the_epoch_and_prunes_among_equal_weights(tmp_path):
    parameters = {"epochs": 9, "learning_rate": [1e-4, 0.2], "batch_size": 100, "class_weight": ["none", "balanced"]}
    keys = {"parameters": parameters, "keep": "best", "prune": True, "metric": "val_balanced_accuracy"}
    result, rows = sweep(tmp_path, {"test": 0}, **keys)
    done = result.runs[result.runs.status == "done"].set_index("class_weight")
    run, table = done.loc["balanced"], payments()
    held = table.index.isin(rows.line - 1)
    totals = table[~held].groupby("y").w.sum()
    fraud = result.predict(table[held], run.run).probability_fraud
    losses = -np.log(fraud.where(table.y == "fraud", 1 - fraud)) * table.y[held].map(totals.sum() / 2 / totals)
    history = result.history(run.run).val_weighted_log_loss.to_numpy()

    assert done.learning_rate.to_dict() == {"none": 0.2, "balanced": 0.2}
    assert run.best_epoch == history.argmin() + 1
    assert history.min() == pytest.approx(np.average(losses, weights=table.w[held]), rel=1e-4)
    assert list(rows)[-3] == "probability_fraud"  # the rare class is the positive one
