"""The MATLAB layouts in which multi-view and multi-dimensional benchmarks are passed around."""

import contextlib
import re
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from scipy import io, sparse
from sklearn.utils import Bunch

MAX_CELLS = 50_000_000  # in a dense table made from a sparse file
_FEATURES = ["X", "data", "fea", "features", "views"]
_LABELS = ["y", "Y", "target", "targets", "gt", "gnd", "truth", "truelabel", "label", "labels"]


def read_mat(
    path: str | PathLike[str], *, features: str | list[str] | None = None, labels: str | None = None
) -> Bunch:
    """Read features and labels from a ``.mat`` file of any version, 7.3 included.

    The features are a matrix, a cell of views, numbered views (``X1``, ``X2``, ...) or the MDC
    benchmark's struct ``data``. A matrix with one column for each example is transposed.

    Parameters
    ----------
    path : str or path
        A local file.
    features : str or list of str, default=None
        The variable with the features, or one for each view. By default, one of the usual names.
    labels : str, default=None
        The variable with the labels. By default, one of the usual names.

    Returns
    -------
    Bunch
        ``X`` holds the views side by side (CSR if any is sparse; a DataFrame for the MDC struct),
        and ``view_sizes`` their widths. Labels are a vector ``y``, or a DataFrame ``Y`` if they
        have several columns. ``folds`` is the file's ``idx_folds``, as a list of ``(train, test)``
        arrays of row numbers counted from 0, or None if the file has no such variable.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "news.mat")
    ...     io.savemat(path, {"X1": np.ones((3, 4)), "X2": np.ones((2, 3)), "gt": [1, 2, 2]})
    ...     news = read_mat(path)
    >>> news.X.shape, news.view_sizes, news.y.tolist()
    ((3, 6), [4, 2], [1, 2, 2])
    """
    path = Path(path).expanduser()
    features = [features] if isinstance(features, str) else features
    with path.open("rb") as file:
        try:
            variables = _variables(file, features, labels)
            found = _examples(variables, features, labels)
            return Bunch(**found, folds=_folds(variables.get("idx_folds"), found.X.shape[0]))
        except ValueError as error:
            raise ValueError(f"{path.name}: {error}") from None


def mat_table(file: BinaryIO) -> pd.DataFrame:
    """The file as one dense table: its features, and then its labels."""
    found = _examples(_variables(file))
    X, sizes = found.X, found.view_sizes
    if X.shape[0] * X.shape[1] > MAX_CELLS:
        raise ValueError(f"a table of shape {X.shape} is over {MAX_CELLS:,} cells: use read_mat")
    if not isinstance(X, pd.DataFrame):
        prefixes = [f"view{v + 1}_x" for v in range(len(sizes))] if len(sizes) > 1 else ["x"]
        names = [
            f"{p}{j + 1}" for p, size in zip(prefixes, sizes, strict=True) for j in range(size)
        ]
        X = pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=names)
    return pd.concat([X, found.Y if "Y" in found else pd.Series(found.y, name="y")], axis=1)


def _examples(
    variables: dict[str, Any], features: list[str] | None = None, labels: str | None = None
) -> Bunch:
    """``X``, ``view_sizes`` and ``y`` or ``Y``, from the named variables or the usual ones."""
    numbered = [name for name in variables if re.fullmatch(r"(?i)(x|view|fea|data)_?\d+", name)]
    if features is None and numbered and not variables.keys() & _FEATURES:
        features = sorted(numbered, key=lambda name: int(re.sub(r"\D", "", name)))
    features = features or [_choose(variables, _FEATURES, "features")]
    labels = labels or _choose(variables, _LABELS, "labels")
    if unknown := [name for name in [*features, labels] if name not in variables]:
        raise ValueError(f"there is no variable {unknown[0]!r}, only {[*variables]}")
    values = [variables[name] for name in features]
    if is_struct := {"orig", "norm"} <= set(values[0].dtype.names or ()):
        orig, norm = values[0]["orig"].item(), values[0]["norm"].item()
        values = [orig if orig.size else norm]
    views = [view for x in values for view in (x.ravel() if x.dtype == object else [x])]
    if empty := [v + 1 for v, view in enumerate(views) if 0 in view.shape]:
        raise ValueError(f"view {empty[0]} of the features {features} is empty")
    if not views:
        raise ValueError(f"the features {features} are empty")
    if _is_empty(variables[labels]):
        raise ValueError(f"the labels {labels!r} are empty: if others hold them, pass labels=")
    if any(view.ndim != 2 or view.dtype.kind not in "biuf" for view in views):
        raise ValueError(f"{features} must hold matrices of real numbers: pass features=")
    Y = _labels(variables[labels], views)
    views = _by_rows(views, len(Y))
    if any(map(sparse.issparse, views)):
        X = sparse.hstack([sparse.csr_matrix(view) for view in views], format="csr", dtype=float)
    else:
        X = np.hstack(views, dtype=float)
    if is_struct and not sparse.issparse(X):
        X = pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(X.shape[1])])
        if orig.size and "data_type" in variables:  # `norm` is one-hot already
            nominal = variables["data_type"]["d_wo_o"].item().ravel()
            X = X.astype({f"x{int(j)}": "category" for j in nominal})
    found = Bunch(X=X, view_sizes=[view.shape[1] for view in views])
    if Y.shape[1] == 1:
        return Bunch(**found, y=Y[:, 0])
    return Bunch(**found, Y=pd.DataFrame(Y, columns=[f"y{j + 1}" for j in range(Y.shape[1])]))


