"""From math posts to a two-topic task, with the views of the two-view paper's Table 3."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any

import pandas as pd
from sklearn.utils import Bunch

from marginbook import mathtext
from marginbook.experiments.tasks import Task, View, token_view
from marginbook.validation import WARNINGS_LOCK, check_choice, check_count

VIEWS = ("text", "math", "raw", "phrases")
_MAIN_TOPICS = {
    "math-se": ("algebraic-geometry", "number-theory"),
    "math-problems": ("Algebra", "Number Theory"),
}
_FEWEST_THREADS = 10  # of each topic, so that every inner fold has both


def topic_pair(
    posts: Iterable[Any], positive: str, negative: str, limit: int | None = None
) -> pd.DataFrame:
    """The posts that carry one of two tags and not the other.

    Parameters
    ----------
    posts : iterable or DataFrame
        Records with ``text`` and ``tags``, such as `read_stackexchange` yields. They are read one
        at a time. A record's ``question``, if it has one, names its thread.
    positive, negative : str
        The tags that get the labels 1 and 0.
    limit : int or None, default=None
        Stop after this many posts of the pair, at least 1. None takes all.

    Returns
    -------
    DataFrame
        With the columns ``text``, ``y`` and ``thread``.

    Examples
    --------
    >>> tags = [("rings",), ("primes", "rings"), ("knots",), ("primes",)]
    >>> posts = pd.DataFrame({"text": list("abcd"), "tags": tags})
    >>> topic_pair(posts, "rings", "primes")
      text  y  thread
    0    a  1       0
    1    d  0       3
    """
    if positive == negative:
        raise ValueError(f"a pair needs two different topics, not {positive!r} twice")
    if isinstance(posts, pd.DataFrame):
        posts = posts.itertuples()
    rows = (
        (post.text, int(positive in tags), getattr(post, "question", number))
        for number, post in enumerate(posts)
        if (positive in (tags := _tags(post))) != (negative in tags)
    )
    stop = None if limit is None else check_count("limit", limit)
    pair = pd.DataFrame(islice(rows, stop), columns=["text", "y", "thread"])
    for label, tag, other in [(1, positive, negative), (0, negative, positive)]:
        if label not in pair["y"].to_numpy():
            among = f" among the first {stop} of the pair" if len(pair) == stop else ""
            raise ValueError(f"no post{among} is tagged {tag!r} and not {other!r}")
    return pair


def _tags(post: Any) -> Collection[str]:
    """A lone string is one tag: "Algebra" is not among the tags of "Intermediate Algebra"."""
    if not (hasattr(post, "text") and hasattr(post, "tags")):
        raise ValueError(f"a post needs `text` and `tags`, which this {type(post).__name__} lacks")
    if not isinstance(post.tags, Collection):
        raise ValueError(f"a post's tags must be a string or a list of them, not {post.tags!r}")
    return (post.tags,) if isinstance(post.tags, str) else post.tags


def corpus_pair(
    data: Bunch, topics: tuple[str, str] | None = None, limit: int | None = None
) -> pd.DataFrame:
    """The `topic_pair` of "math-se" or "math-problems".

    The topics default to algebraic geometry against number theory in the first, and to Algebra
    against Number Theory in the second.

    Parameters
    ----------
    data : Bunch
        "math-se" or "math-problems", as `datasets.load` gives it.
    topics : pair of str, or None, default=None
        The topics that get the labels 1 and 0. None is the pair above.
    limit : int or None, default=None
        Stop after this many posts of the pair, at least 1. None takes all.
    """
    main = _MAIN_TOPICS[check_choice("the corpus", data.name, _MAIN_TOPICS)]
    posts = data.frame.rename(columns={"subject": "tags"})
    return topic_pair(posts, *(topics or main), limit)


def math_task(
    title: str,
    pair: pd.DataFrame,
    views: Sequence[str] = VIEWS,
    kinds: Sequence[str] = mathtext.PAPER_KINDS,
    n_jobs: int | None = None,
) -> Task:
    """The task of telling a `topic_pair` apart. A thread's posts stay in one fold.

    Posts are parsed, chunked and counted here, once. Vocabularies, idf and the weights of the
    phrases are left to each training fold.

    Parameters
    ----------
    title : str
        The name under which the task is printed.
    pair : DataFrame
        As `topic_pair` gives it, with at least ten threads of each topic.
    views : list of str, default=("text", "math", "raw", "phrases")
        Any of "text" (the words outside formulas), "math" (the formulas' features), "raw" (the
        whole post read as words) and "phrases" (the key phrases), in the order wanted.
    kinds : list of str, default=PAPER_KINDS
        The kinds of math feature. The default is the paper's.
    n_jobs : int or None, default=None
        The number of joblib workers. None is one, and -1 is every core. It changes no result.

    Examples
    --------
    >>> posts = 10 * [Bunch(text="Let $x=1$.", tags="a"), Bunch(text="No formula.", tags="b")]
    >>> task = math_task("Toy", topic_pair(posts, "a", "b"), ["text", "math"])
    >>> task.views["text"].rows[:2].toarray()  # formula, let, no
    array([[0, 1, 0],
           [1, 0, 1]])
    """
    names = [check_choice("each view", name, VIEWS) for name in views]
    fewest = min(pair["thread"][pair["y"] == label].nunique() for label in (0, 1))
    if fewest < _FEWEST_THREADS:
        raise ValueError(
            f"nested cross-validation needs {_FEWEST_THREADS} threads of each topic, "
            f"and one topic has {fewest}"
        )
    posts = mathtext.check_documents(pair["text"])
    # Advice on string literals is no use to the reader of a corpus.
    with WARNINGS_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the formula has the control character")
        built = {name: _view(name, posts, kinds, n_jobs) for name in names}
    groups = None if pair["thread"].is_unique else pair["thread"].to_numpy()
    return Task(title, pair["y"].to_numpy(), built, groups)


def _view(name: str, posts: list[str], kinds: Sequence[str], n_jobs: int | None) -> View:
    if name == "raw":
        return token_view(posts)
    if name == "text":
        return token_view([mathtext.split_document(post)[0] for post in posts])
    if name == "phrases":
        return View([*map(mathtext.noun_phrases, posts)], mathtext.KeyPhraseVectorizer())
    features = mathtext.document_features(posts, kinds, n_jobs)
    if not any(features):
        raise ValueError("no post has a formula, so there is no math view")
    return token_view(features, analyzer=list)
