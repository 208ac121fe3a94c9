import csv
import subprocess
import sys
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from runner import wording
from runner.report import pages
from runner.report.spreadsheet import cell


def table(store):
    with (store.folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "＝1"])
def test_a_formula_becomes_text(text):
    assert cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1.5", "+3", "-1e-07", "-.5", "温度", "a=b", ""])
def test_numbers_and_plain_text_stay_as_they_are(text):
    assert cell(text) == text


def test_results_have_a_row_a_run_at_full_precision(made):
    store = made.sweep(made.grid())

    pages.write(store)

    rows = table(store)
    assert ",".join(rows[0]) == (
        "run,trial,status,architecture,learning_rate,epochs,seed,fold,"
        "val_rmse,val_mae,val_r2,val_rmsle,val_loss,best_epoch,seconds"
    )
    assert [float(row["val_rmse"] or 0) for row in rows] == [run.metrics.get("val_rmse", 0) for run in store.runs()]


def test_results_guard_names_and_keep_a_parameter_apart_from_a_metric_of_its_name(made):
    store = made.sweep([made.trial("=1+1", loss="mse", **{"@温度": -0.5})], metric="rmse", seeds=1)

    pages.write(store)

    (row,) = table(store)
    assert (row["architecture"], row["'@温度"], row["parameters.loss"], row["loss"]) == ("'=1+1", "-0.5", "mse", "1.0")


def test_names_stay_text_in_markdown(made):
    names = ["<script>alert(1)</script>", "a|b", "*温度* _x_ `y`", "[a](b) &amp; \\"]
    store = made.sweep([made.trial(name, noise) for noise, name in enumerate(names, 1)])

    pages.write(store)

    tokens = MarkdownIt().enable("table").parse((store.folder / "report.md").read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert set(names) <= {child.content for child in inline}


def test_control_characters_in_a_name_do_not_reach_markdown(made):
    store = made.sweep([made.trial("a\x1b[2J\x00\u202eb", width="\x07"), made.trial("c", 2, width="\x9b")])

    pages.write(store)

    text = (store.folder / "report.md").read_text(encoding="utf-8")
    assert text.replace("\n", "").isprintable() and "x1b" in text


def test_both_report_files_give_every_test_metric_with_its_model_and_rows(made):
    store = made.sweep([made.trial(noise=2)], classes=["no", "yes"], test=50)

    pages.write(store)

    markdown, page = ((store.folder / name).read_text(encoding="utf-8") for name in ("report.md", "report.html"))
    (line,) = [line for line in markdown.splitlines() if line.startswith("| best/")]
    scores = [wording.number(score) for score in store.facts().best.test.values()]
    assert line == f"| best/, which is the best trial with seed 0 | 50 test rows | {' | '.join(scores)} |"
    assert "".join(f"<td data-number>{score}</td>" for score in scores) in page


def test_markdown_has_the_verdict_the_advice_and_the_top_trials(made):
    store = made.sweep(made.grid())

    verdict = pages.write(store)

    text = (store.folder / "report.md").read_text(encoding="utf-8")
    assert all(sentence in text.replace("\\", "") for sentence in [*verdict.sentences, *verdict.advice])
    assert "| 1 | mlp | 0.01 | 5000 |" in text and "first 10 of 18 trials" in text


@pytest.mark.parametrize(
    ("value", "text"),
    [(5.0, "5.000"), (0.0123456, "0.01235"), (999.96, "1000"), (68123.4, "68,123"), (-3e12, "-3.000e+12"), (None, "–")],
)
def test_numbers_have_sensible_digits(value, text):
    assert wording.number(value) == text


def test_a_line_is_written_with_the_names_of_its_inputs():
    assert wording.line([5.6, -39.45], ["Income"], ["Education"]) == "Income = 5.600 × Education − 39.45"
    assert wording.line([-1, 2, 4]) == "y = −1.000 × x1 + 2.000 × x2 + 4.000"


def test_a_line_is_shown_whole_or_not_at_all(made):
    short, long = (made.sweep([made.trial(line=[1.0] * terms)]) for terms in (13, 14))

    assert "× x12 + 1.000" in pages.write(short).formulas[0]
    assert not pages.write(long).formulas
    assert "× x13 + 1.000" in (long.folder / "report.html").read_text()


def test_a_likely_leak_opens_the_verdict_and_other_notes_follow_it(made):
    store, leak = made.sweep(made.grid()), "Likely leak: 'a' reproduces 'y' exactly."
    store.put_facts(replace(store.facts(), data=replace(store.facts().data, notes=["Dropped 2 rows.", leak])))

    assert pages.write(store).sentences[0] == leak
    page = (store.folder / "report.md").read_text()
    assert page.count(leak) == 1 and "## About the data\n\n- Dropped 2 rows." in page


def imported_by(modules):
    code = f"import sys, {modules}; print(*sys.modules)"
    return set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split())


def test_the_report_imports_no_more_than_it_needs():
    assert not imported_by("runner.wording, runner.report.spreadsheet") & {"numpy", "scipy", "jinja2"}
    assert not imported_by("runner.report.pages") & {"scipy.stats", "sklearn", "pandas", "tensorflow"}


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Muon(weight_decay=$decay, ns_steps=3)", "Muon(weight_decay=0.1235, ns_steps=3)"),
        ("CosineDecay($decay, $steps)", "CosineDecay(0.1235, $steps)"),
        ("Gate($decay_rate, name='$decay')", "Gate($decay_rate, name='$decay')"),
        ("Gate($sum * 2, $own)", "Gate($sum * 2, $own)"),
    ],
)
def test_a_setting_is_shown_with_the_values_that_it_refers_to(written, shown):
    parameters = {"own": written, "decay": 0.123456, "sum": "$decay + 1"}

    assert wording.settings(parameters, ["own"]) == [shown]
    assert wording.label("mlp", parameters, ["own"]) == f"mlp (own {shown})"
