import re

import numpy as np
import pytest

import runner
from runner.report import pages
from runner.store.database import Store
from tests.report.page.conftest import DRAWN, chart, column, figure


def test_every_chart_is_drawn(made, visit):
    page = visit(made.sweep(made.grid(), features=["x"]))

    assert page.evaluate(DRAWN) == [
        *("Loss", "Score", "Each architecture at its best settings", "What matters"),
        *(f"Score by {name}" for name in ("learning_rate", "epochs", "size", "time")),
        *("Parallel coordinates", "Each architecture's best curve", "The best trial as it trains"),
    ]
    assert re.search(r"R²[^R]+0\.99", page.inner_text("#scores"))
    assert page.locator("#heat table").count() == 2
    assert "w = 5.600, b = -39.40" in page.inner_text("#architectures")
    assert "A callback needs model.fit." in page.inner_text("#architectures")
    assert "9 diverged it diverged at epoch 7" in page.inner_text("#failures")
    assert "default-src 'none'" in page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")


def test_a_trial_opens_to_its_runs_and_their_files(made, visit, tmp_path):
    stores = [made.sweep([made.trial("mlp", 1)], "a b"), made.sweep([made.trial("mlp", 3)], "c")]
    pages.compare(stores, tmp_path / "both.html")
    page = visit(path=tmp_path / "both.html")

    page.locator("tr.trial button").first.click()

    links = page.locator("a:text-is('model.h5')").evaluate_all("links => links.map((link) => link.href)")
    files = ["best/model.h5", *(f"runs/t0-s{seed}-f0/model.h5" for seed in range(3))]
    assert links == [(tmp_path / "a b" / file).as_uri() for file in files]


def test_a_mean_curve_does_not_fall_when_the_worse_run_stops(made, visit):
    store = made.sweep([made.trial()], seeds=2)
    for name, values in (("t0-s0-f0", [4.0, 3.0]), ("t0-s1-f0", [2.0, 1.0, 1.0, 1.0])):
        store.put_arrays(name, "history", dict.fromkeys(["loss", "val_loss", "val_rmse"], np.array(values)))

    drawn = chart(visit(store), "Score", "chart.data.datasets.find((mark) => mark.name).data.map(({ y }) => y)")

    assert drawn == [3, 2, 2, 2]


def test_a_scripts_own_metrics_are_drawn_at_their_steps(visit, tmp_path):
    with runner.track("loop", metric="bleu", higher=True, out=tmp_path) as run:
        for step in (100, 250, 900):
            run.log({"bleu": step / 1000, "norm": 1 / step}, step=step)

    with Store(tmp_path / "experiments" / "loop") as store:
        page = visit(store)

    assert page.evaluate(DRAWN) == ["Score", "norm"] and "size" not in page.inner_text("#leaderboard").lower()
    assert chart(page, "norm", "chart.data.datasets[0].data.map(({ x }) => x)") == [100, 250, 900]
    assert chart(page, "norm", "chart.options.scales.x.title.text") == "step"


def test_pruned_and_diverged_trials_are_in_the_effects_and_marked(visit, search):
    page = visit(path=search)

    marks = "chart.data.datasets.map((mark) => [mark.data.length, mark.pointStyle[0], mark.backgroundColor])"
    done, *others = chart(page, "Score by depth", marks)
    assert (done[0], others) == (3, [[19, "circle", "transparent"], [2, "crossRot", "transparent"]])
    assert page.locator("#effects .legend").inner_text().split("\n")[1:] == [
        "pruned, with its score when it stopped",
        "✕ diverged",
    ]
    assert chart(page, "What matters", "chart.scales.y.ticks[0].label") == "depth"
    assert chart(page, "Parallel", "chart.data.datasets.filter((mark) => mark.borderDash.length).length") == 21
    assert re.search(r"\d\npruned", page.inner_text("#heat"))


