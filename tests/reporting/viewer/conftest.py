import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.released import scenario


@pytest.fixture(scope="package")
def browser():
    if not (path := shutil.which("chromium")):
        assert not os.environ.get("OVERREAD_NEED_SERVERS"), "run scripts/install_browser.sh"
        pytest.skip("Chromium is not installed; run scripts/install_browser.sh")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """It keeps its console's `errors`, and may ask for nothing beyond files and loopback."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page, asked = context.new_page(), []
        page.errors = []
        page.set_default_timeout(90_000)
        page.on("console", lambda each: each.type == "error" and page.errors.append(each.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: asked.append(request.url))
        yield page
    local = ("file:", "data:", "blob:", "http://127.0.0.1:")
    assert [url for url in asked if not url.startswith(local)] == []


@pytest.fixture(scope="package")
def six(tmp_path_factory):
    """The config of a recorded store that has all six benchmarks, and a restricted source."""
    folder = tmp_path_factory.mktemp("six")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(scenario.install_backends(folder / "site"))
        yield scenario.unpack("17a392c", folder) / "overread.toml"
