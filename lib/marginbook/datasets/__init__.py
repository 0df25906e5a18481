"""The book's data sets, the papers' published numbers, and readers for your own files."""

from marginbook._moved import old_modules
from marginbook.datasets.cache import DataUnavailable
from marginbook.datasets.loading import load, missing, published
from marginbook.datasets.math_se import TOPICS
from marginbook.datasets.readers.mat_files import read_mat
from marginbook.datasets.readers.stackexchange import read_stackexchange
from marginbook.datasets.readers.table_files import read_table

__all__ = [
    "TOPICS",
    "DataUnavailable",
    "load",
    "missing",
    "published",
    "read_mat",
    "read_stackexchange",
    "read_table",
]

__getattr__ = old_modules(__name__, __path__)
