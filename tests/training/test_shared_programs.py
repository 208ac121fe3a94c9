"""One compiled program serves many folds and recipes, and each run still equals `model.fit` on its own."""

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.utils import compute_class_weight

from runner.export.loading import open_files
from runner.messages import Described
from runner.training.compiled import Compiled


@pytest.fixture
def traced(monkeypatch):
    calls, original = [], Compiled._epochs
    monkeypatch.setattr(Compiled, "_epochs", lambda *arguments: calls.append(1) or original(*arguments))
    return calls


def assert_equals_fit(bench, layers, parameters, compiled, places, **keys):
    fitted = bench.perform(*(bench.jobs(layers, parameters, **keys, engine="fit")[place] for place in places))
    for ours, theirs in zip((compiled[place] for place in places), fitted, strict=True):
        assert ours.size == theirs.size
        for name, values in theirs.arrays["history"].items():
            np.testing.assert_allclose(ours.arrays["history"][name], values, rtol=2e-5, atol=1e-6, err_msg=name)
        ours, theirs = open_files(ours.files), open_files(theirs.files)
        assert ours.to_json() == theirs.to_json()
        for one, other in zip(ours.get_weights(), theirs.get_weights(), strict=True):
            np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-5)


def test_folds_of_any_sizes_share_a_program(new_bench, traced):
    growing, layers = (
        new_bench(folds=4, split="ordered"),
        ["Dense(5, relu)", "BatchNormalization", "Dropout(0.2)", "Dense(1)"],
    )
    parameters = {"optimizer": "sgd", "learning_rate": "CosineDecay(0.02, $steps)"}

    results = growing.train(layers, parameters, metrics=["MeanAbsolutePercentageError"])

    assert [rows // 32 for rows, _ in growing.data.facts.folds] == [0, 1, 2, 2]
    assert len(traced) == 1
    assert_equals_fit(growing, layers, parameters, results, [0, 2], metrics=["MeanAbsolutePercentageError"])


def test_groups_of_uneven_sizes_share_a_program(new_bench, bench, traced):
    grouped = new_bench(bench.table.assign(shop=np.arange(107) ** 2 // 1500), folds=3, group="shop")

    results = grouped.train(parameters={"batch_size": "full"}, keep="best")

    assert len({held for _, held in grouped.data.facts.folds}) > 1
    assert len(traced) == 1
    assert_equals_fit(grouped, *(("Dense(8, tanh)", "Dense(1)"), {"batch_size": "full"}), results, [1], keep="best")


def test_swept_rates_penalties_and_decays_compile_nothing(new_bench, traced):
    bench, layers = new_bench(), ["Dense(6, relu, kernel_regularizer=L1L2($l1, 0.01))", "Dropout($drop)", "Dense(1)"]
    parameters = {
        "optimizer": "AdamW(weight_decay=$decay)",
        "learning_rate": "CosineDecay(0, $steps, warmup_target=$peak, warmup_steps=3)",
        "l1": [0, 0.05],
        "drop": [0, 0.4],
        "decay": [0, 0.5],
        "peak": [0.01, 0.05],
    }

    results = bench.train(layers, parameters, seeds=[2])

    assert len(traced) == 1
    assert len({result.metrics["val_rmse"] for result in results}) == 16
    assert_equals_fit(bench, layers, parameters, results, [0, 15], seeds=[2])


def test_near_widths_share_a_program(new_bench, traced):
    bench, layers, parameters = new_bench(), ["Dense($n, relu) * 2", "Dense(1)"], {"n": [16, 9, 12]}

    results = bench.train(layers, parameters, keep="best")

    assert len(traced) == 1
    assert [result.size for result in results] == [353, 136, 217]
    assert_equals_fit(bench, layers, parameters, results, [1], keep="best")


@pytest.mark.parametrize(
    ("layer", "parameters"),
    [
        ("Dense(5, sigmoid)", {}),
        ("Dense(5, relu, bias_initializer=ones)", {}),
        ("Dense(5, relu)", {"optimizer": "Muon"}),
        ("Dense(5, relu)", {"optimizer": "Adafactor"}),
    ],
)
def test_a_layer_is_not_widened_where_idle_units_could_have_an_effect(bench, layer, parameters):
    (job,) = bench.jobs([layer, "Dense(1)"], parameters)

    assert job.template.network == job.recipe.network


@pytest.mark.parametrize(
    ("shape", "layers"),
    [
        ((7, 8, 2), ["Conv2D(3, 1, activation=relu)", "MaxPooling2D((2, 3))", "Flatten", "Dense(1)"]),
        ((7, 2), ["Dense(3)", "MaxPooling1D(2)", "GRU(3, dropout=0.2)", "Dense(1)"]),
    ],
)
def test_images_and_sequences_train_as_in_fit(new_bench, shape, layers):
    x = np.random.default_rng(0).integers(0, 2, (50, *shape)).astype(np.float32)  # so that windows hold equal values
    bench, parameters = new_bench((x, x.reshape(50, -1)[:, :5].sum(axis=1)), task="regression"), {"optimizer": "sgd"}

    assert_equals_fit(bench, layers, parameters, bench.train(layers, parameters), [0])


@pytest.mark.parametrize("engine", ["compiled", "fit"])
def test_weighted_training_equals_fit_with_sample_and_class_weights(new_bench, engine):
    random = np.random.default_rng(0)
    x = random.normal(size=(107, 2)).round(3)
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "w": random.uniform(0, 3, 107), "y": x[:, 0] + x[:, 1] > 1})
    fixed = {"shuffle": False, "epochs": 3, "class_weight": "balanced"}

    for settings in ({"weight": "w"}, {"drop": "w"}):
        bench = new_bench(table, scale=False, **settings)
        (ours,) = bench.train(parameters=fixed, engine=engine)

        train, held = bench.data.fold(0).train, bench.data.fold(0).held
        labels = train.y[:, 0].astype(int)
        by_class = compute_class_weight("balanced", classes=np.arange(2), y=labels, sample_weight=train.weight)
        given = {"sample_weight": train.weight * by_class[labels]} if "weight" in settings else {}
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(8, "tanh"), keras.layers.Dense(1, "sigmoid")])
        model.compile(keras.optimizers.Adam(0.01), "binary_crossentropy", run_eagerly=True)
        history = model.fit(
            *(train.x, train.y),
            **(given or {"class_weight": dict(enumerate(by_class))}),
            validation_data=(held.x, held.y, held.weight),
            epochs=3,
            shuffle=False,
            verbose=0,
        ).history

        for name in ("loss", "val_loss"):
            np.testing.assert_allclose(ours.arrays["history"][name], history[name], rtol=1e-5)
        for weights, theirs in zip(open_files(ours.files).get_weights(), model.get_weights(), strict=True):
            np.testing.assert_allclose(weights, theirs, atol=1e-5)
        assert ours.arrays["history"]["val_log_loss"][-1] == pytest.approx(ours.metrics["val_log_loss"], rel=1e-5)


def test_networks_of_one_program_have_their_own_summaries(new_bench, traced):
    bench = new_bench()

    bench.train(["Dense($width, relu)", "Dense(1)"], {"width": [9, 10]})

    summaries = [message.model.summary for message in bench.messages if isinstance(message, Described)]
    assert len(traced) == 1
    assert sorted(("(None, 9)" in each, "(None, 10)" in each) for each in summaries) == [(False, True), (True, False)]
