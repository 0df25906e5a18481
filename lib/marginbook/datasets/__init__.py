"""The book's data sets, the papers' published numbers, and readers for your own files."""

from marginbook.datasets.cache import DataUnavailable
from marginbook.datasets.loading import load, missing, published
from marginbook.datasets.math_se import TOPICS
from marginbook.datasets.readers.document_files import read_document, read_documents
from marginbook.datasets.readers.mat_files import read_mat
from marginbook.datasets.readers.stackexchange import read_stackexchange
from marginbook.datasets.readers.table_files import read_table
from marginbook.datasets.readers.tag_columns import split_tags

__all__ = [
    "TOPICS",
    "DataUnavailable",
    "load",
    "missing",
    "published",
    "read_document",
    "read_documents",
    "read_mat",
    "read_stackexchange",
    "read_table",
    "split_tags",
]
