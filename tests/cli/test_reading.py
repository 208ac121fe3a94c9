import math
import re
from dataclasses import replace
from pathlib import Path

import pytest

from runner.cli.plot import HEIGHT, plot
from runner.records import Model
from runner.store.folders import Folders
from runner.store.locks import lock
from tests.report.conftest import trial


def test_ls_gives_each_sweeps_state_and_best_score(sweeplab, stored):
    stored("old", updated=1)
    stored("killed", state="running", planned=100, updated=2)
    stored("live", state="running", updated=3)

    with lock(Folders(Path(), "live").results):
        listed, text = sweeplab("ls", "--json").json(), sweeplab("ls").out

    states = [(each["name"], each["state"]) for each in listed]
    assert states == [("live", "running"), ("killed", "interrupted"), ("old", "finished")]
    assert listed[2]["score"] == min(row.get("val_rmse", math.inf) for row in sweeplab("ls", "old", "--json").json())
    assert "54 of 100" in text


def test_ls_and_log_say_which_score_is_the_best_trials_and_which_the_ensembles(sweeplab, stored):
    stored("single", [trial()])
    assert "ensemble" not in sweeplab("ls").out
    assert "Best trial t0: val_rmse" in sweeplab("log", "single").out

    store = stored("mixed", [trial(), trial(noise=2)], updated=1)
    store.put_run(replace(store.runs()[0], name="mean", metrics={"val_rmse": 0.125}))
    best = replace(store.facts().best, run="mean", weights={"t0": 0.5, "t1": 0.5})
    store.put_facts(replace(store.facts(), best=best))

    head, mixed, single = (re.split(r"\s{2,}", line) for line in sweeplab("ls").out.splitlines())
    assert (head[3:5], mixed[4], single[4]) == (["best trial", "ensemble"], "0.1250", "–")
    assert float(mixed[3]) == pytest.approx(sweeplab("ls", "mixed", "--json").json()[0]["val_rmse"], rel=1e-3)
    assert "Ensemble of trials: val_rmse 0.1250" in sweeplab("log", "mixed").out

    store.put_facts(replace(store.facts(), state="running", best=replace(best, trial="of an earlier start")))
    assert sweeplab("ls", "--json").json()[0]["ensemble"] is None


def test_sweeps_can_be_sorted_by_every_column(sweeplab, stored):
    stored("a")
    stored("b", [trial()])

    for column in sweeplab("ls", "--json").json()[0]:
        assert sweeplab("ls", "--sort", column).code == 0


def test_a_damaged_store_does_not_hide_the_others(sweeplab, stored):
    stored("good")
    Path("experiments/bad").mkdir()
    Path("experiments/bad/sweep.db").write_text("not a database, " * 20)

    done = sweeplab("ls")

    assert (done.code, "good" in done.out, "unreadable" in done.out) == (0, True, True)
    assert "experiments/bad/sweep.db cannot be read" in sweeplab("show", "bad").err


def test_ls_filters_and_sorts_trials_and_shows_what_it_went_by(sweeplab, stored):
    stored("a")
    options = ["--where", "learning_rate<0.01", "--where", "architecture=mlp", "--sort", "-val_mae"]

    assert [row["epochs"] for row in sweeplab("ls", "a", *options, "--json").json()] == [100, 500, 5000]
    assert "val_mae" in sweeplab("ls", "a", *options).out


def test_a_table_says_how_many_rows_it_leaves_out(sweeplab, stored):
    stored("a")

    assert "34 more" in sweeplab("ls", "a", "--runs").out
    assert len(sweeplab("ls", "a", "--runs", "--limit", "0").out.splitlines()) == 1 + 54
    assert len(sweeplab("ls", "a", "--runs", "--json").json()) == 54


def test_earlier_runs_on_other_data_are_ranked_apart(sweeplab, stored):
    store = stored("a", [trial(noise=5)], seeds=1)
    store.put_document("provenance", "q", replace(store.provenance("p"), data="beef"))
    store.put_run(replace(store.runs()[0], name="old-s0", trial="old", provenance="q", metrics={"val_rmse": 0.1}))

    assert "old" not in sweeplab("ls", "a").out
    assert "old" in sweeplab("ls", "a", "--all").out.partition("From earlier configs, on other data (beef)")[2]
    assert [row["current"] for row in sweeplab("ls", "a", "--all", "--json").json()] == [True, False]
    assert sweeplab("show", "a/old-", "--json").json()["name"] == "old-s0"


