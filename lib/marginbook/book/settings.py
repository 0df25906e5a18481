"""A reader's own settings in a notebook: their files, their columns, and where models go.

Each function takes a setting's name with its value, so that a mistake is one line that names it.
"""

import io
import os
import tempfile
from collections.abc import Callable, Iterable
from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from marginbook.book import escaping
from marginbook.datasets import read_documents, read_table, split_tags
from marginbook.paths import write_whole


class SettingError(ValueError):
    """A mistake in a setting. A notebook shows its message, and no traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def _listed(choices: Iterable[Any], most: int = 40) -> str:
    names = [*map(repr, choices)]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more or "nothing"


def _path(setting: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise SettingError(f"{setting} must be one path, in quotes, or None; not {value!r}")
    return Path(os.path.abspath(os.path.expanduser(value)))


def read(setting: str, path: Any, options: Any, *, folders: bool = False) -> pd.DataFrame:
    """``read_table(path, **options)``, for the settings `setting` and `setting` + ``_OPTIONS``.

    With `folders`, the path may also be a folder, for `read_documents`.

    Parameters
    ----------
    setting : str
        The setting's name, for messages.
    path : str or path
        The file or the folder.
    options : dict
        The reader's keywords.
    folders : bool, default=False
        Whether a folder of documents will do.
    """
    file = _path(setting, path)
    is_folder = folders and os.path.isdir(file)
    reader: Callable[..., pd.DataFrame] = read_documents if is_folder else read_table
    known = list(signature(reader).parameters)[1:]
    if not (isinstance(options, dict) and options.keys() <= set(known)):
        raise SettingError(f"{setting}_OPTIONS must be a dict with keys among {_listed(known)}")
    try:
        if not (is_folder or os.path.isfile(file)):
            near = next(place for place in [file, *file.parents] if os.path.isdir(place))
            start = "" if Path(path).is_absolute() else f"Relative paths start in {Path.cwd()}. "
            names = sorted(name for name in os.listdir(near) if name[0] != ".")
            raise ValueError(f"there is no file {file}. {start}{near} holds {_listed(names)}")
        return reader(file, **options)
    except (ValueError, OSError) as error:
        raise SettingError(f"{setting}: {error}") from None


def check_columns(table: pd.DataFrame, *, lists: bool = False, **settings: Any) -> None:
    """Each setting must name a column, or with `lists` a list of them; and none twice.

    Parameters
    ----------
    table : DataFrame
        The reader's table.
    lists : bool, default=False
        Whether each setting is a list of columns.
    **settings : any
        Each setting's name, with its value.
    """
    choices = f"The columns are {_listed(table.columns)}"
    named_by: dict[Any, str] = {}
    for setting, value in settings.items():
        if isinstance(value, list) != lists:
            example = [table.columns[0] if value is None else value] if lists else table.columns[0]
            form = "a list of columns" if lists else "one column"
            raise SettingError(f"{setting} must be {form}, such as {example!r}. {choices}")
        for name in value if lists else [value]:
            if name not in list(table.columns):
                raise SettingError(f"{setting}: there is no column {name!r}. {choices}")
            if name in named_by:
                raise SettingError(f"{setting}: {name!r} is already in {named_by[name]}. {choices}")
            named_by[name] = setting


def check_targets(setting: str, table: pd.DataFrame, names: list[Any]) -> None:
    """There must be a target, and each must hold classes: not measurements, and not ids.

    Parameters
    ----------
    setting : str
        The setting's name, for messages.
    table : DataFrame
        The reader's table.
    names : list
        The targets' columns.
    """
    if not names:
        raise SettingError(f"{setting} needs one or more of {_listed(table.columns)}")
    for name in names:
        labels = table[name].dropna()
        is_measured = labels.dtype.kind == "f" and (labels % 1 != 0).any()
        if is_measured or not 2 <= labels.nunique() <= max(len(labels) / 5, 10):
            raise SettingError(
                f"{setting}: {name!r} has {labels.nunique()} values in {len(labels)} rows, "
                "and a target needs a few classes. pd.qcut cuts a measurement into classes"
            )


def tags(setting: str, column: pd.Series, sep: Any) -> pd.Series:
    """``split_tags(column, sep=sep)``, for the settings `setting` and `setting` + ``_SEP``.

    Parameters
    ----------
    setting : str
        The setting's name, for messages.
    column : Series
        The cells with the tags.
    sep : str or None
        What separates the tags. None finds it.
    """
    if not (sep is None or (isinstance(sep, str) and sep)):
        raise SettingError(f'{setting}_SEP must be a mark in quotes, such as ";", or None')
    try:
        return pd.Series(split_tags(column, sep=sep), column.index, object)
    except ValueError as error:
        cause = str(error).replace("pass sep=", f"set {setting}_SEP")
        raise SettingError(f"{setting}: {cause}") from None


def folder(setting: str, path: Any) -> Path:
    """The folder, made if need be, and known to take files.

    Parameters
    ----------
    setting : str
        The setting's name, for messages.
    path : str or path
        The file or the folder.
    """
    place = _path(setting, path)
    try:
        place.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=place).close()
    except OSError as error:
        raise SettingError(f"{setting}: cannot save in {place} ({error.strerror})") from None
    return place


def save_model(model: Any, path: Path, replace: bool = False) -> Path:
    """Save with joblib, and say where. If the name is taken, it gets a number, unless `replace`.

    Parameters
    ----------
    model : estimator
        A fitted model.
    path : str or path
        The file or the folder.
    replace : bool, default=False
        Whether to replace a file of that name.
    """
    content = io.BytesIO()
    joblib.dump(model, content, compress=1)
    return _write(content.getvalue(), path, replace)


def save_table(table: pd.DataFrame, path: Path, replace: bool = False) -> Path:
    """Save a table and its index as CSV, in which text stays text. It is named as a model is.

    Parameters
    ----------
    table : DataFrame
        The reader's table.
    path : str or path
        The file or the folder.
    replace : bool, default=False
        Whether to replace a file of that name.
    """
    cells = table.reset_index(allow_duplicates=True).astype(str).rename(columns=str)
    return _write(escaping.to_csv(cells).encode(errors="replace"), path, replace)


def _write(content: bytes, path: Path, replace: bool) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    free = next(file for file in numbered if replace is True or not os.path.lexists(file))
    write_whole(free, content)
    return free
