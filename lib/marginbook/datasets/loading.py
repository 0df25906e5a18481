"""Load a data set, or a table of published numbers, by name."""

from pathlib import Path

import pandas as pd
from sklearn.utils import Bunch

from marginbook.datasets import cache, catalogue, layouts


def load(name: str) -> Bunch:
    """Load a data set of the catalogue, fetching it first if it is not in the cache.

    Parameters
    ----------
    name : str
        One of the names below.

    Returns
    -------
    data : Bunch
        Has ``name``, ``title``, ``credit`` and ``licence``, and then:

        - for ads, webkb, mfeat, 3sources and bbc: ``X`` (the views side by side), ``y``,
          ``view_sizes`` and ``view_names``;
        - for farm-ads and opinion-spam: a ``frame`` of texts, and ``y``;
        - for math-se and math-problems: a ``frame`` of texts and their labels;
        - for belae, edm, enb, flare1, flare2, jura, music, oes10, song, waterquality, wqanimals,
          wqplants and yeast: the DataFrames ``X`` and ``Y``;
        - for minilm, a pretrained encoder: the paths of its ONNX ``network`` and its ``tokenizer``.

        Labels in ``y`` count from 0. Where there are two, 1 is the positive class.

    Raises
    ------
    DataUnavailable
        If the data set is not in the cache and cannot be fetched, or lacks its extra. With
        ``MARGINBOOK_REQUIRE_DATA=1`` this is a RuntimeError, which the notebooks do not catch.
    ValueError
        If the name is unknown, or a file has the wrong sha256.

    Examples
    --------
    >>> jura = load("jura")
    >>> jura.X.shape, list(jura.Y)
    ((359, 9), ['Landuse', 'Rock'])
    """
    entry = catalogue.find(name)
    if entry.lacking:
        raise cache.absence(entry.lacking)
    paths = cache.checked_files(entry)
    about = {"title": entry.title, "credit": entry.credit, "licence": entry.licence}
    return Bunch(name=name, **about, **layouts.read(entry, paths))


def missing() -> list[str]:
    """The names of the data sets that are not wholly on this machine, or lack their extra.

    Nothing is fetched.

    Examples
    --------
    >>> "jura" in missing()
    False
    """
    entries = catalogue.entries().values()
    return [
        entry.name for entry in entries if entry.lacking or not all(map(Path.is_file, entry.files))
    ]


def published(name: str) -> pd.DataFrame:
    """A table of numbers as their authors printed them.

    Parameters
    ----------
    name : str
        ``"two_view_table1"`` to ``"two_view_table4"``, ``"m3mdc_wilcoxon"``, ``"mdc_scores"``,
        ``"mdc_best"`` or ``"mdc_fold_order"``.

    Examples
    --------
    >>> published("two_view_table2").head(2)
      dataset     method   mean    sd
    0     Ads  PA View 1  83.41  2.76
    1     Ads  PA View 2  76.26  2.21
    """
    paths = {path.stem: path for path in sorted(catalogue.DATA.glob("published/*.csv"))}
    if not isinstance(name, str) or name not in paths:
        raise ValueError(f"no published table is called {name!r}; choose from {', '.join(paths)}")
    return pd.read_csv(paths[name])
