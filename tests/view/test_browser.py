"""`sweeplab view` as a process, seen through Chromium."""

import re
from dataclasses import replace
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from playwright.sync_api import expect

import runner
from runner.results.removal import remove_sweep
from runner.store.database import Store
from runner.store.files import write_whole
from runner.store.folders import Folders
from runner.store.locks import lock
from tests.report.conftest import build, trial
from tests.view.conftest import NAME, serving


def listed(page):
    """The first link of each row that is shown."""
    return [row.locator("a").first.inner_text() for row in page.locator("#list tbody tr:visible").all()]


def wait_for_poll(page):
    """Until the page next asks for the sweep's state, by when it has acted on the answer before."""
    page.wait_for_event("response", lambda response: "/status" in response.url)


def test_the_index_shows_notes_tags_and_failures_and_is_searched_and_sorted(page):
    for typed, found in (("@shipped", [NAME]), ("rate 0.25", ["other"]), ("failed", ["loop"])):
        page.fill("#filter", typed)
        assert listed(page) == found

    page.fill("#filter", "at rate")
    page.get_by_role("button", name="best trial").click()
    assert listed(page) == ["other", "loop"]
    page.get_by_role("button", name="best trial").click()
    page.get_by_role("link", name="1 failed").click()
    expect(page.locator("#list tbody tr:visible")).to_have_text([re.compile("the batch is too large")])

    page.get_by_role("link", name="All sweeps").click()
    expect(page.locator("#filter")).to_have_value("at rate")
    assert listed(page) == ["loop", "other"]


def test_a_model_opens_in_netron_from_every_page_and_netron_leads_back(page, ready_for_netron, address):
    ready_for_netron(page.context)
    page.get_by_role("link", name=NAME).click()
    report = page.get_attribute("iframe", "src")

    page.frame_locator("iframe").locator("#verdict").get_by_role("link", name="model.h5").click()

    dense = page.frame_locator("iframe[title=file]").locator(".graph-node").filter(has_text="Dense")
    expect(dense).to_have_count(2)
    expect(dense.first).to_contain_text("1×7")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes().startswith(b"\x89HDF")

    page.get_by_role("link", name="Runs").click()
    tagged = page.get_by_role("link", name="@shipped").get_attribute("href")
    for start in (page.url, address + tagged[1:], address + report[1:]):
        page.goto(start)
        page.get_by_role("link", name="model.h5").first.click()
        expect(page.locator("iframe")).to_have_attribute("src", re.compile(r"^/netron/.*model\.h5$"))
        expect(page.get_by_role("link", name="All sweeps")).to_be_visible()
    page.goto(page.url.replace("model.h5", "model.png"))
    assert page.locator("#picture").evaluate("image => image.naturalWidth") > 0


def test_ticked_runs_are_compared_side_by_side(page):
    page.get_by_role("row", name=NAME).get_by_role("link", name="2", exact=True).click()
    for box in page.locator("#list input").all():
        box.check()
    page.get_by_role("link", name="All sweeps").click()
    page.get_by_label("Compare other").check()

    page.get_by_role("link", name="Side by side").click()

    expect(page.locator("#curves .legend li")).to_have_count(3)
    rates = page.locator("#diff tr", has_text="learning_rate").locator("td").all_inner_texts()
    assert sorted(rates[:2]) == ["0.01", "0.1"] and rates[2] == "–"
    lines = "Chart.getChart(document.querySelector('canvas')).data.datasets.filter((mark) => mark.name)"
    assert len(set(page.evaluate(f"{lines}.map((mark) => mark.borderColor)"))) == 3
    assert page.locator("#models img").evaluate_all("all => all.map((image) => image.naturalWidth > 0)") == [True] * 2
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth === 390")


def test_ticked_sweeps_have_a_joint_report_or_the_reason_why_not(page, out):
    for name in ("loop", "other"):
        page.get_by_label(f"Compare {name}").check()

    page.get_by_role("link", name="Joint report").click()

    expect(page.frame_locator("iframe").locator(".names span").first).to_have_text("other/model")
    assert not list(out.glob("experiments/*.html"))
    page.frames[1].evaluate("() => { window.print = () => (window.printed = true); }")
    page.get_by_role("button", name="Print").click()
    assert page.frames[1].evaluate("printed")
    page.go_back()
    page.get_by_label(f"Compare {NAME}").check()
    page.get_by_role("link", name="Joint report").click()
    expect(page.frame_locator("iframe").locator("#problem")).to_contain_text("share no metric")


def test_a_report_follows_its_sweep_after_a_visit_to_a_file_and_keeps_its_filter(page, out):
    report = page.frame_locator("iframe[title=report]")
    with lock(Folders(out, "live").results), build(out / "made", [trial("first")], seeds=1) as made:
        with Store(out / "experiments" / "live") as store:
            (run,) = made.runs()

            def finish(name):
                store.put_run(replace(run, name=name, trial=name, architecture=name, files=["summary.txt"]))
                store.plan([name])
                write_whole(Folders(out, "live").run(name) / "summary.txt", f"the layers of {name}")

            store.put_facts(replace(made.facts(), name="live", state="running", planned=9, best=None))
            finish("first")
            page.get_by_role("link", name="live").click()
            report.locator("#filter").fill("architecture!=second")
            report.get_by_role("button", name="1 run").click()
            report.get_by_role("link", name="summary.txt").click()
            expect(page.frame_locator("iframe[title=file]").locator("body")).to_have_text("the layers of first")
            finish("second")
            page.go_back()
            expect(report.locator("header")).to_contain_text("2 trials")
            finish("third")
            expect(report.locator(".names span")).to_have_text(["first", "third"])
        expect(page.locator("#status")).to_contain_text("running")

    expect(page.locator("#status")).to_contain_text("interrupted")
    remove_sweep("live", out)
    expect(page.get_by_role("alert")).to_contain_text("There is no sweep 'live'")


def test_a_tracked_run_reloads_the_report_only_when_it_ends(page, out, address):
    with runner.track("slow", out=out) as run:
        run.log({"loss": 9}, step=0)
        page.goto(f"{address}sweeps/slow/")
        loads = []
        page.on("framenavigated", lambda frame: loads.append(frame))
        for step in (1, 2):
            run.log({"loss": 1 / step}, step=step)
            wait_for_poll(page)
        wait_for_poll(page)
        assert not loads

    expect(page.frame_locator("iframe").locator("td.ranked")).to_have_text("0.5000")
    remove_sweep("slow", out)


def test_a_page_says_that_its_server_has_stopped(browser, tmp_path):
    with runner.track("s", out=tmp_path), serving(tmp_path) as (process, address), browser.new_page() as page:
        page.goto(address)
        expect(page.locator("#list")).to_contain_text("running")

        process.terminate()

        expect(page.get_by_role("alert")).to_contain_text("has stopped")
        expect(page.locator("#list")).not_to_contain_text("running")


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_it_listens_on_loopback_and_leaves_no_child(out, stop):
    with serving(out) as (process, address):
        build_opener(ProxyHandler({})).open(f"{address}tensorboard/%E6%B8%A9%E5%BA%A6%20%231/").close()
        children = process.children(recursive=True)
        sockets = [each for member in (process, *children) for each in member.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} <= {"127.0.0.1", "::1"}
        assert not any("libtensorflow" in region.path for region in process.memory_maps())

        getattr(process, stop)()

        _, alive = psutil.wait_procs(children, timeout=30)
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