def _folds(value: Any, n_rows: int) -> list[tuple[np.ndarray, np.ndarray]] | None:
    """The (train, test) rows of a cell of structs, or of a struct array, counted from 0."""
    if value is None:
        return None
    folds = []
    for number, fold in enumerate(value.flat if isinstance(value, np.ndarray) else [value], 1):
        which = f"fold {number} of idx_folds"
        if not {"train", "test"} <= set(fold.dtype.names or ()) or fold.size != 1:
            raise ValueError(f"{which} must be a struct with the fields train and test")
        train, test = (np.ravel(np.ravel(fold)[0][part]) for part in ("train", "test"))
        if any(rows.size == 0 or rows.dtype.kind not in "iuf" for rows in (train, test)):
            raise ValueError(f"{which} must list row numbers in both train and test")
        rows, counts = np.unique(np.r_[train, test], return_counts=True)
        if (unknown := np.setdiff1d(rows, np.arange(1, n_rows + 1))).size:
            raise ValueError(f"{which} has row {unknown[0]}, but the rows are 1 to {n_rows}")
        if counts.max() > 1:
            raise ValueError(f"{which} has row {rows[counts.argmax()]:.0f} twice in train and test")
        folds.append((train.astype(int) - 1, test.astype(int) - 1))
    return folds or None


def _variables(
    file: BinaryIO, features: list[str] | None = None, labels: str | None = None
) -> dict[str, Any]:
    """The file's variables by name. From a damaged file, only the needed ones that are whole."""
    wanted = [*(features or _FEATURES), *([labels] if labels else _LABELS)]
    try:
        variables = io.loadmat(file)
    except NotImplementedError:
        variables = _hdf5_variables(file)
    except Exception as error:  # scipy raises many kinds for a damaged file
        variables = {}  # The variables before the damage may be all that we need.
        for name in [*wanted, "data_type", "idx_folds"]:
            with contextlib.suppress(Exception):
                variables |= io.loadmat(file, variable_names=[name])
        if len(variables.keys() & wanted) < 2:
            raise ValueError(f"this is not a whole MATLAB file ({error})") from None
    return {name: value for name, value in variables.items() if not name.startswith(("__", "#"))}


def _hdf5_variables(file: BinaryIO) -> dict[str, Any]:
    """The variables of a file of version 7.3, in the forms that scipy gives for earlier ones."""
    import pymatreader  # slow to import, and seldom needed

    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            fields = [*value.values()]
            is_array = all(isinstance(x, list) for x in fields) and len({*map(len, fields)}) == 1
            records = zip(*fields, strict=True) if is_array else [fields]
            form = [(name, object) for name in value]
            return np.array([tuple(map(restored, record)) for record in records], form)
        if isinstance(value, list):
            return np.fromiter(map(restored, value), object, len(value))
        return value if sparse.issparse(value) else np.c_[np.atleast_1d(value)]

    with tempfile.TemporaryDirectory() as folder:
        if not (path := getattr(file, "name", None)):  # it was unpacked in memory
            file.seek(0)
            (path := Path(folder, "unpacked.mat")).write_bytes(file.read())
        try:
            return {name: restored(value) for name, value in pymatreader.read_mat(path).items()}
        except Exception as error:  # h5py raises many kinds for a damaged file
            raise ValueError(f"this is not a whole MATLAB file ({error})") from None


def _choose(variables: dict[str, Any], usual: list[str], option: str) -> str:
    """The one variable that has a usual name, in any letter case."""
    names = [name for name in variables if name.lower() in map(str.lower, usual)]
    if len(names) != 1:
        raise ValueError(f"which of {names or [*variables]} holds the {option}? Pass {option}=")
    return names[0]


def _is_empty(value: Any) -> bool:
    """Whether an array has no elements, or a cell array only empty ones."""
    return 0 in value.shape or (value.dtype == object and all(map(_is_empty, value.flat)))


def _labels(value: Any, views: list[Any]) -> np.ndarray:
    """The labels as an n × q array.

    A cell array holds either one label for each example, or a copy of all of them for each view.
    """
    value = value.toarray() if sparse.issparse(value) else value
    if value.dtype.kind == "U":
        value = np.char.strip(value)
    elif value.dtype == object and all(x.size == 1 for x in value.flat):
        value = np.array([x.item() for x in value.flat]).reshape(value.shape)
    elif value.dtype == object:
        if empty := [i + 1 for i, x in enumerate(value.flat) if _is_empty(x)]:
            raise ValueError(f"cell {empty[0]} of the labels is empty")
        if not all(np.array_equal(x, value.flat[0]) for x in value.flat):
            raise ValueError("the cells of the labels differ: pass labels= to name a matrix")
        value = value.flat[0]
    if value.ndim > 2 or value.size == 0 or value.dtype.kind not in "biufU":
        raise ValueError("the labels must be a vector or a matrix: pass labels=")
    Y = value.reshape(len(value), -1)
    if Y.dtype.kind != "U" and np.isfinite(Y).all() and (Y % 1 == 0).all():
        Y = Y.astype(int)
    fits = [n for n in Y.shape if all(n in view.shape for view in views)]
    if not fits:
        shapes = [view.shape for view in views]
        raise ValueError(f"labels of shape {Y.shape} do not match features of shapes {shapes}")
    return Y if len(Y) == max(fits) else Y.T


def _by_rows(views: list[Any], n: int) -> list[Any]:
    """Each view with one row for each example. A square one is transposed if all others are."""
    by_columns = {view.shape[0] != n for view in views if view.shape != (n, n)} == {True}
    return [view.T if by_columns or view.shape[0] != n else view for view in views]
