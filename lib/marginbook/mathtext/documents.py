"""Validate a corpus of documents."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse


def check_documents(documents: Any, *, extracted: bool = False) -> list:
    """Return a corpus as a list of strings, or raise a ValueError that says what is wrong with it.

    Parameters
    ----------
    documents : list, array, Series, one-column DataFrame or iterator of str
        The corpus, with any formulas in LaTeX.
    extracted : bool, default=False
        Also accept a corpus in which every document is a list of features or phrases.

    Examples
    --------
    >>> check_documents(text for text in ["Let $x=1$.", ""])
    ['Let $x=1$.', '']
    >>> check_documents(["Let $x=1$.", None])
    Traceback (most recent call last):
    ValueError: document 1 is missing (None); drop it, or fill it with ""
    """
    if isinstance(documents, str | bytes):
        raise ValueError("expected a list of documents, not a single string; write [document]")
    unordered = isinstance(documents, Mapping | set | frozenset) or sparse.issparse(documents)
    shape = getattr(documents, "shape", (0,))
    if unordered or not isinstance(documents, Iterable) or not shape:
        raise ValueError(f"expected a list of documents, not {type(documents).__name__}")
    if len(shape) > 1:
        if shape[1:] != (1,):
            raise ValueError(
                f"expected one column of documents, not a table of shape {shape}; "
                "select the column of text, or join the columns"
            )
        documents = np.asarray(documents, dtype=object)[:, 0]
    documents = list(documents)
    if extracted and documents and all(isinstance(d, (list, tuple)) for d in documents):
        for i, features in enumerate(documents):
            try:
                "".join(features)  # the fastest way to check that they are all strings
            except TypeError:
                message = f"document {i} is a list of something other than strings"
                raise ValueError(message) from None
        return documents
    for i, document in enumerate(documents):
        if not isinstance(document, str):
            raise ValueError(f"document {i} {_fault(document)}")
    return documents


def _fault(document: Any) -> str:
    """Say what is wrong with a document that is not a string."""
    if isinstance(document, bytes):
        return "is bytes; decode it first"
    if repr(document) in ("None", "nan", "<NA>", "NaT", "np.float64(nan)"):
        return f'is missing ({document}); drop it, or fill it with ""'
    return f"must be a string, not {type(document).__name__}"
