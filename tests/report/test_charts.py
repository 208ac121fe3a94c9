import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from runner.report import curves, effects, fit
from runner.report.analysis import examine
from runner.store.curves import Curve


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=300), st.integers(1, 20))
def test_thinning_keeps_a_curves_ends_and_extremes(values, buckets):
    values = np.array(values)

    kept = curves.thin(values, buckets)

    assert (kept[0], kept[-1]) == (0, len(values) - 1)
    assert (values[kept].min(), values[kept].max()) == (values.min(), values.max())
    assert len(kept) <= 2 * buckets + 2


def test_a_band_keeps_one_runs_spike_that_the_mean_hides():
    values = np.ones((2, 5000))
    values[:, 3210] = 1.5, 0.5

    curve = curves.summarise(values, 10)

    assert (min(curve["low"]), max(curve["high"])) == (0.5, 1.5)


def test_runs_that_stopped_or_diverged_stay_in_the_mean():
    losses = [np.array([4.0, 2.0, 1.0]), np.array([2.0, np.inf])]

    assert curves.summarise(curves.stack(losses), 10)["y"] == [3, 2, 1.5]


def test_runs_that_log_at_different_steps_share_one_axis():
    runs = [{"a": Curve(np.array(steps), np.array([4.0, 2.0]))} for steps in ([0, 10], [0, 5])]

    curve = curves.summarise_all(runs, ["a", "b"], 10)["a"]

    assert (curve["x"], curve["y"]) == ([0, 5, 10], [4, 3, 2])


def test_importance_finds_the_parameter_that_decides_and_gives_noise_nothing():
    random = np.random.default_rng(0)
    rate, idle = 10 ** random.uniform(-4, 0, 300), random.uniform(size=300)
    optimizer = random.choice(["adam", "sgd"], 300)
    scores = np.abs(np.log10(rate) + 2) + 0.4 * (optimizer == "sgd")

    shares = effects.importance({"idle": idle.tolist(), "optimizer": optimizer.tolist(), "rate": rate.tolist()}, scores)

    assert list(shares) == ["rate", "optimizer", "idle"]
    assert shares["rate"] > 0.7 and shares["idle"] < 0.03


def test_a_heat_map_shows_the_best_trial_of_each_cell_and_those_that_diverged(made):
    found = examine([made.sweep([*made.grid(), made.trial("mlp", 50, learning_rate=0.01, epochs=5000, width=3)])])

    linear, mlp = effects.heat_maps(found, effects.heat_axes(found, ["width"]))

    assert mlp.columns == ["100", "500", "5000"]
    assert mlp.rows["0.01"][2].leads and float(mlp.rows["0.01"][2].text) == pytest.approx(found.leader.score, abs=1e-3)
    assert [cell.text for cell in linear.rows["0.1"]] == ["diverged"] * 3


def test_the_area_under_the_roc_curve_is_the_auc_with_ties_too():
    random = np.random.default_rng(0)
    positive = random.random(200) < 0.3
    probability = (positive + random.normal(size=200)).round()

    false, true = fit.roc(positive, probability).T

    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(positive, probability))


def test_a_confusion_matrix_has_actual_classes_as_rows_and_pools_the_rare_ones():
    assert fit.confusion(np.array([0, 0, 1]), np.array([0, 1, 1]), ["a", "b"]).counts == [[1, 1], [0, 1]]

    many = fit.confusion(np.arange(100), np.arange(100), [str(each) for each in range(100)])

    assert (len(many.classes), many.counts[-1][-1]) == (fit.MOST_CLASSES, 100 - fit.MOST_CLASSES + 1)
