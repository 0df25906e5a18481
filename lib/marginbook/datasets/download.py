"""Get the files that the cache lacks: downloads through pooch, and wheels through pip."""

import hashlib
import io
import subprocess
import sys
import zipfile
import zlib
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import pooch
import requests
from tqdm import tqdm
from urllib3 import Retry, exceptions

from marginbook.datasets.catalogue import Entry
from marginbook.paths import cache_dir, write_whole

_TIMEOUTS = (3, 6)  # seconds to wait for a connection, and for the next bytes
_LONGEST_WAIT = 60  # seconds; a server that asks for more is given up at once
_TRANSIENT = [408, 429, *range(500, 600)]  # statuses that are worth another request
_NO_ANSWER = (exceptions.TimeoutError, exceptions.ProxyError, exceptions.SSLError)

# pooch logs each download. Drop its lines about ours, which all have this name, and no others.
_DRAFT = "marginbook-draft"
pooch.get_logger().addFilter(lambda record: _DRAFT not in record.getMessage())


class Failed(Exception):
    """The source did not give the file. The message says what it did instead."""


class Unreachable(Failed):
    """The source did not answer at all, so its other files are out of reach too."""


class _BoundedRetry(Retry):
    """Waits as long as ``Retry-After`` asks, but gives up if that is over `_LONGEST_WAIT`."""

    RETRY_AFTER_STATUS_CODES = frozenset([403])  # GitHub's status for a rate limit

    def get_retry_after(self, response: Any) -> float | None:
        """The wait in seconds, or None if the header is absent or malformed."""
        with suppress(exceptions.InvalidHeader, ValueError, OverflowError):
            return super().get_retry_after(response)
        return None

    def increment(self, *request: Any, **outcome: Any) -> Any:
        """Count one failed try. Raising `MaxRetryError` makes urllib3 return its response."""
        response = outcome.get("response")
        if response is not None and (self.get_retry_after(response) or 0) > _LONGEST_WAIT:
            raise exceptions.MaxRetryError(outcome["_pool"], "")
        return super().increment(*request, **outcome)


_RETRY = _BoundedRetry(
    total=4,
    connect=1,
    read=1,
    other=0,
    status_forcelist=_TRANSIENT,
    backoff_factor=0.5,
    raise_on_status=False,
)


def files(entry: Entry, paths: list[Path], mirror: str) -> None:
    """Download these files of a data set into the cache, from the mirror if there is one."""
    digests, folder = entry.files, cache_dir()

    def download(path: Path) -> None:
        place = quote(path.relative_to(folder).as_posix())
        url = f"{mirror}/{place}" if mirror else entry.url.format(place.split("/", 1)[-1])
        member = "" if mirror else entry.member
        write_whole(path, _content(session, url, member, path.name, digests[path]))

    done = len(digests) - len(paths)
    progress = tqdm(desc=entry.name, unit="file", initial=done, total=len(digests), leave=False)
    # Unlike an executor, a ThreadPool does not make Ctrl-C wait for threads that are asleep.
    with progress, requests.Session() as session, ThreadPool(4) as threads:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=_RETRY))
        for batch in (paths[:1], paths[1:]):  # one file first, to find out whether the host is up
            for _ in threads.imap(download, batch):
                progress.update()


def _content(session: requests.Session, url: str, member: str, name: str, digest: str) -> bytes:
    """The file at this address, or that member of the archive there, once its hash is right.

    The session repeats a request that has a transient status. pooch repeats one whose body breaks
    off or has the wrong hash. It works in a folder of its own, since it leaves a file readable by
    its owner alone, and does not replace one atomically on Windows.
    """
    answer = ""

    def downloader(url: str, output: str, _: pooch.Pooch) -> None:
        nonlocal answer
        response = _get(session, url, name)
        content = response.content
        answer = f"{response.status_code} with {len(content):,} bytes ({content[:60]!r})"
        if member:
            with suppress(zipfile.BadZipFile, zlib.error, KeyError):  # these end as a wrong hash
                content = zipfile.ZipFile(io.BytesIO(content)).read(member)
        Path(output).write_bytes(content)

    with TemporaryDirectory() as folder:
        fetcher = pooch.Pooch(folder, "", {_DRAFT: digest}, {_DRAFT: url}, retry_if_failed=2)
        try:
            return Path(fetcher.fetch(_DRAFT, downloader=downloader)).read_bytes()
        except requests.RequestException as error:
            raise Failed(f"broke off the download of {name} ({type(error).__name__})") from error
        except ValueError:
            raise Failed(f"answers {answer} in place of {name}: the sha256 is wrong") from None


def _get(session: requests.Session, url: str, name: str) -> requests.Response:
    """A response with a status of success, after the session's retries."""
    try:
        response = session.get(url, timeout=_TIMEOUTS)
    except (requests.ConnectionError, requests.Timeout) as error:
        if isinstance(cause := getattr(error.args[0], "reason", None), _NO_ANSWER):
            raise Unreachable(f"cannot be reached ({type(cause).__name__})") from error
        raise
    if not response.ok:
        wait = _RETRY.get_retry_after(response.raw)
        asks = f", and asks for a wait of {wait:,.0f} s" if wait else ""
        raise Failed(f"answers {response.status_code} ({response.reason}) for {name}{asks}")
    return response


def wheel(entry: Entry, path: Path) -> None:
    """Put a wheel in the cache, from whichever index pip is set to use, without installing it."""
    print(f"{entry.name}: fetching {entry.requirement} with pip", file=sys.stderr)
    pip = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check", "--no-input"]
    options = "--no-deps --only-binary :all: --ignore-requires-python --retries 1 --timeout 5"
    with TemporaryDirectory() as folder:
        command = [*pip, *options.split(), "--dest", folder, entry.requirement]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if run.returncode and "connection broken" in run.stderr:
            raise Unreachable("cannot reach its package index")
        if run.returncode:
            last_line = run.stderr.strip().rpartition("\n")[2]
            raise Failed(f"could not get {entry.requirement}: {last_line}")
        content = Path(folder, path.name).read_bytes()
    if hashlib.sha256(content).hexdigest() != entry.files[path]:
        raise Failed(f"got a {path.name} whose sha256 is wrong")
    write_whole(path, content)
