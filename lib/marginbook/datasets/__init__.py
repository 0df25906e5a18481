"""The book's data sets, the papers' published numbers, and readers for your own files."""

from marginbook.datasets.cache import DataUnavailable
from marginbook.datasets.loading import load, missing, published
from marginbook.datasets.mat_files import read_mat
from marginbook.datasets.math_se import TOPICS
from marginbook.datasets.stackexchange import read_stackexchange
from marginbook.datasets.table_files import read_table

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
