"""The loops compile once for every type of input, say so once, and need nowhere to write."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numba import njit
from numba.core import event

import marginbook
from marginbook import MultiViewPA, PassiveAggressive, TwoViewPA, compiling
from marginbook.online.loops import common, general, training, two_view
from marginbook.online.loops.rows import find_fault

STEP = """
from marginbook.online import two_view_step
print(*two_view_step(0, 0, 1, 1, 10, 0), two_view_step(0, 0, 4, 0, 9, 0)[0])
"""


def run(code, **variables):
    kept = {k: v for k, v in os.environ.items() if k not in ("MARGINBOOK_QUIET", "NUMBA_CACHE_DIR")}
    environment = kept | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_it_says_once_that_it_is_compiling(tmp_path):
    first, second = (run(STEP, NUMBA_CACHE_DIR=tmp_path) for _ in range(2))
    assert first.stderr.count("marginbook is compiling") == 1 and second.stderr == ""
    assert any(tmp_path.rglob("*.nbi"))
    assert first.stdout == second.stdout == "0.5 0.0 0.25\n"


def test_the_cache_notices_an_edit_to_a_loop_in_another_module(tmp_path):
    head = "from marginbook.compiling import compiled\n"
    caller = "from callee import inner\n@compiled()\ndef outer(): return inner()"
    (tmp_path / "caller.py").write_text(head + caller)
    code = f"import sys; sys.path.append({str(tmp_path)!r}); from caller import outer\n"
    code += "print(outer(), len(outer.stats.cache_hits))"
    said = []
    for value in (1, 1, 22):
        (tmp_path / "callee.py").write_text(f"{head}@compiled()\ndef inner(): return {value}")
        said.append(run(code).stdout)
    assert said == ["1 0\n", "1 1\n", "22 0\n"]


@pytest.mark.parametrize("quiet", ["0", "1"])
def test_it_can_be_kept_quiet(quiet, monkeypatch, capsys):
    monkeypatch.setenv("MARGINBOOK_QUIET", quiet)
    with event.install_listener("numba:compile", compiling._Notice()):
        assert njit(common.clip.py_func)(3.0, 0.0, 1.0) == 1
    assert (capsys.readouterr().err == "") == (quiet == "1")


def test_it_works_where_nothing_can_be_written(tmp_path):
    # Files stand where the folders would go, since permissions do not stop an administrator.
    package, home = tmp_path / "marginbook", tmp_path / "home"
    source = Path(marginbook.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for path in [home, *(file.parent / "__pycache__" for file in package.rglob("__init__.py"))]:
        path.touch()
    fit = "from marginbook import M3MDC; print(M3MDC().fit([[0], [1]], [[0], [1]]).predict([[1]]))"
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], home)
    done = run(STEP + fit, PYTHONPATH=tmp_path, **homes)
    assert done.stdout == "0.5 0.0 0.25\n[[1]]\n"
    assert done.stderr.count("\n") == 1 and "set NUMBA_CACHE_DIR" in done.stderr


def forms(X):
    for kind in (np.float64, np.float32, np.float16, np.int64, np.uint8, bool):
        for is_writeable in (True, False):
            dense = [
                X.astype(kind),
                np.asfortranarray(X, kind),
                X.astype(kind).repeat(2, 1)[:, ::2],
            ]
            for array in dense:
                array.flags.writeable = is_writeable
            yield from dense
            for index in (np.int32, np.int64) if kind != np.float16 else ():
                rows = sp.csr_array(X.astype(kind))
                rows.indices, rows.indptr = rows.indices.astype(index), rows.indptr.astype(index)
                for array in (rows.data, rows.indices, rows.indptr):
                    array.flags.writeable = is_writeable
                yield rows


def test_one_compilation_serves_every_online_model_and_type_of_input():
    X, y = np.array([[1, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 1]]), [0, 1, 2]
    for model in (PassiveAggressive(), TwoViewPA(2, average=True), MultiViewPA([2, 2], trace=True)):
        expected = model.set_params(shuffle=False).fit(X[[0, 1, 2, 0]], [*y, 0]).coef_
        for rows, row in zip(forms(X), forms(X[:1]), strict=True):
            model.fit(rows, y, sample_weight=np.ones(3, np.float32)).partial_fit(row, [0])
            assert (model.coef_ == expected).all() and len(model.predict(rows)) == 3
    rounds = two_view.two_view_rounds, general.general_rounds, training.train_one
    for loop in (*rounds, find_fault):
        assert len(loop.signatures) == 1, loop.signatures
