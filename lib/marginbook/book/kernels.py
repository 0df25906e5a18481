"""A kernel for code that may raise, never end or crash. Its output is not kept."""

import contextlib
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from pathlib import Path

from jupyter_client.manager import KernelManager

from marginbook.book.notebooks import with_own_kernel

#: What became of a cell, unless it raised. A kernel that is `LOST` can run nothing more.
RAN, STOPPED, LOST = "ran", "ran too long", "crashed the kernel or could not be stopped"
_START, _GRACE = 300, 10  # the seconds that a kernel gets to start, and to heed an interrupt


@contextlib.contextmanager
def kernel(
    folder: Path, variables: Mapping[str, str], stop: threading.Event
) -> Iterator[Callable[[str, float], str]]:
    """Gives ``run(code, seconds)``, which says what became of the code.

    Once another thread sets `stop`, it raises ``CancelledError``.
    """
    manager = with_own_kernel(KernelManager(kernel_name="python3"))
    silent = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    manager.start_kernel(cwd=str(folder), env=dict(variables), **silent)
    client = manager.client()

    def reply_within(seconds: float) -> dict | None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and manager.is_alive():
            if stop.is_set():
                raise CancelledError
            with contextlib.suppress(queue.Empty):
                return client.get_shell_msg(timeout=0.2)["content"]
        return None

    def run(code: str, seconds: float) -> str:
        client.execute(code, store_history=False, allow_stdin=False, stop_on_error=False)
        if (reply := reply_within(seconds)) is None:
            if manager.is_alive():
                manager.interrupt_kernel()
            return LOST if reply_within(_GRACE) is None else STOPPED
        if any(each.get("source") == "ask_exit" for each in reply.get("payload", [])):
            return LOST
        return RAN if reply["status"] == "ok" else f"raised {reply.get('ename')}"

    try:
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        if run("import marginbook.book", _START) != RAN:
            raise RuntimeError("a kernel did not start")
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
