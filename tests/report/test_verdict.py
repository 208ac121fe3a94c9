from dataclasses import replace

import numpy as np
import pytest

from runner.errors import InputError
from runner.report import pages
from runner.report.analysis import examine
from runner.report.verdict import judge


def said(store):
    return " ".join(judge(examine([store])).sentences)


def advised(store):
    return judge(examine([store])).advice


@pytest.fixture
def far_apart(made):
    return [made.trial("mlp", 1), made.trial("linear", 5, size=2)]


@pytest.mark.parametrize(("rows", "folds"), [(6, 1), (30, 1), (200, 1), (30, 5)])
def test_sweeps_of_equal_trials_name_a_clear_winner_at_most_about_one_time_in_twenty(made, rows, folds):
    claims = []
    for seed in range(100):
        with made.sweep([made.trial("a"), made.trial("b")], rows=rows, folds=folds, seed=seed) as store:
            claims.append("is a clear winner" in said(store) or "best architecture" in said(store))

    assert sum(claims) <= 7


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"folds": 5, "seeds": 1},
        {"split": "ordered"},
        {"metric": "val_r2"},
        {"targets": ["y", "z"]},
        {"classes": ["no", "yes"], "metric": "val_auc"},
        {"classes": ["a", "b", "c"], "metric": "val_accuracy"},
        {"metric": "val_loss", "folds": 3},
    ],
    ids=str,
)
def test_a_large_lead_makes_a_clear_winner(made, far_apart, options):
    verdict = pages.write(made.sweep(far_apart, **options))

    assert verdict.sentences[0].startswith("The best trial is mlp,")
    assert "95% interval" in verdict.sentences[0]
    assert verdict.sentences[1].startswith("It is a clear winner")
    assert len(verdict.sentences) <= 3


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"seeds": 1}, "set seeds to 3"),
        ({"rows": 19}, "set data.folds"),
        ({"rows": 3, "folds": 5}, "more data"),
        ({"metric": "rmse"}, "set data.validation"),
        ({"metric": "val_loss"}, "set data.folds"),
        ({"stored": False, "split": "given"}, "covers the seeds but not"),
        ({"tracked": True, "metric": "val_loss", "seeds": 1}, "several seeds"),
    ],
    ids=str,
)
def test_thin_evidence_names_a_leader_but_no_winner(made, far_apart, options, remedy):
    first, second, *_ = pages.write(made.sweep(far_apart, **options)).sentences

    assert first.startswith("The best trial is mlp,")
    assert second.startswith("There is no clear winner") and remedy in second


def test_the_simplest_of_the_trials_that_cannot_be_told_apart_is_named(made):
    trials = [made.trial("big", 1, size=900), made.trial("middle", 1.1, size=90), made.trial("small", 1.1, size=9)]

    text = said(made.sweep([*trials, made.trial("tiny", 9, size=1)], rows=100))

    assert "No architecture is clearly best" in text and "which beats even the best trial of tiny" in text
    assert "The simplest trial that does about as well is small" in text
    assert "equal" not in text


