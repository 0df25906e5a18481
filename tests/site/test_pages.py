"""Every page can be read on a phone, on a wide screen and on paper, with no network."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

CHAPTER = "notebooks/02_two_view_update.html"


def test_page_has_no_fault(reader, page_name):
    reader.open(page_name)
    assert not (faults := reader.faults()), "\n".join(faults)


def test_front_door_leads_to_the_book(reader):
    reader.open("index.html").wait_for_url("**/00_start_here.html")


@pytest.mark.parametrize("view", ["narrow", "wide"])
def test_search_finds_a_notebook(reader, view):
    page = reader.open("README.html", view)
    if view == "narrow":
        page.click(".nav-overlay-icon")
    page.fill(".sidebar-search", "key phrases")
    page.press(".sidebar-search", "Enter")
    page.locator("#search-results a[href*='06_key_phrases']").first.wait_for()
    assert not reader.faults([view])


def test_a_result_has_an_excerpt_and_opens_at_its_place(reader):
    page = reader.open("search.html?q=bloom+filter")
    result = page.locator("#search-results li", has_text="Probabilities")
    assert "keeps a Bloom filter of its words" in result.inner_text()
    result.locator("a").click()
    page.wait_for_url("**/docs/online.html#probabilities")


def test_phone_shows_the_whole_tally_and_a_verdict_leads_to_its_notebook(reader):
    page = reader.open("notebooks/00_start_here.html")
    for column in ("holds", "inconclusive", "does not hold here"):
        box = page.locator(f"td[data-label='{column}'] > div").first.bounding_box()
        assert box["x"] + box["width"] <= 390
    page.locator("td[data-label=notebook] a").first.click()
    page.wait_for_url("**/01_passive_aggressive.html#verdict")


@pytest.fixture
def served(site):
    """The address of the site on a web server."""
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_notebook_downloads_unchanged(new_reader, served, pytestconfig):
    page = new_reader(served).open(CHAPTER)
    with page.expect_download() as download:
        page.get_by_text("Download this notebook").click()
    original = (pytestconfig.rootpath / CHAPTER).with_suffix(".ipynb")
    assert download.value.suggested_filename == original.name
    assert download.value.path().read_bytes() == original.read_bytes()


def test_phone_stacks_verdicts_and_enlarges_a_figure(reader):
    page = reader.open(CHAPTER)
    claim, verdict = (
        page.locator(f"td[data-label={column}] > div").last.bounding_box()
        for column in ("claim", "verdict")
    )
    assert claim["x"] == verdict["x"] and claim["y"] < verdict["y"] and claim["width"] > 200
    page.click("#figure-02_dual_box img")
    page.wait_for_url("**/figures/02_dual_box.png")


def test_folded_cells_say_what_they_are(reader):
    page = reader.open(CHAPTER)
    for tag, prompt in {"answer": "Show our answer", "check": "Show the check"}.items():
        cell = page.locator(f".tag_{tag}.tag_hide-cell").first
        assert cell.inner_text().strip() == prompt
        cell.locator("summary").click()
        assert cell.locator(".cell_input").is_visible()


def test_chapter_prints_without_navigation(reader):
    page = reader.open(CHAPTER, "paper")
    furniture = ".sidebar-drawer, .toc-drawer, .mobile-header, footer, .downloads, .controls"
    assert not page.locator(furniture).filter(visible=True).count()
    assert page.locator(".sliders .frame img").first.is_visible()
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) > 5