def test_the_effects_say_why_there_is_no_importance(made, visit):
    page = visit(made.sweep([made.trial(noise=width, width=width) for width in (1, 2, 3)]))

    assert "too few trials" in page.inner_text("#effects") and not figure(page, "What matters").count()


def test_ticks_are_round_numbers(made, visit, search):
    few = made.sweep([made.trial(noise=1 + rate, learning_rate=rate) for rate in (0.0007109582, 0.00187231, 0.0093417)])
    ticks = "Object.values(Chart.instances).flatMap(({ scales }) => [...scales.x.ticks, ...scales.y.ticks])"

    for page in (visit(few), visit(path=search)):
        labels = page.evaluate(f"{ticks}.map((tick) => tick.label)")
        assert len(labels) > 50 and not [label for label in labels if re.search(r"[1-9]\d{4}|[1-9]\.\d{4}", label)]


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ({"targets": ["y", "z"], "metric": "val_r2", "folds": 3}, "Residuals of z, validation rows"),
        ({"classes": ["no", "yes"], "metric": "val_auc", "test": 50}, "ROC curve, validation rows"),
        ({"metric": "rmse"}, "Predicted against actual y, training rows"),
        ({"tracked": True, "metric": "val_loss"}, "Loss"),
        ({"stored": False, "state": "interrupted", "best": None}, "Parallel coordinates"),
    ],
    ids=str,
)
def test_every_kind_of_sweep_and_parameter_is_drawn(made, visit, options, title):
    rates = [*(10 ** np.random.default_rng(0).uniform(-4, 0, 20)).tolist(), "CosineDecay(0.1, 100)"]
    trials = [
        made.trial("mlp", 1 + index % 5, learning_rate=rate, optimizer=["adam", "sgd"][index % 2], width=index)
        for index, rate in enumerate(rates)
    ]
    trials += [made.trial("linear", 3, status=status, learning_rate=0.1) for status in ("done", "pruned", "running")]

    assert title in visit(made.sweep(trials, **options)).evaluate(DRAWN)


@pytest.mark.parametrize(
    ("statuses", "headline"), [([], "No winner"), (["diverged", "failed"], "No winner"), (["done"], "Use mlp")]
)
def test_the_page_reads_well_with_next_to_nothing(made, visit, statuses, headline):
    page = visit(made.sweep([made.trial(status=status) for status in statuses], seeds=1))

    assert page.inner_text("#verdict h2") == headline
    assert not {"None", "null", "undefined", "NaN", "nan"} & set(page.inner_text("body").split())


def test_names_stay_text(made, visit):
    names = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>", "=1+1", "温度", "<!--"]
    trials = [made.trial(name, noise, **{names[1]: name}) for noise, name in enumerate(names, 1)]

    page = visit(
        made.sweep(
            [*trials, made.trial(names[0], 99, **{names[1]: names[0]})],
            classes=names,
            targets=names[:1],
            features=names,
        )
    )

    assert page.locator(".names span").all_inner_texts() == column(page, names[1]) == [*names, names[0]]
    assert names[0] in page.inner_text("#verdict") and "温度" in page.inner_text(".confusion")
    assert (page.locator("script").count(), page.locator("img").count()) == (3, 0)


def test_five_thousand_runs_make_a_page_that_can_be_mailed_and_searched(made, visit):
    curve = 1 + np.random.default_rng(0).random(300)
    store = made.sweep([made.trial(noise=1 + n / 100, curve=curve, width=n) for n in range(5000)], seeds=1, rows=30)

    page = visit(store)
    page.fill("#filter", "width=4321")

    assert column(page, "width") == ["4321"]
    assert (store.folder / "report.html").stat().st_size < 15e6


def test_a_run_that_reaches_a_perfect_score_leaves_the_axis_logarithmic(visit, made):
    page = visit(made.sweep([made.trial(curve=1 / made.epochs - 0.01)]))

    assert chart(page, "Loss", "chart.scales.y.type") == "logarithmic"
