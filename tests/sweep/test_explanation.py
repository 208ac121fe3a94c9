"""The explanation of best/, on tables whose truth is known."""

import shutil
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import runner
from benchmarks import in_process
from runner import importance
from runner.errors import InputError
from runner.folds import Rows, Task
from runner.metrics import Predictions
from runner.sweep import explanation
from runner.sweep.held_out import HeldOutRows
from runner.training.trainer import Trainer

SPOILED = 123  # the row whose target is a typing mistake
CONFIG = {
    "data": {"target": "y", "folds": 3, "test": 0.2},
    "architectures": {"net": ["Dense(16, relu)", "Dense(1)"]},
    "parameters": {"epochs": 60, "learning_rate": 0.01},
}


def twenty_columns(rows=600):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 19)).round(3), columns=[f"x{i}" for i in range(19)])
    table["town"] = random.choice(["a", "b", "c"], rows)
    table["y"] = (3 * table.x4 + 3 * table.x11.abs() + 4 * (table.town == "b") + random.normal(0, 0.2, rows)).round(3)
    table.loc[SPOILED, "y"] += 15
    return table


def sweep(folder, **keys):
    config = CONFIG | keys
    in_process.run(config | {"data": config["data"] | {"path": str(folder / "table.csv")}}, out=folder)
    return runner.load("sweep", folder)


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    twenty_columns().to_csv(folder / "table.csv", index=False)
    return sweep(folder)


def test_importance_finds_the_three_columns_that_matter_among_twenty(explained):
    found = explained.importance

    assert len(found) == 20 and list(found.index[:3]) == ["x4", "town", "x11"]
    assert found.low[:3].min() > 3 * found.high[3:].max()
    assert ((found.low <= found.importance) & (found.importance <= found.high)).all()


def test_effect_curves_have_the_true_shapes_in_the_tables_own_units(explained):
    line, town, bent = (explained.effects.query("column == @name") for name in ("x4", "town", "x11"))

    assert np.polyfit(line.value.astype(float), line.prediction, 1)[0] == pytest.approx(3, abs=0.3)
    assert list(town.value) == ["a", "b", "c"] and np.diff(town.prediction) == pytest.approx([4, -4], abs=0.6)
    assert np.corrcoef(bent.value.astype(float).abs(), bent.prediction)[0, 1] > 0.95


