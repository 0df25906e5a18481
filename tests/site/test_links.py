"""Every link within the site leads somewhere, and every file of the book is offered."""

import importlib
import re
import zipfile
from functools import cache
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

from marginbook.paths import ROOT


class Page(HTMLParser):
    """The addresses and anchors in a file of HTML."""

    def __init__(self, path):
        super().__init__()
        self.addresses, self.anchors, self.downloads = set(), {""}, set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.addresses.update(attributes[key] for key in ("href", "src") if key in attributes)
        self.anchors.add(attributes.get("id"))
        if "download" in attributes:
            self.downloads.add(attributes["href"])


read = cache(Page)


def dead_links(site):
    for path in sorted(site.rglob("*.html")):
        for address in sorted(read(path).addresses):
            parts = urlsplit(address)
            if parts.scheme in ("http", "https", "mailto", "data"):
                continue
            target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
            is_there = target.is_file() and target.is_relative_to(site)
            if not is_there or (
                target.suffix == ".html" and unquote(parts.fragment) not in read(target).anchors
            ):
                yield f"{path.relative_to(site).as_posix()}: {address}"


def test_no_link_is_dead(site):
    assert not list(dead_links(site))


def test_dead_links_are_found(tmp_path):
    (tmp_path / "outside.csv").touch()
    (site := tmp_path.resolve() / "site").mkdir()
    dead = ["#nowhere", "../outside.csv", "a.html#nowhere", "gone.pdf"]
    links = "".join(f'<a href="{address}"></a>' for address in [*dead, "#here", "a.html#here"])
    (site / "a.html").write_text(f'<p id="here">{links}')
    assert list(dead_links(site)) == [f"a.html: {address}" for address in dead]


def test_gallery_offers_every_figure_and_table(site):
    patterns = "figures/*.pdf", "figures/*.png", "figures/tables/*"
    files = [file.relative_to(ROOT) for pattern in patterns for file in ROOT.glob(pattern)]
    assert read(site / "docs/gallery.html").downloads == {f"../{file.as_posix()}" for file in files}
    assert all((site / file).read_bytes() == (ROOT / file).read_bytes() for file in files)


def test_every_notebook_is_offered_unchanged(site):
    for notebook in ROOT.glob("notebooks/*.ipynb"):
        copy = site / "notebooks" / notebook.name
        assert notebook.name in read(copy.with_suffix(".html")).downloads
        assert copy.read_bytes() == notebook.read_bytes()


def test_a_notebook_offers_each_table_that_it_saves(site):
    for page in site.glob("notebooks/*.html"):
        saved = {
            f"../figures/tables/{f.name}" for f in ROOT.glob(f"figures/tables/{page.name[:3]}*")
        }
        assert {address for address in read(page).downloads if "/tables/" in address} == saved


def test_the_site_carries_the_library_its_citation_and_links_to_both_papers(site):
    [wheel] = site.glob("*.whl")
    assert "marginbook/_book/notebooks/00_start_here.ipynb" in zipfile.ZipFile(wheel).namelist()
    papers = re.findall(r"doi: (\S+)", (site / "CITATION.cff").read_text(encoding="utf-8"))
    for page in read(site / "README.html"), read(site / "notebooks/00_start_here.html"):
        assert {wheel.name, "CITATION.cff"} <= {a.removeprefix("../") for a in page.downloads}
        assert len(papers) == 3 and {f"https://doi.org/{doi}" for doi in papers} <= page.addresses


def test_the_next_notebook_is_the_next_by_number_in_the_text_and_below_it(site):
    pages = sorted(site.glob("notebooks/*.html"))
    for page, following in zip(pages, pages[1:], strict=False):
        html = page.read_text(encoding="utf-8")
        links = re.findall(r'(?:Next:</strong>.*?|class="next-page" )href="([^"#]*)', html)
        assert links == [following.name] * 2


def test_the_reference_keeps_the_names_of_attributes_and_the_guides_lead_to_it(site):
    anchors = {name for page in site.glob("docs/api/*.html") for name in read(page).anchors if name}
    assert {"marginbook.mdc.M3MDC.coef_", "marginbook.topics.MathTagger.classes_"} <= anchors
    for package in ("online", "mathtext", "mdc", "datasets", "experiments"):
        names = importlib.import_module(f"marginbook.{package}").__all__
        assert {f"marginbook.{package}.{name}" for name in names if not name.isupper()} <= anchors
    assert "api/mdc.html#marginbook.mdc.M3MDCCV" in read(site / "docs/m3mdc.html").addresses
