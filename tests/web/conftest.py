import shutil

import pytest
from playwright.sync_api import sync_playwright

from limeline.state.line_settings import DEFAULT_RECIPE, make_recipe_folder
from support import need
from web.serving import serving


@pytest.fixture
def web(endpoint):
    with serving(endpoint) as web:
        yield web


@pytest.fixture
def recipe(lime_model):
    """The folder of the active recipe, which is taught."""
    return shutil.copytree(lime_model, make_recipe_folder(DEFAULT_RECIPE), dirs_exist_ok=True)


# Playwright leaves an event loop running, which must be gone before another module starts one.
@pytest.fixture(scope="module")
def browser():
    need(path := shutil.which("chromium"), "needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A tablet. The test fails if a script throws, or if the page asks for what its policy forbids."""
    context = browser.new_context(viewport={"width": 1024, "height": 768}, has_touch=True, locale="en-GB")
    page, errors = context.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield page
    context.close()
    assert not errors
