import os
import re
import shutil
from datetime import datetime
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_tables():
    """The folder of public tables that SWEEPLAB_TABLES names. They are not part of the project."""
    folder = Path(os.environ.get("SWEEPLAB_TABLES", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no folder of public tables: set SWEEPLAB_TABLES")
    return folder


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("no Chromium on PATH, so the browser tests did not run")
    from playwright.sync_api import sync_playwright

    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def ready_for_netron():
    def prepare(context):
        built = re.search(r'name="date" content="(.+?)"', (files("netron") / "index.html").read_text())[1]
        context.clock.set_system_time(datetime.fromisoformat(built))  # a release expires
        # Netron replaces `eval`, which Playwright needs.
        context.add_init_script(
            "{ const own = eval; Object.defineProperty(window, 'eval', {get: () => own, set() {}}) }"
        )

    return prepare
