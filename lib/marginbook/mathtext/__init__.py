"""From a math document to features: its formulas' operator trees, and its key phrases."""

from marginbook.mathtext.documents import check_documents
from marginbook.mathtext.features import (
    document_features,
    feature_sources,
    formula_features,
    math_features,
)
from marginbook.mathtext.kinds import ALL_KINDS, DEFAULT_KINDS, PAPER_KINDS, RICH_KINDS
from marginbook.mathtext.latex.parser import content_mathml, parse
from marginbook.mathtext.latex.tree import Node
from marginbook.mathtext.phrases import js_divergence, noun_phrases, tag_words
from marginbook.mathtext.split import split_document
from marginbook.mathtext.validity import mathml_faults
from marginbook.mathtext.vectorizers import KeyPhraseVectorizer, MathVectorizer

__all__ = [
    "ALL_KINDS",
    "DEFAULT_KINDS",
    "PAPER_KINDS",
    "RICH_KINDS",
    "KeyPhraseVectorizer",
    "MathVectorizer",
    "Node",
    "check_documents",
    "content_mathml",
    "document_features",
    "feature_sources",
    "formula_features",
    "js_divergence",
    "math_features",
    "mathml_faults",
    "noun_phrases",
    "parse",
    "split_document",
    "tag_words",
]
