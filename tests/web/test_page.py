"""The playground and /docs, in a real browser."""

import os
import shutil
import signal
import subprocess

import pytest
import requests
from playwright.sync_api import expect
from serving import CORRECTED, proxy_to, running, save_model

MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "sésame-芝麻-voilà"

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with running(save_model(folder / "model", saw=MARKUP), folder, "--token", TOKEN) as server:
        yield server.url


def type_in(page, text):
    page.get_by_label("Token").fill(TOKEN)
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
    expect(page.get_by_role("alert")).to_contain_text("enter the server's token")
    page.get_by_label("Token").fill("芝麻")
    expect(page.get_by_role("alert")).to_contain_text("the token is wrong")
    page.get_by_label("Token").fill(TOKEN)
    expect(page.locator("#paths")).to_contain_text("tools")
    expect(page.locator("#error")).to_be_empty()


def test_a_text_that_is_there_before_the_script_gets_its_answer(page, url):
    held = []
    page.route("**/playground.js", lambda route: held.append(route))
    page.goto(url, wait_until="commit")
    type_in(page, "fruitapple")
    held[0].continue_()
    expect(page.locator("#paths")).to_contain_text("apple")


def test_a_late_answer_is_not_shown_under_another_text(page, url):
    held = []
    page.goto(url)
    expect(page.locator("#model")).not_to_be_empty()
    page.route("**/explain", lambda route: held.append(route))
    with page.expect_request("**/explain"):
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_label("Text to classify").fill("fruitapple")
    with page.expect_request("**/explain"):
        page.get_by_label("Text to classify").fill("toolssaw")
        held[0].continue_()
    expect(page.locator("#result")).to_be_hidden()


def test_a_correction_is_called_one_and_has_no_reasons(page, url):
    page.goto(url)
    type_in(page, CORRECTED)
    expect(page.locator("#confidence")).to_contain_text("stored correction")
    assert page.locator("#result").inner_text().split("\n")[:2] == ["ANSWER", "books"]
    expect(page.get_by_role("heading", name="The words behind it")).to_be_hidden()


def test_it_follows_the_model_and_reports_a_server_that_is_silent_or_gone(page, tmp_path):
    text, result = page.get_by_label("Text to classify"), page.locator("#result")
    with running(model := save_model(tmp_path / "shop"), tmp_path) as server:
        page.goto(server.url)
        text.fill("toolssaw")
        signature = requests.get(f"{server.url}/health").json()["model"]
        expect(page.locator("#model")).to_contain_text(f"Model shop ({signature}")
        expect(page.locator("#columns")).to_contain_text("title, then body")
        expect(page.locator("#stale")).to_be_hidden()
        save_model(model, saw="second")
        expect(page.locator("#paths")).to_have_text("tools › second")
        (model / "weights.safetensors").write_bytes(b"")
        expect(page.locator("#stale")).to_be_visible()

        server.process.send_signal(signal.SIGSTOP)
        try:
            text.fill("fruitapple")
            assert result.is_hidden()
            expect(page.get_by_role("alert")).to_contain_text("does not respond")
        finally:
            server.process.send_signal(signal.SIGCONT)
        expect(page.locator("#paths")).to_contain_text("apple")
        expect(page.locator("#error")).to_be_empty()
    text.fill("fruitpear")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    assert result.is_hidden()


def test_the_pages_and_the_examples_work_behind_a_path_prefix(page, url):
    with proxy_to(url) as proxy:
        page.goto(f"{proxy.url}/")
        type_in(page, "fruitapple")
        expect(page.locator("#paths")).to_contain_text("apple")
        page.get_by_role("link", name="API").click()
        expect(page.locator("pre").last).to_contain_text(f"curl {proxy.url}/")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        if not shutil.which("curl"):
            pytest.skip("needs curl on PATH")
        for example in page.locator("pre").all_inner_texts():
            assert example.startswith(f"curl {proxy.url}/")
            variables = os.environ | {"HIDEC_TOKEN": TOKEN}
            subprocess.run(f"{example} --fail", shell=True, env=variables, check=True)
    assert proxy.strays == []