def test_the_verdict_says_what_to_use_then_the_architecture_then_the_settings(made):
    noise = {"mlp": 1, "linear": 4}
    trials = [
        made.trial(name, noise[name] + 5 * (rate == 1), size=9 // noise[name], learning_rate=rate, epochs=epochs)
        for name in noise
        for rate in (0.1, 1)
        for epochs in (10, 20, 30)
    ]

    verdict = judge(examine([made.sweep(trials)]))

    assert verdict.headline.startswith("Use mlp (learning_rate 0.1, epochs")
    assert "the mean of 3 seeds, on 200 validation rows" in verdict.sentences[0]
    assert verdict.sentences[1].startswith("mlp is the best architecture: it beats even the best trial of linear")
    assert verdict.sentences[2].startswith("These settings make no clear difference: epochs 10, 20 or 30.")
    assert verdict.sentences[2].endswith("Every trial that lacks learning_rate 0.1 is significantly worse.")


@pytest.mark.parametrize(
    ("options", "headline"),
    [
        ({"baselines": {"constant": 20, "trees": 0.5}}, "Use gradient-boosted trees in place of the best network"),
        ({"baselines": {"constant": 0.9}}, "The best network does not beat the mean"),
        ({"metric": "rmse"}, "The best score is that of mlp"),
    ],
)
def test_the_headline_recommends_no_network_that_the_scores_do_not_support(made, far_apart, options, headline):
    assert judge(examine([made.sweep(far_apart, **options)])).headline == headline


def test_an_erratic_trial_is_not_offered_as_the_simple_choice(made):
    store = made.sweep([made.trial("big", 1, size=900), made.trial("erratic", 1, size=9)])
    store.put_run(replace(store.run("t1-s0-f0"), metrics={"val_rmse": 500.0}))

    assert "not significantly worse" in said(store)
    assert "simpl" not in said(store)


@pytest.mark.parametrize("folds", [1, 5])
def test_one_disastrous_run_does_not_shield_a_bad_trial(made, far_apart, folds):
    store = made.sweep(far_apart, folds=folds)
    store.put_run(replace(store.run("t1-s0-f0"), metrics={"val_rmse": 1e6}))
    store.put_arrays("t1-s0-f0", "predictions", {"held": np.random.default_rng(0).normal(0, 1e6, (200, 1))})

    assert "It is a clear winner" in said(store)


def test_the_winning_score_is_called_optimistic_since_it_was_picked(made, far_apart):
    assert "optimistic, because the same rows picked the trial." in said(made.sweep(far_apart))
    assert "the same rows picked the trial." in said(made.sweep(far_apart, keep="best"))
    assert "optimistic" not in said(made.sweep(far_apart[:1], keep="best"))


def test_a_baseline_that_is_not_beaten_is_named(made, far_apart):
    text = said(made.sweep(far_apart, baselines={"constant": 20, "trees": 0.5}))

    assert "the best trial beats the mean" in text and "It does not beat gradient-boosted trees" in text


def test_a_small_lead_over_a_baseline_is_not_called_a_win(made, far_apart):
    assert "trial's lead over a linear model" in said(made.sweep(far_apart, rows=25, baselines={"linear": 1.2}))


def test_baselines_are_compared_on_the_test_rows_where_there_are_some(made, far_apart):
    store = made.sweep(far_apart, test=300, baselines={"constant": 20, "trees": 0.5})
    found = examine([store])

    last = judge(found).sentences[-1]

    assert last.startswith("best/ holds the best trial with seed 0. On 300 test rows its RMSE is ")
    assert f"{store.facts().best.test['test_rmse']:.4f} (" in last
    assert (
        f"It does not beat gradient-boosted trees ({found.baseline_results.test.scores['trees']['rmse']:.4f})" in last
    )


def test_an_interrupted_sweep_says_so_and_ranks_only_complete_trials(made, far_apart):
    store = made.sweep(far_apart, state="interrupted", planned=12, best=None, stored=False)
    store.forget("t0-s2-f0")

    first, second, *_ = pages.write(store).sentences

    assert first == "The sweep was interrupted, with 5 of 12 runs recorded."
    assert second.startswith("The only complete trial is linear")


def test_a_sweep_without_a_finished_trial_has_no_winner(made):
    assert "No run has been recorded" in said(made.sweep([]))
    assert "6 runs: 3 diverged and 3 pruned" in said(made.sweep([made.trial(status=s) for s in ("diverged", "pruned")]))


def test_a_settled_winner_inside_its_ranges_gets_no_advice(made):
    assert advised(made.sweep([made.trial(noise=n, width=w) for n, w in [(2, 8), (1, 16), (2, 32)]])) == []


def test_a_winner_at_the_edge_of_a_range_is_pointed_out(made):
    store = made.sweep([made.trial(noise=n, width=w) for n, w in [(3, 8), (2, 16), (1, 32)]])

    assert advised(store) == [
        "The best width, 32, is the highest that was tried. Try a higher one: --set 'parameters.width=[32,64]'"
    ]


def test_a_winner_that_was_still_improving_needs_more_epochs(made):
    (advice,) = advised(made.sweep([made.trial(curve=1 + 4 * np.exp(-made.epochs / 60))]))

    assert "still improving" in advice


def test_a_winner_that_overfits_is_told_when_to_stop(made):
    (advice,) = advised(made.sweep([made.trial(curve=1 + ((made.epochs - 30) / 50) ** 2)]))

    assert "overfits after epoch 30" in advice and "about 30 epochs" in advice


@pytest.mark.parametrize(
    ("rate", "effect"), [(0.01, "only save time"), ("CosineDecay(0.01, $steps)", "also shorten the schedule")]
)
def test_fewer_epochs_only_save_time_unless_a_schedule_follows_them(made, rate, effect):
    store = made.sweep([made.trial(curve=1 + ((made.epochs - 30) / 50) ** 2, learning_rate=rate)], keep="best")

    assert f"Fewer epochs would {effect}" in advised(store)[0]


def test_a_callback_that_is_told_the_epochs_counts_as_a_schedule(made):
    store = made.sweep([made.trial(curve=1 + ((made.epochs - 30) / 50) ** 2)], keep="best")
    config = {"callbacks": ["mine.py:Annealing(total=$epochs)"]}
    store.put_document("provenance", "p", replace(store.provenance("p"), config=config))

    assert "Fewer epochs would also shorten the schedule" in advised(store)[0]


def test_fewer_epochs_are_not_advised_where_a_run_kept_a_late_one(made):
    store = made.sweep([made.trial(curve=1 + ((made.epochs - 30) / 50) ** 2)], keep="best")
    assert "the latest being 30" in advised(store)[0]

    store.put_run(replace(store.runs()[1], best_epoch=95))
    assert advised(store) == []


@pytest.mark.parametrize("options", [{}, {"test": 200}, {"folds": 5}, {"metric": "val_r2"}])
def test_a_baseline_beyond_the_interval_is_advised_in_place_of_a_network(made, options):
    def advice(noise):
        return advised(made.sweep([made.trial(noise=4)], baselines={"linear": 9, "trees": noise}, **options))

    assert advice(2)[0].startswith("Consider gradient-boosted trees in place of a network")
    assert advice(4.1) == []


def test_diverging_rates_are_named_with_their_architecture(made):
    assert advised(made.sweep(made.grid())) == [
        "Runs of linear diverge at learning_rate 0.1. "
        "Try lower: --set 'architectures.linear.parameters.learning_rate=[0.001,0.01]'"
    ]


def test_sweeps_on_the_same_data_are_ranked_together(made, tmp_path):
    stores = [made.sweep([made.trial("mlp", 5)], "old"), made.sweep([made.trial("mlp", 1)], "new", seeds=4)]

    verdict = pages.compare(stores, tmp_path / "both.html")

    assert verdict.sentences[0].startswith("The best trial is new/mlp")
    assert verdict.headline == "Use new/mlp"


def test_a_trial_of_both_sweeps_is_listed_under_each_and_is_not_its_own_rival(made, far_apart):
    both, one = made.sweep(far_apart, "both"), made.sweep(far_apart[:1], "one")
    for run in one.runs():
        one.put_run(both.run(run.name))

    found = examine([both, one])

    assert [entry.architecture for entry in found.entries] == ["both/mlp", "one/mlp", "both/linear"]
    assert judge(found).headline == "Use both/mlp"
    assert found.entries[0].interval == found.entries[1].interval
    assert judge(found).sentences[1].startswith("It is a clear winner: it beats the other trial")
    assert "share the very same runs of 1 trial" in judge(found).sentences[2]


def test_a_tracked_sweep_is_compared_by_a_shared_metric_and_its_data_is_called_unknown(made, far_apart, tmp_path):
    stores = [made.sweep(far_apart[:1], "old", tracked=True, metric="val_loss"), made.sweep(far_apart[1:], "new")]

    verdict = pages.compare(stores, tmp_path / "both.html")

    assert verdict.sentences[0].startswith("The best trial is old/mlp, with a validation RMSE")
    assert "it is not known whether these were scored on the same rows" in verdict.sentences[1]


def test_tracked_sweeps_without_a_shared_metric_are_refused_with_what_each_has(made, far_apart, tmp_path):
    stores = [made.sweep(far_apart, "a", tracked=True), made.sweep(far_apart, "b", tracked=True, metric="mae")]

    with pytest.raises(InputError, match=r"a has val_rmse, .*; b has rmse, "):
        pages.compare(stores, tmp_path / "both.html")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"fingerprint": "beef", "folds": 3}, "sizes of the folds"),
        ({"fingerprint": "beef"}, "its values"),
        ({"metric": "val_mae"}, "val_rmse and val_mae"),
    ],
    ids=str,
)
def test_sweeps_with_other_data_or_metrics_are_not_compared(made, far_apart, tmp_path, options, named):
    with pytest.raises(InputError, match=named):
        pages.compare([made.sweep(far_apart), made.sweep(far_apart, **options)], tmp_path / "both.html")

    assert not (tmp_path / "both.html").exists()


