"""The page at /, in a real browser."""

import pytest
from playwright.sync_api import expect
from serving import running, save_model

MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with running(save_model(folder / "model", saw=MARKUP), folder, "--token", "sesame") as server:
        yield server.url


@pytest.fixture
def page(browser, url):
    """A phone's. It may load nothing from elsewhere, break no policy and raise no error."""
    faults = []
    with browser.new_page(viewport={"width": 360, "height": 640}) as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
        page.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked))
        yield page
    assert faults == []


def type_in(page, text):
    page.get_by_label("Token").fill("sesame")
    page.get_by_label("Text to classify").press_sequentially(text)


def test_it_shows_the_answer_as_one_types(page, url):
    page.goto(url)
    type_in(page, "noise1 fruitapple")
    expect(page.locator("#paths")).to_have_text("food › fruit › apple")
    expect(page.locator("#confidence")).to_contain_text("%")
    expect(page.locator("#steps > li")).to_have_count(3)
    expect(page.locator("mark").first).to_contain_text("fruitapple +")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_label("Text to classify").fill("fruitapple fruitpear")
    expect(page.locator("#alternatives > li").first).to_contain_text("food › fruit › ")
    page.get_by_label("Text to classify").clear()
    expect(page.locator("#result")).to_be_hidden()


def test_texts_and_labels_stay_text(page, url):
    page.goto(url)
    type_in(page, f"toolssaw {MARKUP} toolssaw")
    expect(page.locator("#paths")).to_have_text(f"tools › {MARKUP}")
    expect(page.locator("main img")).to_have_count(0)


def test_it_asks_for_the_token(page, url):
    page.goto(url)
    page.get_by_label("Text to classify").fill("toolssaw")
    expect(page.get_by_role("alert")).to_contain_text("token")
    page.get_by_label("Token").fill("sesame")
    expect(page.locator("#paths")).to_contain_text("tools")
    expect(page.locator("#error")).to_be_empty()


def test_it_works_behind_a_path_prefix(page, url):
    asked = []

    def strip_prefix(route):
        asked.append(route.request.url)
        route.fulfill(response=route.fetch(url=route.request.url.replace("/shop/", "/")))

    page.route("**/*", strip_prefix)
    page.goto(f"{url}/shop/")
    type_in(page, "fruitapple")
    expect(page.locator("#paths")).to_contain_text("apple")
    page.get_by_role("link", name="API").click()
    expect(page.get_by_role("heading", name="POST /predict")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    assert [x for x in asked if not x.startswith(f"{url}/shop/")] == []
