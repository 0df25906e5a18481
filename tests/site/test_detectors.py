"""The checks of a page can fail: each finds its fault on a small page that has it."""

import shutil
import socket

import pytest

LONG = "unbreakable" * 30
PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
MATHJAX = '<script src="mathjax/tex-chtml.js"></script>'
FAULTY = {
    "script error": "<script>missing()</script>",
    "not loaded": '<script src="gone.js"></script>',
    "the page scrolls sideways": f"<p>{LONG}</p>",
    "sticks out": '<p style="width: 2000px">wide</p>',
    "narrow: cut off at the side: <p>": f'<p style="overflow: hidden">{LONG}</p>',
    "narrow: cut off at the side: <div>": (
        f'<div class="table-box wordy" style="overflow: auto">{LONG}</div>'
    ),
    "paper: cut off at the side: <pre>": f'<pre style="overflow: auto">{LONG}</pre>',
    "cut off below": '<details><p style="overflow: hidden; height: 4px">tall</p></details>',
    "inline formula scrolls": (
        rf'{MATHJAX}<span class="math">\(x\)</span>'
        "<style>mjx-container { display: inline-block; overflow: auto hidden }</style>"
    ),
    "bad formula": rf'{MATHJAX}<span class="math">\(x^\)</span>',
    r"bad formula: <mjx-container> \nosuch": rf'{MATHJAX}<span class="math">\(\nosuch\)</span>',
    "formula not set": r'<span class="math">\(x\)</span>',
    "no real alt text": f'<img src="{PIXEL}" alt="../_images/0123456789abcdef.png">',
    "image not loaded": '<img src="gone.png" alt="A plot that is not there">',
}


@pytest.fixture(scope="module")
def faults_of(new_reader, site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    shutil.copytree(site / "_static" / "mathjax", folder / "mathjax")
    reader = new_reader(folder)

    def faults(body):
        (folder / "page.html").write_text(f"<!doctype html><article>{body}</article>")
        reader.open("page.html")
        return "\n".join(reader.faults(["narrow", "paper"]))

    return faults


def test_sound_page_has_no_fault(faults_of):
    image = f'<img src="{PIXEL}" alt="A single clear pixel">'
    assert not faults_of(rf'{MATHJAX}<p><span class="math">\(x^2\)</span>{image}</p>')


@pytest.mark.parametrize("fault", FAULTY)
def test_fault_is_found(faults_of, fault):
    assert fault in faults_of(FAULTY[fault])


def test_request_off_the_site_is_noted_and_not_sent(faults_of):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/font.css"
        found = faults_of(f'<link rel="stylesheet" href="{address}">')
        assert f"request off the site: {address}" in found
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_scrollbars_take_room(reader):
    page = reader.open("README.html")
    assert page.evaluate("innerWidth - document.documentElement.clientWidth") > 0