@pytest.mark.parametrize(
    ("losses", "headline", "reason"),
    [
        ([0.3, -0.2, 0.1, -0.2, 0.2], "Use the ensemble of 2 models", "its lead could be chance"),
        ([1.0, 1.1, 0.9, 1.0, 1.0], "Use mlp in place of the ensemble", "lead is more than chance explains"),
    ],
)
def test_an_ensemble_that_scores_worse_is_recommended_only_if_that_could_be_chance(
    made, far_apart, losses, headline, reason
):
    store = made.sweep(far_apart, folds=5, seeds=1)
    runs, facts = store.runs()[:5], store.facts()
    scores = np.array([run.metrics["val_rmse"] for run in runs]) + losses
    members = {"t0-s0-f0": 0.5, "t1-s0-f0": 0.5}
    store.put_run(replace(runs[0], name="mixed", members=members, metrics={"val_rmse": scores.mean()}))
    store.put_arrays("mixed", "folds", {"val_rmse": scores})
    store.put_facts(replace(facts, best=replace(facts.best, run="mixed", weights={"t0": 0.5, "t1": 0.5})))

    verdict = judge(examine([store]))

    assert verdict.headline == headline
    assert reason in verdict.sentences[1] and verdict.sentences[1].endswith(f"name it: {facts.name}/t0.")
