"""The report in a browser, built from the committed findings of the largest study."""

import pytest

import report
from hidec.study.plan.options import ReportSettings
from hidec.study.report import archive
from imports import ROOT
from samples import PARAMS

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

MARKUP = "# <img src=x> [a](b) $c^$ | *d*"
PHONE, LAPTOP = 390, 1280
TABLES = ".wide:has(table)"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    parts = archive.merged({}, {}, "full", ROOT / "reports/full")
    parts["multi"].rows["transformer-flat"]["title"] = MARKUP
    parts["titles"]["corpus"]["name"] = "shop.jsonl.xz"
    folder, settings = tmp_path_factory.mktemp("report"), ReportSettings.parse(PARAMS["report"])
    report.write_report("full", parts, settings, {"../README.md": "default"}, folder)
    return (folder / "index.html").rename(tmp_path_factory.mktemp("alone") / "index.html").as_uri()


@pytest.fixture
def page(browser, address, width):
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        page.goto(address)
        yield page


@pytest.mark.parametrize("width", [LAPTOP])
def test_a_laptop_shows_every_table_whole(page):
    hidden = page.eval_on_selector_all(TABLES, "all => all.map(x => x.scrollWidth - x.clientWidth)")
    assert set(hidden) == {0}


@pytest.mark.parametrize("width", [PHONE])
def test_a_phone_reaches_the_last_column_with_the_models_name_in_view(page):
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE
    tables = page.locator(TABLES).filter(has=page.locator("th:text-is('Model')")).all()
    assert len(tables) > 5
    for table in tables:
        table.evaluate("x => x.scrollLeft = x.scrollWidth")
        name = table.locator("th:text-is('Model')").bounding_box()
        last = table.locator("th").last.bounding_box()
        assert 0 <= name["x"] < name["x"] + name["width"] <= last["x"] <= PHONE - last["width"]
    for claim in page.locator("tr:has(strong) td:first-child").all():
        assert claim.bounding_box()["width"] > 0.8 * PHONE


@pytest.mark.parametrize("width", [PHONE, LAPTOP])
def test_every_figure_is_inside_the_page_and_enlarges(page, width):
    assert "difference from SRU + HiDEC" in page.locator("img").first.get_attribute("alt")
    for image in page.locator("img").all():
        assert image.evaluate("x => x.naturalWidth")
        before = image.bounding_box()["width"]
        image.click()
        assert image.bounding_box()["width"] >= max(1.45 * before, 900)
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("width", [LAPTOP])
def test_the_contents_and_the_verdicts_lead_to_their_sections(page):
    sections = page.locator("h2:not(#contents), h3").all_inner_texts()
    assert page.locator("#contents + ul a").all_inner_texts() == sections
    assert [x[:7] for x in sections if x.startswith("Table")] == [f"Table {n}" for n in range(1, 6)]
    leads = "all => all.map(a => [a.text, document.getElementById(a.hash.slice(1)).textContent])"
    for text, heading in page.eval_on_selector_all("a[href^='#']", leads):
        assert heading.startswith(text)
    assert page.locator("tr:has(strong) a").count() == page.locator("tr:has(strong)").count()
    page.locator("tr", has_text="With neither").get_by_role("link").click()
    assert page.locator(":target").inner_text().startswith("Table 5")
    assert page.get_by_role("link", name="default").get_attribute("href") == "../index.html"


@pytest.mark.parametrize("width", [LAPTOP])
def test_names_are_shown_as_names(page):
    text = page.inner_text("body")
    assert "measured on shop" in text
    assert "shop.jsonl" not in text
    assert page.locator("li", has_text=f"{MARKUP} on hpo, by").count() == 1
    assert page.locator("h1").count() == 1
