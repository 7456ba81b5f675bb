"""The review page, in a real browser."""

import re
import signal
import threading
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest
import requests
import uvicorn
from playwright.sync_api import expect
from reviewing import APPLE, MARKUP, PEAR, app_of, change, decided_in, glossed_model, jsonl, running

from hidec.cli.review import HOST, prepared
from hidec.core.layout import Layout
from hidec.web.workers import listen, url_of
from reading import read_labelled

TEXTS = ["fruitapple 1", "fruitpear 2", "fruitapple 3"]

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return glossed_model(tmp_path_factory.mktemp("review") / "model")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.jsonl"


@pytest.fixture
def start(page, model, out):
    """Opens a review of some rows. It runs in a thread, as a process is slow to start."""

    def start(rows=TEXTS, present=(), paths=()):
        review = prepared(model, jsonl(out.parent, rows), out, Layout(), mislabelled=False)
        review = replace(review, questions=[replace(x, present=present) for x in review.questions])
        review = replace(review, taxonomy=review.taxonomy.extended(paths))
        server = uvicorn.Server(uvicorn.Config(app_of(review), ws="none", log_config=None))
        listener = stack.enter_context(listen(HOST, 0))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        page.goto(url_of(listener))
        expect(page.locator("#asking")).to_be_visible()

    with ExitStack() as stack:
        yield start


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def assert_on_disk(page, out, expected):
    deadline = time.monotonic() + 30
    while decided_in(out) != expected and time.monotonic() < deadline:
        page.wait_for_timeout(20)  # an intercepted request moves on only while Playwright runs
    assert decided_in(out) == expected


def test_keys_that_outrun_the_server_each_label_their_own_row(page, start, out):
    expected = {
        f"fruit{x} {n}": [f"food > fruit > {x}"] for n in range(9) for x in ("apple", "pear")
    }
    start(expected)
    held = []
    page.route("**/decisions", lambda route: held.append(route), times=1)
    press(page, "2", "ArrowLeft", *"1" * 9, "3", "3", "ArrowLeft", "ArrowLeft", *"1" * 12)
    expect(page.locator("#summary")).to_have_text("18 of 18 rows decided")
    expect(page.locator("#finished pre")).to_contain_text(f"hidec train ROWS {out} ")
    assert not out.exists()
    held[0].continue_()
    assert_on_disk(page, out, expected)


def test_a_held_key_and_a_double_click_label_one_row_each(page, start):
    start()
    for _ in range(3):
        page.keyboard.down("1")
    page.keyboard.up("1")
    page.get_by_role("option").first.dblclick()
    expect(page.locator("#count")).to_have_text("2 of 3")


def test_the_search_takes_words_in_any_order_and_synonyms(page, start, out):
    start()
    found = page.get_by_role("option")
    page.keyboard.type("oth tool")
    expect(found).to_have_text(["↵othertools"])
    press(page, "Enter", "Enter")  # the second has nothing to take
    page.keyboard.type("fruits")
    expect(found.locator("strong")).to_have_text(["fruit", "pear", "apple"])
    press(page, "ArrowDown", "ArrowDown", "Enter", "/", "1")
    expect(found).to_have_count(1)  # a digit searches too, and finds the 1 in MARKUP
    press(page, "Backspace", "Backspace")
    page.keyboard.type("doyenne")
    expect(found).to_contain_text(["Sweet, with a core."])
    press(page, "Enter")
    assert_on_disk(page, out, dict(zip(TEXTS, [["tools > other"], [APPLE], [PEAR]], strict=True)))


def test_a_row_can_get_several_paths(page, start, out):
    start()
    press(page, "Shift+Digit1", "Shift+Digit2", "Shift+Digit2")
    page.keyboard.type("book")
    press(page, "Shift+Enter")
    expect(page.get_by_role("status")).to_have_text("Picked: apple + books")
    press(page, "Enter")
    assert_on_disk(page, out, {TEXTS[0]: [APPLE, "books"]})


def test_skipped_rows_come_back_and_undo_outlasts_a_reload(page, start, out):
    start()
    press(page, "1", "ArrowRight", "1")
    expect(page.locator("#summary")).to_have_text("2 of 3 rows decided, 1 skipped")
    press(page, "Enter", "1")
    assert_on_disk(page, out, dict(zip(TEXTS, [[APPLE], [PEAR], [APPLE]], strict=True)))
    page.reload()
    expect(page.locator("#finished")).to_be_visible()
    press(page, "ArrowLeft")
    expect(page.locator("#text")).to_have_text(TEXTS[1])  # the skipped row was decided last
    press(page, "Control+z")
    expect(page.locator("#text")).to_have_text(TEXTS[2])
    assert_on_disk(page, out, {TEXTS[0]: [APPLE]})