def test_the_worst_row_is_the_typing_mistake_at_its_line_in_the_file(explained):
    worst = explained.worst_rows.iloc[0]

    assert (worst.line, worst.actual) == (SPOILED + 2, twenty_columns().y[SPOILED])
    assert worst.actual - worst.predicted == pytest.approx(15, abs=3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_held_out_row_is_predicted_by_a_model_that_did_not_train_on_it(explained):
    table, written = twenty_columns(), pd.read_csv(explained.folder / "predictions.csv")
    models = {fold: explained.runs.run[fold] for fold in range(3)} | {-1: None}

    assert sorted(written.line) == list(range(2, 602)) and (written.role == "test").equals(written.fold.isna())
    for fold, rows in written.groupby(written.fold.fillna(-1)):
        own = table.iloc[rows.line - 2]
        assert list(rows.actual) == list(own.y)
        assert list(rows.prediction) == pytest.approx(list(explained.predict(own, models[fold]).prediction), abs=1e-4)
        if fold >= 0:
            error = np.sqrt(np.mean((rows.actual - rows.prediction) ** 2))
            assert error == pytest.approx(explained.runs.val_rmse[fold], rel=1e-4)


def test_it_is_computed_again_only_when_the_lines_move_or_the_file_is_gone(tmp_path, explained):
    shutil.copytree(explained.out, tmp_path, dirs_exist_ok=True)
    path, written = tmp_path / "table.csv", sweep(tmp_path).folder / "predictions.csv"
    with patch.object(Trainer, "explain", autospec=True, side_effect=Trainer.explain) as explain:
        sweep(tmp_path)
        assert explain.call_count == 0

        before = written.read_bytes()
        written.unlink()
        sweep(tmp_path)
        assert written.read_bytes() == before

        path.write_text(path.read_text().replace("\n", "\n\n", 1))
        assert sweep(tmp_path).worst_rows.line[0] == SPOILED + 3


@pytest.mark.parametrize(("table", "rows", "repeats"), [(1000, 500, 5), (3000, 1500, 3), (10_000, 4000, 1)])
def test_rows_are_shuffled_more_than_once_only_where_there_are_few(tmp_path, monkeypatch, table, rows, repeats):
    twenty_columns(table).to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.setattr(explanation, "LEAST_WORK", 1e12)

    with patch.object(importance, "shuffle", wraps=importance.shuffle) as shuffle:
        result = sweep(tmp_path, data={"target": "y", "validation": 0.5}, parameters={"epochs": 20})

    plan = shuffle.call_args.args[2]
    assert (plan.rows, plan.repeats) == (rows, repeats) and result.importance.index[0] == "x4"


def test_a_table_too_wide_for_the_budget_keeps_its_predictions_and_says_why_it_has_no_importance(tmp_path, monkeypatch):
    twenty_columns().to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.setattr(explanation, "LEAST_WORK", 0)

    result = sweep(tmp_path, parameters={"epochs": 1, "learning_rate": 0.01})

    assert len(result.worst_rows) == 10 and "shuffling 20 columns" in (result.folder / "report.html").read_text()
    with pytest.raises(InputError, match="shuffling 20 columns would take too long"):
        _ = result.importance


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 390)])
def test_the_page_draws_it(explained, browser, scheme, width):
    page, errors = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 800}), []
    page.on("pageerror", lambda error: errors.append(error))

    page.goto((explained.folder / "report.html").as_uri())

    titles = [text.partition("\n")[0] for text in page.locator("#explanation figcaption").all_inner_texts()]
    assert titles[:4] == ["Importance of each column", "Effect of x4", "Effect of town", "Effect of x11"]
    assert page.inner_text("#worst td") == str(SPOILED + 2) and not errors
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.close()


def test_a_rare_class_is_not_missed_by_the_sample_and_keeps_its_true_share():
    y = (np.arange(10_000) % 500 == 0).astype(float)[:, None]

    scored, weight, lenders = importance.choose(Rows(y, y), classes=True, most=100)

    assert y[scored].sum() == 20 and y[lenders].sum() <= 2
    assert np.average(y[scored, 0], weights=weight) == pytest.approx(y.mean())


def test_copies_within_a_group_do_not_narrow_the_interval_of_an_importance(tmp_path):
    table = twenty_columns()[:90][["x4", "y"]].rename_axis("house").reset_index()
    table.loc[table.index.repeat(16)].to_csv(tmp_path / "table.csv", index=False)
    keys = {"architectures": {"line": ["Dense(1)"]}, "parameters": {"epochs": 5, "learning_rate": 0.05}}
    widths = []
    for data in ({"group": "house"}, {"drop": "house", "split": "random"}):
        found = sweep(tmp_path, data={"target": "y", "folds": 2} | data, **keys).importance.loc["x4"]
        widths.append(found.high - found.low)

    assert widths[0] > 2 * widths[1]


def test_a_row_of_weight_zero_is_not_among_the_worst():
    rows = Predictions(np.array([[9.0], [2.0], [1.0]]), np.zeros((3, 1)), np.array([0.0, 1.0, 1.0]))
    held = HeldOutRows(Task("regression", ("y",), ()), rows, np.array([2, 3, 4]), np.zeros(3))

    assert [row.line for row in held.worst({"validation": "table.csv"}, relative=False)] == [3, 4]


def test_a_run_is_not_named_by_its_place_in_the_table(explained):
    with pytest.raises(InputError, match="Got the number 0"):
        explained.predict(twenty_columns(), 0)
