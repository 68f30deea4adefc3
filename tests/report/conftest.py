import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.report.pages import make_model, make_report

_PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """The one run of `spark-anchor demo`: its folder and its finished process."""
    folder = tmp_path_factory.mktemp("demo")
    command = [Path(sys.executable).parent / "spark-anchor", "demo"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "demo-output", done


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright, downloads, request):
    """Chromium, or by an indirect parameter the system's Firefox, driven over WebDriver BiDi."""
    kind = getattr(request, "param", "chromium")
    program = next(filter(None, map(shutil.which, _PROGRAMS[kind])), None)
    if program is None:
        is_needed = os.environ.get("CI") and kind == "chromium"
        (pytest.fail if is_needed else pytest.skip)(f"There is no {kind} on PATH.")
    options = {"args": _QUIET} if kind == "chromium" else {"channel": "moz-firefox"}
    browser = getattr(playwright, kind).launch(
        executable_path=program, downloads_path=downloads, **options
    )
    yield browser
    browser.close()


@pytest.fixture
def opened(browser):
    """Opens a file. The test fails on a console error, a request or a dialog.

    A page that is opened `beside` another is a second tab of the same browser.
    """
    faults, contexts = [], []

    def open_page(path, width=1440, height=900, address="", beside=None, **options):
        size = {"width": width, "height": height}
        if beside is None:
            contexts.append(browser.new_context(viewport=size, offline=True, **options))
        page = (beside.context if beside else contexts[-1]).new_page()
        page.set_default_timeout(20_000)
        own = path.as_uri(), "data:", "blob:"
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri() + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def planted_model():
    return make_model()


@pytest.fixture(scope="session")
def path(planted_model, tmp_path_factory):
    """The page of `pages.make_report`."""
    path = tmp_path_factory.mktemp("page") / "report.html"
    make_report(planted_model).save(path)
    return path


@pytest.fixture
def downloaded(downloads):
    """Watches the folder, since Firefox tells the driver of no download."""

    def click(page, selector):
        before = set(downloads.iterdir())
        page.click(selector)
        for _ in range(200):
            new = list(set(downloads.iterdir()) - before)
            if len(new) == 1 and new[0].suffix not in (".part", ".crdownload"):
                with suppress(OSError):
                    if new[0].read_bytes().endswith(b"\n"):
                        return new[0]
            page.wait_for_timeout(100)
        pytest.fail("Nothing was downloaded.")

    return click
