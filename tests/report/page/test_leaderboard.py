from runner.report import pages, rows
from runner.report.analysis import examine
from runner.results.selection import select
from runner.store.database import Store
from tests.report.page.conftest import chart, column, names

CONDITIONS = [
    ["architecture=mlp"],
    ["status=pruned"],
    ["learning_rate=1e-3"],
    ["epochs=180"],
    ["trial=t7"],
    ["trial~t1", "depth != 1"],
    ["val_rmse<2.5"],
    ["depth>=2", "status == 'PRUNED'"],
    ["norm=true"],
    ["val_mae!=0"],
]


def test_the_filter_means_what_ls_where_means(visit, search):
    page = visit(path=search)
    page.click("#more")
    with Store(search.parent) as store:
        listed = rows.of_trials([entry.standing for entry in examine([store]).entries])

    for where in CONDITIONS:
        page.fill("#filter", " ".join(where))
        assert names(page) == [listed[place]["trial"] for place in select(listed, where, None)] != [], where


def test_the_filter_finds_names_and_says_what_it_cannot_read(visit, search):
    page = visit(path=search)

    for typed, found in (("t17", ["t17"]), ("T5-s0-f0", ["t5"]), ("diverged", ["t23", "t22"])):
        page.fill("#filter", typed)
        assert names(page) == found
    for typed, message in (("dept=1", "no column “dept”"), ("depth<deep", "needs a number")):
        page.fill("#filter", typed)
        assert names(page) == [] and message in page.inner_text("#shown")


def test_pruned_trials_have_a_score_and_are_ordered_by_how_far_they_got(visit, search):
    page = visit(path=search)

    assert names(page) == [f"t{place}" for place in range(20)]
    assert (column(page, "val_rmse")[3], column(page, "status")[3]) == ("23.00", "pruned at epoch 60")


def test_each_ticked_trial_has_a_colour_of_its_own(visit, search):
    page = visit(path=search)

    page.locator("tr.trial input").evaluate_all("boxes => boxes.slice(3, 10).forEach((box) => box.click())")

    solid = "chart.data.datasets.filter((mark) => mark.name && !mark.borderDash)"
    lines = chart(page, "Loss", f"{solid}.map((mark) => Chart.helpers.color(mark.borderColor).rgbString())")
    dots = page.locator("#curves .swatch").evaluate_all("all => all.map((i) => getComputedStyle(i).backgroundColor)")
    assert lines == dots and len(set(dots)) == 10


def test_ticks_filter_and_sorting_survive_a_reload_and_back(made, visit):
    store = made.sweep(made.grid())
    page = visit(store)
    page.fill("#filter", "mlp learning_rate=0.01")
    for expected in (["100", "500", "5000"], ["5000", "500", "100"]):
        page.click("th button:text-is('epochs')")
        assert column(page, "epochs") == expected
    page.locator("tr.trial input").last.check()
    page.locator("tr.trial button").first.click()
    page.uncheck("#log-values")

    def seen():
        boxes = page.locator("main input").evaluate_all("all => all.map((each) => [each.checked, each.value])")
        return boxes, page.inner_text("#trials"), page.inner_html("#curves .legend")

    before = seen()
    assert "mlp (learning_rate 0.01, epochs 100)" in before[2]
    page.reload()
    assert seen() == before
    page.goto(store.folder.as_uri())
    page.go_back()
    assert seen() == before


def test_a_trial_that_two_sweeps_share_says_so(made, visit, tmp_path):
    first, second = (made.sweep([made.trial()], name) for name in "ab")
    for run in first.runs():
        second.put_run(run)
    pages.compare([first, second], tmp_path / "both.html")

    page = visit(path=tmp_path / "both.html")

    assert names(page) == ["t0", "t0 (also in another sweep)"]
    page.fill("#filter", "sweep=b")
    assert page.locator(".names span").all_inner_texts() == ["b/mlp"]
