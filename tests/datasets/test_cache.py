"""Fetching, against a server on loopback."""

import hashlib
import io
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pooch
import pytest
import urllib3

from marginbook import datasets
from marginbook.book.data import absence_note
from marginbook.cli import main
from marginbook.datasets import DataUnavailable, cache, catalogue, download

FILES = {f"toy/{k}.csv": f"content {k}".encode() for k in range(3)}
NOW = 1_800_000_000


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    """Gives a file's faults in turn, and then the file.

    A fault is a status, a (status, headers, body), or one of the words below.
    """

    def do_GET(self):
        file = self.path.lstrip("/")
        self.server.asked.append(file)
        faults = self.server.faults.get(file)
        fault = faults.pop(0) if faults else None
        if fault == "hang up":
            return
        content = self.server.files.get(file, b"")
        fault, headers, content = fault if isinstance(fault, tuple) else (fault, {}, content)
        self.send_response(fault if isinstance(fault, int) else 200 if content else 404)
        for name, value in headers.items():
            self.send_header(name, value)
        if fault != "cut, of no stated length":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:3] if isinstance(fault, str) else content)
        if fault == "stall":
            self.rfile.read(1)  # until the client gives up

    def log_message(self, *arguments):
        pass


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache, and none of the user's settings."""
    for variable in list(os.environ):
        if variable.startswith(("MARGINBOOK_", "PIP_")) or variable.lower().endswith("_proxy"):
            monkeypatch.delenv(variable)
    monkeypatch.setenv("MARGINBOOK_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that urllib3 and pooch ask for. None is taken, and their clock stands still."""
    waits = []
    clock = SimpleNamespace(sleep=waits.append, time=lambda: NOW)
    for module in (urllib3.util.retry, pooch.core):
        monkeypatch.setattr(module, "time", clock)
    return waits


@pytest.fixture
def server(folder, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.asked = dict(FILES), {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MARGINBOOK_MIRROR", server.url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def dead_mirror(folder, monkeypatch):
    with socket.socket() as reserved:  # bound but not listening, so it refuses
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MARGINBOOK_MIRROR", f"http://127.0.0.1:{reserved.getsockname()[1]}")
        yield


@pytest.fixture
def toy(server, monkeypatch):
    hashes = {file: sha256(content) for file, content in FILES.items()}
    entry = catalogue.Entry("toy", "Toy", "download", "", "", hashes, url=server.url + "/toy/{}")
    monkeypatch.setitem(catalogue.entries(), "toy", entry)
    return entry


def kept(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_downloads_once_with_progress_and_is_then_silent(toy, server, folder, capfd):
    assert "toy" in datasets.missing()
    cache.checked_files(toy)
    assert "toy" in capfd.readouterr().err
    cache.checked_files(toy)
    assert capfd.readouterr() == ("", "")
    assert kept(folder) == FILES
    assert sorted(server.asked) == sorted(FILES)
    assert "toy" not in datasets.missing()


def test_pooch_logs_other_peoples_downloads_and_not_ours(toy, server, monkeypatch):
    lines = []
    handler = SimpleNamespace(level=0, handle=lambda record: lines.append(record.getMessage()))
    monkeypatch.setattr(pooch.get_logger(), "handlers", [handler])
    server.faults["toy/0.csv"] = ["cut"]
    cache.checked_files(toy)
    pooch.get_logger().info("theirs")
    assert lines == ["theirs"]


def test_a_download_is_as_readable_as_any_new_file(toy, folder, tmp_path):
    (tmp_path / "new").touch()
    assert cache.checked_files(toy)[0].stat().st_mode == (tmp_path / "new").stat().st_mode


@pytest.mark.parametrize(
    "faults",
    [
        ["cut"],
        ["cut, of no stated length"],
        ["stall"],
        ["hang up"] * 3,
        [408],
        [429, 500, 503, 522],
        [(200, {}, b""), 408, "cut"],
    ],
    ids=str,
)
def test_a_transient_failure_is_retried(toy, server, folder, monkeypatch, faults):
    if faults == ["stall"]:
        monkeypatch.setattr(download, "_TIMEOUTS", (3, 0.5))
    server.faults["toy/1.csv"] = list(faults)
    cache.checked_files(toy)
    assert kept(folder) == FILES
    assert server.asked.count("toy/1.csv") == len(faults) + 1


@pytest.mark.parametrize("faults", [["cut"] * 3, [404], [503] * 5])
def test_a_failure_leaves_no_half_file_and_the_next_try_resumes(toy, server, folder, faults):
    server.faults["toy/2.csv"] = list(faults)
    with pytest.raises(DataUnavailable, match="marginbook fetch toy"):
        cache.checked_files(toy)
    assert kept(folder) == {file: FILES[file] for file in ["toy/0.csv", "toy/1.csv"]}
    server.asked.clear()
    cache.checked_files(toy)
    assert server.asked == ["toy/2.csv"]
    assert kept(folder) == FILES


@pytest.mark.parametrize(
    ("status", "header", "pauses"),
    [
        (429, "7", [7, 7]),
        (503, "60", [60, 60]),
        (403, formatdate(NOW + 20, usegmt=True), [20, 20]),
        (429, "soon", [1]),  # the usual pauses, of which the first is none
    ],
)
def test_waits_as_the_server_asks(toy, server, folder, waits, status, header, pauses):
    server.faults["toy/0.csv"] = [(status, {"Retry-After": header}, b"")] * 2
    cache.checked_files(toy)
    assert kept(folder) == FILES
    assert waits == pauses


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        (408, "answers 408 (Request Timeout) for ad-dataset.zip", 5),
        (429, "answers 429", 5),
        ((429, {"Retry-After": "3600"}, b""), "asks for a wait of 3,600 s", 1),
        (403, "answers 403", 1),
        (404, "answers 404", 1),
        (503, "answers 503", 5),
        ((200, {}, b""), "answers 200 with 0 bytes", 3),
        ((204, {}, b""), "answers 204 with 0 bytes", 3),
        ((200, {}, b'{"error": "blocked by policy"}'), "blocked by policy", 3),
        ((200, {}, b"\n<!DOCTYPE html><p>Please log in"), "Please log in", 3),
        ((200, {}, b"something else"), "in place of ad-dataset.zip: the sha256 is wrong", 3),
        ("cut", "broke off the download of ad-dataset.zip", 3),
        ("hang up", "broke off the download of ad-dataset.zip", 6),
    ],
)
def test_a_lasting_failure_costs_one_data_set(toy, server, folder, capsys, answer, cause, requests):
    server.files["ad-dataset.zip"], server.faults["ad-dataset.zip"] = b"never sent", [answer] * 9
    assert cache.fetch(["ads", "toy"]) == ["ads"]
    assert cause in capsys.readouterr().err
    assert server.asked.count("ad-dataset.zip") == requests
    assert kept(folder) == FILES


def test_a_mirrors_password_is_never_shown(server, monkeypatch, capfd):
    monkeypatch.setenv("MARGINBOOK_MIRROR", server.url.replace("//", "//reader:secret@"))
    assert cache.fetch(["ads"]) == ["ads"]
    assert "secret" not in capfd.readouterr().err


def test_an_interrupted_write_leaves_nothing(toy, folder, monkeypatch):
    def fail(*arguments):
        raise OSError("the disk is full")

    monkeypatch.setattr(Path, "replace", fail)
    assert main(["fetch", "toy"]) == 1
    assert list((folder / "toy").iterdir()) == []


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_does_not_wait_for_a_pause_to_end(server, folder):
    server.faults["ad-dataset.zip"] = [(429, {"Retry-After": "60"}, b"")]
    command = [sys.executable, "-m", "marginbook", "fetch", "ads"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores Ctrl-C
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as run:
        while not server.asked:
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
    assert server.asked == ["ad-dataset.zip"]  # had it sat out the pause, it would have asked again
    assert kept(folder) == {}


def test_simultaneous_fetches_see_only_whole_files(toy, server, folder):
    server.faults = {file: ["cut", "cut, of no stated length"] for file in FILES}
    with ThreadPoolExecutor(4) as readers:
        assert list(readers.map(cache.fetch, [["toy"]] * 4)) == [[]] * 4
    assert kept(folder) == FILES


def test_files_put_there_by_hand_are_used_offline(toy, server, folder, monkeypatch):
    monkeypatch.setenv("MARGINBOOK_OFFLINE", "1")
    (folder / "toy").mkdir(parents=True)
    for file, content in FILES.items():
        (folder / file).write_bytes(content)
    assert cache.fetch(["toy"]) == []
    assert server.asked == [] and kept(folder) == FILES


def test_a_damaged_file_in_the_cache_is_an_error_that_names_it(toy, folder):
    cache.checked_files(toy)
    (folder / "toy/1.csv").write_bytes(b"damaged")
    with pytest.raises(ValueError, match=r"1\.csv.*sha256"):
        datasets.load("toy")


def test_takes_a_member_from_an_archive(toy, server, folder, monkeypatch):
    monkeypatch.delenv("MARGINBOOK_MIRROR")
    server.files["all.zip"] = zipped({"inner/a.mat": "wanted", "inner/b.mat": "not wanted"})
    source = {"url": f"{server.url}/all.zip", "member": "inner/a.mat"}
    server.faults["all.zip"] = [(200, {}, b"{}"), (200, {}, zipped({"other.mat": ""}))]
    cache.checked_files(replace(toy, sha256={"a.mat": sha256(b"wanted")}, **source))
    assert kept(folder) == {"a.mat": b"wanted"}


def test_a_dead_host_is_tried_once_even_across_processes(dead_mirror, waits):
    with pytest.raises(DataUnavailable, match=r"127.0.0.1:\d+ cannot be reached"):
        datasets.load("ads")
    assert waits == []
    program = """
import sys
from marginbook.book.data import absence_note
from marginbook.datasets import cache
print(cache.fetch(["webkb", "math-se"]), "requests" in sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "['webkb', 'math-se'] False\n", run.stderr


@pytest.mark.parametrize("remedy", ["time", "the command"])
def test_a_host_that_comes_back_is_tried_again(toy, server, folder, monkeypatch, remedy):
    def refuse(*arguments, **options):
        raise ConnectionRefusedError

    with monkeypatch.context() as unplugged:
        unplugged.setattr(urllib3.util.connection, "create_connection", refuse)
        assert cache.fetch(["toy"]) == ["toy"]
    assert cache.fetch(["toy"]) == ["toy"] and server.asked == []
    if remedy == "time":
        os.utime(*(folder / "failures").iterdir(), (time.time() - 301,) * 2)
    else:
        assert main(["fetch", "toy"]) == 0
    assert cache.fetch(["toy"]) == []


def test_offline_asks_for_nothing(toy, server, monkeypatch, capsys):
    monkeypatch.setenv("MARGINBOOK_OFFLINE", "1")
    assert main(["fetch", "toy", "mfeat", "jura"]) == 1
    assert "1 of 3 data sets are ready" in capsys.readouterr().out
    assert server.asked == []


def test_a_readers_own_folder_called_failures_keeps_its_files(toy, folder):
    own = folder / "failures/pumps.csv"
    own.parent.mkdir(parents=True)
    own.write_text("a year's work")
    assert main(["fetch", "toy"]) == 0 and own.read_text() == "a year's work"


def test_required_data_may_not_be_absent(dead_mirror, monkeypatch):
    monkeypatch.setenv("MARGINBOOK_REQUIRE_DATA", "1")
    with pytest.raises(RuntimeError, match="ads is absent"):
        datasets.load("ads")


def test_a_mirror_must_be_a_web_address(folder, monkeypatch):
    monkeypatch.setenv("MARGINBOOK_MIRROR", "mirror")
    with pytest.raises(ValueError, match="MARGINBOOK_MIRROR"):
        datasets.load("ads")


def test_a_wheel_is_fetched_by_pip(folder, tmp_path, monkeypatch):
    file = "toy-1.0-py3-none-any.whl"
    wheel = zipped(
        {
            "toy-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n"
            "Requires-Dist: something-heavy\n",
            "toy-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
        }
    )
    (tmp_path / file).write_bytes(wheel)
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    hashes = {f"wheels/{file}": sha256(wheel)}
    entry = catalogue.Entry("toy", "Toy", "wheel", "", "", hashes, requirement="toy==1.0")
    with pytest.raises(DataUnavailable, match="pip could not get toy==2.0"):
        cache.checked_files(replace(entry, requirement="toy==2.0"))
    with pytest.raises(DataUnavailable, match="sha256 is wrong"):
        cache.checked_files(replace(entry, sha256=dict.fromkeys(hashes, sha256(b"another"))))
    cache.checked_files(entry)
    assert kept(folder) == {f"wheels/{file}": wheel}


def test_a_host_that_never_answers_counts_as_unreachable(folder, monkeypatch):
    monkeypatch.setattr(download, "_TIMEOUTS", (0.05, 0.05))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("MARGINBOOK_MIRROR", f"http://127.0.0.1:{mute.getsockname()[1]}")
        assert cache.fetch(["math-se"]) == ["math-se"]
    with pytest.raises(DataUnavailable, match="cannot be reached .ReadTimeoutError"):
        datasets.load("ads")


def test_a_model_without_its_extra_is_absent_and_is_not_downloaded(toy, server, monkeypatch):
    needy = replace(toy, extra="toys", modules=["numpy", "no_such_module"])
    monkeypatch.setitem(catalogue.entries(), "toy", needy)
    with pytest.raises(datasets.DataUnavailable, match=r"no_such_module: pip install .*\[toys\]"):
        datasets.load("toy")
    assert not server.asked
    assert cache.fetch(["toy"]) == [] and "toy" in datasets.missing()
    assert "[toys]" in absence_note(["toy"])
