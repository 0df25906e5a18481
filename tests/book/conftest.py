import errno
from pathlib import Path

import pytest


@pytest.fixture
def lock(monkeypatch):
    """``lock(name)`` makes files of that name refuse to be replaced, as open ones do on Windows."""
    locked, replace = set(), Path.replace

    def unless_locked(source, target):
        if Path(target).name in locked:
            raise PermissionError(errno.EACCES, "Access is denied", str(target))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unless_locked)
    return locked.add
