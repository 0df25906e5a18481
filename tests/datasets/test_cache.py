"""Fetching, against a server on loopback."""

import hashlib
import io
import os
import socket
import subprocess
import sys
import threading
import time
import zipfile
from dataclasses import replace
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from marginbook import datasets
from marginbook.cli import main
from marginbook.datasets import DataUnavailable, cache, catalogue, web

FILES = {f"toy/{k}.csv": f"content {k}".encode() for k in range(3)}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        file = self.path.lstrip("/")
        self.server.asked.append(file)
        faults = self.server.faults.get(file)
        fault = faults.pop(0) if faults else None
        content = self.server.files.get(file, b"")
        fault, headers, content = fault if isinstance(fault, tuple) else (fault, {}, content)
        self.send_response(fault if isinstance(fault, int) else 200 if content else 404)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:3] if fault == "cut" else content)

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
    monkeypatch.setattr(web, "_PAUSE", 0)
    return tmp_path / "cache"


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
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in files if p.suffix}


def test_downloads_once_with_progress_and_is_then_silent(toy, server, folder, capfd):
    assert "toy" in datasets.missing()
    cache.checked_files(toy)
    assert "toy" in capfd.readouterr().err
    cache.checked_files(toy)
    assert capfd.readouterr() == ("", "")
    assert kept(folder) == FILES
    assert sorted(server.asked) == sorted(FILES)
    assert "toy" not in datasets.missing()


def test_retries_when_the_server_is_busy(toy, server, folder):
    server.faults["toy/1.csv"] = [429, 500, 503]
    cache.checked_files(toy)
    assert kept(folder) == FILES
    assert server.asked.count("toy/1.csv") == 4


@pytest.mark.parametrize("faults", [["cut"], [404], [503] * 5])
def test_a_failure_leaves_no_half_file_and_fetch_resumes(toy, server, folder, faults):
    server.faults["toy/2.csv"] = list(faults)
    with pytest.raises(DataUnavailable, match="marginbook fetch toy"):
        cache.checked_files(toy)
    assert kept(folder) == {file: FILES[file] for file in ["toy/0.csv", "toy/1.csv"]}
    server.asked.clear()
    with pytest.raises(DataUnavailable):
        cache.checked_files(toy)
    assert server.asked == []
    assert main(["fetch", "toy"]) == 0
    assert server.asked == ["toy/2.csv"]
    assert kept(folder) == FILES


@pytest.fixture
def waits(monkeypatch):
    """The pauses that were taken, on a clock that only they move."""
    waits, now = [], 1_800_000_000
    monkeypatch.setattr(
        web, "time", SimpleNamespace(monotonic=lambda: 9 + sum(waits), time=time.time)
    )
    monkeypatch.setattr(time, "time", lambda: now)
    event = SimpleNamespace(wait=waits.append, set=lambda: None)
    monkeypatch.setattr(web, "threading", SimpleNamespace(Lock=threading.Lock, Event=lambda: event))
    return waits


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (429, {"Retry-After": "7"}, 7),
        (403, {"Retry-After": formatdate(1_800_000_020, usegmt=True)}, 20),
        (429, {"Retry-After": "soon"}, 0.5),
    ],
)
def test_waits_as_asked_and_then_keeps_a_pace(
    toy, server, folder, waits, monkeypatch, status, headers, wait
):
    monkeypatch.setattr(web, "_PAUSE", 0.5)
    server.faults["toy/0.csv"] = [(status, headers, b"")]
    cache.checked_files(toy)
    assert kept(folder) == FILES
    assert waits == [wait, 0.5, 0.5]


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        ((429, {}, b""), "429 (a rate limit)", 5),
        ((429, {"Retry-After": "3600"}, b""), "rate limit) and asks for a wait of 3,600 s", 1),
        ((403, {}, b"API rate limit exceeded"), "403 (a rate limit)", 5),
        ((403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9" * 10}, b""), "wait of", 1),
        ((403, {}, b"Forbidden"), "answers 403 for", 1),
        ((503, {}, b""), "answers 503 for", 5),
        ((200, {}, b"\n<!DOCTYPE html><p>Please log in"), "HTML page", 1),
        ((200, {}, b"something else"), "wrong sha256", 1),
    ],
)
def test_fetch_names_the_cause_and_goes_on(toy, server, folder, capsys, answer, cause, requests):
    server.faults["ad-dataset.zip"] = [answer] * 9
    assert main(["fetch", "ads", "toy"]) == 1
    assert cause in capsys.readouterr().err
    assert server.asked.count("ad-dataset.zip") == requests
    assert kept(folder) == FILES


def test_a_failure_is_forgotten_in_time(toy, server, folder):
    server.faults["toy/0.csv"] = [404]
    assert cache.fetch(["toy"]) == ["toy"]
    for note in (folder / "failures").iterdir():
        os.utime(note, (0, 0))
    assert cache.fetch(["toy"]) == []


def test_one_lost_file_does_not_rule_out_the_host(toy):
    assert cache.fetch(["ads", "toy"]) == ["ads"]


def test_an_interrupted_write_leaves_nothing(toy, folder, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    assert main(["fetch", "toy"]) == 130
    assert list((folder / "toy").iterdir()) == []


def test_a_wrong_hash_is_an_error_that_names_the_file(toy, server, folder):
    server.files["toy/0.csv"] = b"something else"
    with pytest.raises(ValueError, match=r"0\.csv.*sha256"):
        cache.fetch(["toy"])
    assert kept(folder) == {}


def test_a_damaged_file_in_the_cache_is_an_error_that_names_it(toy, folder):
    cache.checked_files(toy)
    (folder / "toy/1.csv").write_bytes(b"damaged")
    with pytest.raises(ValueError, match=r"1\.csv.*sha256"):
        datasets.load("toy")


def test_takes_a_member_from_an_archive(toy, server, folder, monkeypatch):
    monkeypatch.delenv("MARGINBOOK_MIRROR")
    server.files["all.zip"] = zipped({"inner/a.mat": "wanted", "inner/b.mat": "not wanted"})
    source = {"url": f"{server.url}/all.zip", "member": "inner/a.mat"}
    cache.checked_files(replace(toy, sha256={"a.mat": sha256(b"wanted")}, **source))
    assert kept(folder) == {"a.mat": b"wanted"}


def test_a_dead_host_is_tried_once_even_across_processes(dead_mirror):
    with pytest.raises(DataUnavailable, match="cannot download from 127.0.0.1"):
        datasets.load("ads")
    program = """
import requests
from marginbook.datasets import cache
del requests.Session.get
print(cache.fetch(["webkb", "math-se"]))
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "['webkb', 'math-se']\n", run.stderr


def test_offline_asks_for_nothing(toy, server, monkeypatch, capsys):
    monkeypatch.setenv("MARGINBOOK_OFFLINE", "1")
    assert main(["fetch", "toy", "mfeat", "jura"]) == 1
    assert "1 of 3 data sets are ready" in capsys.readouterr().out
    assert server.asked == []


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
    cache.checked_files(entry)
    assert kept(folder) == {f"wheels/{file}": wheel}


def test_a_host_that_never_answers_counts_as_unreachable(folder, monkeypatch):
    monkeypatch.setattr(web, "_TIMEOUTS", (0.05, 0.05))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("MARGINBOOK_MIRROR", f"http://127.0.0.1:{mute.getsockname()[1]}")
        assert cache.fetch(["math-se"]) == ["math-se"]
