"""Ask one web server for files, no faster than it allows."""

import re
import threading
import time
from contextlib import suppress

import requests
from requests.adapters import HTTPAdapter, Retry
from urllib3.exceptions import InvalidHeader

_TIMEOUTS = (3, 6)  # seconds to wait for a connection, and for the next bytes
_TRIES = 5
_PAUSE = 0.5  # seconds before the second try; it doubles for each further one
_LONGEST_WAIT = 60  # seconds; a server that asks for more is given up at once


class Refused(Exception):
    """The server answered, but not with the file. The message goes after the host's name."""


class PacedSession(requests.Session):
    """A session whose threads all wait, and then take turns, once the server limits its rate."""

    def __init__(self) -> None:
        super().__init__()
        for scheme in ("http://", "https://"):
            retry = Retry(connect=0, read=1, other=0, respect_retry_after_header=False)
            self.mount(scheme, HTTPAdapter(max_retries=retry))
        self._turn, self._closed = threading.Lock(), threading.Event()
        self._not_before = self._last = self._gap = 0.0

    def close(self) -> None:
        """Also wakes the threads that are waiting."""
        self._closed.set()
        super().close()

    def content(self, url: str) -> bytes:
        """The body of a good answer. Tries again while the server is busy or limits its rate."""
        for attempt in range(_TRIES):
            self._wait_for_turn()
            response = self.get(url, timeout=_TIMEOUTS)
            if response.ok:
                return response.content
            limited, asked = _is_rate_limit(response), _asked_wait(response)
            reason = f"answers {response.status_code}" + " (a rate limit)" * limited
            reason += f" and asks for a wait of {asked:,.0f} s" if asked >= 1 else ""
            if asked > _LONGEST_WAIT or not (limited or response.status_code >= 500):
                break
            pause = max(asked, _PAUSE * 2**attempt)
            self._not_before = max(self._not_before, time.monotonic() + pause)
            self._gap = _PAUSE if limited else self._gap
        raise Refused(reason)

    def _wait_for_turn(self) -> None:
        with self._turn:
            while (left := max(self._not_before, self._last + self._gap) - time.monotonic()) > 0:
                if self._closed.wait(left):
                    raise InterruptedError("the download was stopped")
            self._last = time.monotonic()


def _is_rate_limit(response: requests.Response) -> bool:
    """GitHub, among others, says so with a 403."""
    if response.status_code != 403:
        return response.status_code == 429
    spent = response.headers.get("X-RateLimit-Remaining") == "0"
    said = re.search(rb"(?i)rate.?limit|too many requests", response.content[:10_000])
    return spent or bool(said) or "Retry-After" in response.headers


def _asked_wait(response: requests.Response) -> float:
    """Seconds, from ``Retry-After`` (a number or a date) or the time at which a quota renews."""
    headers = response.headers
    with suppress(KeyError, InvalidHeader, ValueError, OverflowError):
        return Retry(retry_after_max=10**9).parse_retry_after(headers["Retry-After"])
    with suppress(KeyError, ValueError, OverflowError):
        if headers["X-RateLimit-Remaining"] == "0":
            return int(headers["X-RateLimit-Reset"]) - time.time()
    return 0