def test_a_stale_tab_says_so_and_loses_no_decision(page, start, out, browser):
    start()
    with browser.new_page() as other:
        other.goto(page.url)
        expect(other.locator("#asking")).to_be_visible()
        press(other, "1")
        assert_on_disk(other, out, {TEXTS[0]: [APPLE]})

        press(page, "2")
        expect(page.get_by_role("alert")).to_contain_text(f"{TEXTS[0]} stays apple")
        press(page, "ArrowLeft", "1")  # the first row is not this tab's to undo
        assert_on_disk(page, out, {TEXTS[0]: [APPLE], TEXTS[1]: [PEAR]})

        other.evaluate("dispatchEvent(new Event('focus'))")
        expect(other.locator("#text")).to_have_text(TEXTS[2])
        expect(other.get_by_role("alert")).to_contain_text("out of date")
        press(other, "ArrowLeft")
        assert_on_disk(other, out, {TEXTS[1]: [PEAR]})
    press(page, "1")
    expect(page.locator("#summary")).to_have_text("2 of 3 rows decided")
    press(page, "Enter")
    expect(page.locator("#text")).to_have_text(TEXTS[0])


def test_the_search_finds_a_name_as_people_type_it(page, start):
    found = {"accessory": "Accessories", "tshirt": "T-Shirts", "t shirt": "T-Shirts"}
    found |= {"c#": "C#", "c++": "C++", "c": "C", "boxes": "Box", "knife": "Knives"}
    found |= {"dresses": "Dress", "€": "€", "x > knives": "Knives", "book": "books"}
    start(paths=[("x", name) for name in set(found.values()) - {"books"}])
    for typed, name in found.items():
        page.locator("#query").fill(typed)
        expect(page.locator("#options strong").first).to_have_text(name)


def test_a_name_may_hold_the_marks_of_a_written_path(page, start, out):
    start(paths=[path := ("this | that", "up > down")])
    page.keyboard.type("down")
    expect(page.get_by_role("option")).to_have_text(["↵up > downthis | that"])
    with page.expect_response("**/decisions"):
        press(page, "Enter")
    assert [row.paths for row in read_labelled(out).rows] == [[path]]


def test_zero_keeps_the_present_label(page, start, out):
    start(present=[("books",)])
    expect(page.get_by_role("option").first).to_contain_text("Keep")
    press(page, "0", "1")
    assert_on_disk(page, out, {TEXTS[0]: ["books"], TEXTS[1]: [PEAR]})


def test_texts_stay_text_and_nothing_moves(page, start):
    start([{"text": f"toolssaw {MARKUP}", MARKUP: MARKUP}, "fruitpear " + "w" * 900 + "\nx" * 50])
    expect(page.locator("#row")).to_have_text(f"toolssaw {MARKUP} {MARKUP} {MARKUP}")
    place = page.get_by_role("option").first.bounding_box()
    press(page, "1")
    expect(page.get_by_role("status")).to_contain_text(f"→ {MARKUP}")
    expect(page.locator("main img")).to_have_count(0)
    assert page.get_by_role("option").first.bounding_box() == place
    root = "document.documentElement"
    assert page.evaluate(f"[{root}.scrollWidth, {root}.scrollHeight]") == [360, 640]


def test_the_rows_are_only_for_those_who_have_the_printed_address(page, model, out):
    with running(model, jsonl(out.parent, TEXTS), out) as review:
        plain = f"http://127.0.0.1:{review.port}"
        assert out.name not in requests.get(plain).text
        assert requests.get(f"{plain}/review").status_code == 401
        assert requests.post(f"{plain}/decisions", json=[change(TEXTS[0], PEAR)]).status_code == 401
        page.goto(plain)
        expect(page.locator("#locked")).to_be_visible()
        for address in (review.url, plain):  # the browser remembers the secret
            page.goto(address)
            expect(page.locator("#text")).to_have_text(TEXTS[0])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_survives_a_kill_and_the_page_catches_up(page, model, out, stop):
    data = jsonl(out.parent, TEXTS)
    with running(model, data, out) as first:
        page.goto(first.url)
        expect(page.locator("#asking")).to_be_visible()
        with page.expect_response("**/decisions"):
            press(page, "1")
    assert decided_in(out) == {TEXTS[0]: [APPLE]}
    press(page, "1")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    press(page, "1")
    expect(page.locator("#count")).to_have_text("2 of 3")
    with running(model, data, out, port=first.port) as second:
        expect(page.locator("#error")).to_be_empty()
        second.process.send_signal(stop)
        assert re.search("holds 2 rows.*\n  hidec train", second.process.stderr.read())
        assert second.process.wait() == 0
    assert list(out.parent.glob(".*.lock")) == []
    assert decided_in(out) == {TEXTS[0]: [APPLE], TEXTS[1]: [PEAR]}
