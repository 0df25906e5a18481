"""Parse and encode each of the book's corpora once, and keep the result in the cache.

Nothing that is fitted is kept, and no score.
"""

import hashlib
import inspect
import io
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import scipy.sparse as sp

from marginbook import paths
from marginbook.datasets import catalogue
from marginbook.topics import MathTopicClassifier

__all__ = ["counts", "parsed", "vectors"]

_BLOCK = 2500  # posts to a file, so that a notebook parses little more than it asks for
_PARSED_WITH = "latex2mathml", "nltk", "numpy", "pandas", "scikit-learn", "scipy", "textblob"


def parsed(read: Callable[..., Any], *arguments: Any) -> Any:
    """``read(*arguments)``, from the cache if this library has made that call before.

    `read` must be a function of the library, since a change to any other would go unnoticed.

    Parameters
    ----------
    read : function
        One of the library's.
    *arguments : any
        Its arguments.
    """
    if not read.__module__.startswith("marginbook."):
        raise ValueError(f"only the library's functions are cached, and {read.__name__} is not one")
    folder = paths.cache_dir() / "parsed" / f"marginbook-{_library_hash()}"
    if not folder.is_dir():  # the library has changed, so what it parsed before is of no use
        for outdated in set(folder.parent.glob("marginbook-*")) - {folder}:
            shutil.rmtree(outdated, ignore_errors=True)
    return _kept(folder / joblib.hash((read, arguments)), read, *arguments)


def vectors(embed: Callable[[list[str]], np.ndarray], texts: Iterable[str], model: str) -> Any:
    """``embed(texts)``, from the cache where the same code and model have met the same texts.

    Parameters
    ----------
    embed : function
        From a list of strings to their rows. A change to its source is noticed, and a change to a
        function that it calls is not.
    texts : list of str
        The documents. They are kept in blocks, so a run that was stopped goes on where it was.
    model : str
        The name in the catalogue of the model that `embed` runs.
    """
    texts, recipe = [*texts], (inspect.getsource(embed), catalogue.find(model).sha256)
    blocks = [texts[start : start + _BLOCK] for start in range(0, len(texts), _BLOCK)]
    folder = paths.cache_dir() / "vectors"
    jobs = (joblib.delayed(_kept)(folder / joblib.hash((recipe, b)), embed, b) for b in blocks)
    return np.vstack(joblib.Parallel(-1)(jobs))


def _kept(stem: Path, read: Callable[..., Any], *arguments: Any) -> Any:
    """What the file of this stem holds. If there is none, it gets ``read(*arguments)``."""
    if (file := stem.with_suffix(".joblib")).is_file():
        return joblib.load(file)
    joblib.dump(found := read(*arguments), content := io.BytesIO())
    with suppress(OSError):  # a cache may be read-only
        paths.write_whole(file, content.getvalue())
    return found


def counts(posts: pd.Series, corpus: pd.Series) -> sp.csr_matrix:
    """The text models' default ``count`` of some `posts`, which are taken from a `corpus`.

    Parameters
    ----------
    posts, corpus : Series of str
        Some of a corpus's posts, with their index, and the whole corpus.
    """
    rows, texts = corpus.index.get_indexer(posts.index), corpus.tolist()
    if (rows < 0).any() or [texts[row] for row in rows] != posts.tolist():
        raise ValueError("the posts must be rows of the corpus, with their index and their text")
    starts = range(0, np.max(rows) + 1, _BLOCK)
    blocks = [parsed(_count, texts[start : start + _BLOCK]) for start in starts]
    return sp.vstack(blocks, format="csr")[rows].astype(float)


def _count(texts: list[str]) -> sp.csr_matrix:
    return MathTopicClassifier().count(texts).astype(np.int32)


@cache
def _library_hash() -> str:
    """A hash of this library's code, and of the versions of all that it parses with."""
    digest = hashlib.sha256(repr([sys.version, *map(version, _PARSED_WITH)]).encode())
    for file in sorted(Path(paths.__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
