"""From a table of numbers, nominal columns and gaps to a matrix in [0, 1]."""

import warnings
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder

_GAP = "(missing)"  # the level that a gap in a nominal column becomes
# The shapes of dates. pandas alone would also read "May", "12" and "1-5" as dates.
_DATE_SHAPE = r"\d[-/.]\d\d?[-/.]\d\d|\d{4}[-/]\d|\d/\d{4}|[A-Za-z]{3}\W+\d\d|^\d{8}(?:T|$)"


def table_encoder(max_levels: int = 100) -> ColumnTransformer:
    r"""An unfitted transformer that prepares a table as the authors of M³MDC do.

    A numeric column becomes :math:`(x - \min) / (\max - \min)`, with the median in its gaps. Any
    other column (category, text, bool) is one-hot: a gap is a level of its own, and a level that
    training did not meet is all zeros. Numeric columns come first in the dense result. A
    column of dates is refused if it has a date type, and gets a warning if it is text or objects.

    Parameters
    ----------
    max_levels : int, default=100
        The most columns that one nominal column may become, at least 2. Its rarest levels share the
        last, so more keeps more of them apart.

    Examples
    --------
    >>> import pandas as pd
    >>> songs = pd.DataFrame({"tempo": [60, None, 180], "key": ["major", "minor", "major"]})
    >>> table_encoder().fit_transform(songs)
    array([[0. , 1. , 0. ],
           [0.5, 0. , 1. ],
           [1. , 1. , 0. ]])
    """
    numbers = make_pipeline(
        FunctionTransformer(_as_numbers, feature_names_out="one-to-one"),
        SimpleImputer(strategy="median", keep_empty_features=True),
        MinMaxScaler(),
    )
    levels = make_pipeline(
        FunctionTransformer(_as_levels, feature_names_out="one-to-one"),
        OneHotEncoder(handle_unknown="ignore", max_categories=max_levels, sparse_output=False),
    )
    return ColumnTransformer(
        [
            ("numeric", _Steps(numbers.steps), _numeric_columns),
            ("nominal", _Steps(levels.steps), _nominal_columns),
        ],
        verbose_feature_names_out=False,
    )


def _holds_dates(column: pd.Series) -> bool:
    """Whether most of a column's first distinct values read as dates."""
    texts = column.dropna().head(1000).astype(str).drop_duplicates().head(50)
    shaped = texts[texts.str.contains(_DATE_SHAPE)]
    dates = pd.to_datetime(shaped, format="mixed", errors="coerce", utc=True)
    return 2 * dates.count() > len(texts)


# A saved encoder refers to everything below by name.


class _Steps(Pipeline):
    """A pipeline whose output is named after the whole table's columns.

    Its steps see only some columns, and would name those of an array from x0 again.
    """

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        last = copy(self[-1])
        if input_features is not None:
            last.feature_names_in_ = input_features
        return last.get_feature_names_out(input_features)


def _numeric_columns(X: Any) -> list[bool]:
    """Which columns hold numbers. A column of a date or time type is refused."""
    frame = pd.DataFrame(X).infer_objects()
    for name, dtype in frame.dtypes.items():
        if dtype.kind in "mM":
            raise ValueError(f"column {name!r} holds dates or times: make it a number, or drop it")
    return [dtype.kind in "iuf" for dtype in frame.dtypes]


def _nominal_columns(X: Any) -> list[bool]:
    """Which columns do not hold numbers. Warns of any that seem to hold dates."""
    nominal = [not numeric for numeric in _numeric_columns(X)]
    for name, column in pd.DataFrame(X).loc[:, nominal].items():
        if _holds_dates(column):
            warnings.warn(
                f"column {name!r} seems to hold dates, and each would become a column of its own: "
                "make it a number, or drop it",
                stacklevel=2,
            )
    return nominal


def _as_numbers(X: Any) -> pd.DataFrame:
    """The table as floats. A cell that is neither a gap nor a finite number is refused."""
    frame = pd.DataFrame(X)
    typed = all(dtype.kind in "iuf" for dtype in frame.dtypes)
    numbers = (frame if typed else frame.apply(pd.to_numeric, errors="coerce")).astype(float)
    for i, j in np.argwhere(frame.notna().to_numpy() & ~np.isfinite(numbers.to_numpy()))[:1]:
        raise ValueError(
            f"the numeric column {frame.columns[j]!r} holds {str(frame.iat[i, j])!r} in row {i}, "
            "which is not a finite number"
        )
    return numbers


def _as_levels(X: Any) -> pd.DataFrame:
    """Levels as text. 2 and 2.0 are one level, since one gap turns a column of ints to floats."""

    def level(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return _GAP
        return str(int(value) if pd.api.types.is_float(value) and value % 1 == 0 else value)

    return pd.DataFrame(X).astype(object).map(level)