@pytest.mark.parametrize(
    ("reference", "name"), [("a", "t0-s0-f0"), ("a/best", "t0-s0-f0"), ("a/t1", "t1-s0-f0"), ("a/17-s2", "t17-s2-f0")]
)
def test_a_run_is_found_by_a_piece_of_its_name(sweeplab, stored, reference, name):
    stored("a")

    assert sweeplab("show", reference, "--json").json()["name"] == name


def test_an_ambiguous_piece_lists_the_runs(sweeplab, stored):
    stored("a")

    assert "t7-s0-f0, t7-s1-f0, t7-s2-f0, t17-s0-f0" in sweeplab("show", "a/7-").err
    assert sweeplab("show", "a/17-").out == sweeplab("show", "a/t17").out  # all of one trial's runs are that trial


def test_a_sweep_without_a_winner_asks_for_a_run(sweeplab, stored):
    stored("a", [trial(status="diverged")], best=None)

    assert "has no winner. Name a run" in sweeplab("show", "a").err


def test_show_gives_the_error_of_a_failed_run(sweeplab, stored):
    stored("a", [trial(status="failed")])

    assert "it failed at epoch 7\nTraceback: <here>" in sweeplab("show", "a/t0").out
    assert sweeplab("show", "a/t0", "--json").json()["history"]["loss"][-1] is None


@pytest.mark.parametrize("arguments", ["ls a", "show a", "diff a a/t1", "report a"])
def test_names_stay_text_in_the_terminal(sweeplab, stored, arguments):
    stored("a", [trial(noise=1, note="[/b]:smile:\x1b[2J温度"), trial(noise=9, note="plain")])

    printed = sweeplab(*arguments.split()).out

    assert "[/b]:smile:\\x1b[2J温度" in printed
    assert "\x1b" not in printed


def test_a_plot_keeps_a_spike_of_one_epoch():
    values = [1.0] * 5000
    values[2500] = 3.0

    lines = plot({"loss": (range(len(values)), values)}, "epoch", 40).plain.splitlines()

    assert lines[0].startswith("3.000") and lines[0].count("·") == 1
    assert lines[HEIGHT - 1].count("·") == 40


@pytest.mark.parametrize("values", [[2.0], [0.0, 0.0], [-1.0, 1e300, math.inf], [math.nan]])
def test_any_curve_can_be_plotted(values):
    assert "epoch" in plot({"loss": (range(len(values)), values)}, "epoch", 40).plain


def test_diff_lists_only_what_differs(sweeplab, stored):
    for name, rate, data, source in [("a", 0.1, "f00d", "x = 1"), ("b", 0.2, "beef", "x = 2")]:
        store = stored(name, [trial(rate=rate, epochs=5)], seeds=1)
        origin = replace(store.provenance("p"), data=data, sources={"net.py": source}, config={"keep": name})
        store.put_document("provenance", "p", replace(origin, versions={"keras": name, "numpy": "2"}))
        store.put_document("model", "m", Model([f"Dense({name})", "Dense(1)"], "", "fit"))
        store.put_run(replace(store.runs()[0], provenance="p"))

    found = sweeplab("diff", "a", "b", "--json").json()

    assert found["parameters"] == {"rate": [0.1, 0.2]}
    assert found["layers"] == ["-Dense(a)", "+Dense(b)", " Dense(1)"]
    assert found["data"] == {"fingerprint": ["f00d", "beef"]}
    assert (found["settings"], found["versions"]) == ({"keep": ["a", "b"]}, {"keras": ["a", "b"]})
    assert found["sources"][-2:] == ["-x = 1", "+x = 2"]
    assert "not measured on the same rows" in sweeplab("diff", "a", "b").out
    assert "Nothing that is recorded" in sweeplab("diff", "a", "a").out


def test_report_compares_only_sweeps_on_the_same_data(sweeplab, stored):
    stored("a")
    stored("b")
    stored("c", fingerprint="beef")

    assert "a vs b" in Path(sweeplab("report", "a", "b", "--json").json()["path"]).read_text()
    assert "cannot be ranked against each other" in sweeplab("report", "a", "c").err


def test_listings_fill_in_other_parameters_and_records_do_not(sweeplab, stored):
    written = "Muon(weight_decay=$decay)"
    stored("a", [trial(optimizer=written, decay=0.5), trial(noise=9, optimizer="adam")])

    for arguments in ("ls a", "ls a --runs", "show a", "report a"):
        assert "Muon(weight_decay=0.5)" in sweeplab(*arguments.split()).out
    assert sweeplab("ls", "a", "--json").json()[0]["optimizer"] == written
    assert written in Path("experiments/a/results.csv").read_text()
