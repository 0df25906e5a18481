"""Every link within the site leads somewhere, and every file of the book is offered."""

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
