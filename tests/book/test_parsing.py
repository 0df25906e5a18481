"""A corpus is parsed once, and what the cache gives is what parsing would."""

import joblib
import pandas as pd
import pytest

from marginbook import MathTagger, mathtext
from marginbook.book import parsing

CORPUS = pd.Series([f"Let $x_{k} = {k}$ be {word}." for k, word in enumerate("abcdefg")])[::-1]


@pytest.fixture
def splits(tmp_path, monkeypatch):
    """The posts that have been read, with an empty cache and blocks of three."""
    seen, split = [], mathtext.split_document
    monkeypatch.setenv("MARGINBOOK_DATA", str(tmp_path))
    monkeypatch.setattr(parsing, "_BLOCK", 3)
    monkeypatch.setattr(mathtext, "split_document", lambda post: seen.append(post) or split(post))
    return seen


def test_each_post_is_parsed_once_whoever_asks(splits):
    asked = CORPUS[[2, 5]], CORPUS[[4]], CORPUS[[0, 6, 3]]
    found = [parsing.counts(posts, CORPUS) for posts in asked]
    assert splits == CORPUS.tolist()
    for counts, posts in zip(found, asked, strict=True):
        assert (counts != MathTagger().count(posts)).nnz == 0


def test_a_changed_post_or_library_is_parsed_again(splits, tmp_path, monkeypatch):
    parsing.counts(CORPUS[:1], CORPUS)
    parsing.counts(CORPUS[:1] + "!", CORPUS + "!")
    assert len(splits) == 6
    monkeypatch.setattr(parsing, "_library_hash", lambda: "another")
    parsing.counts(CORPUS[:1], CORPUS)
    assert len(splits) == 9
    assert [path.name for path in tmp_path.glob("parsed/*")] == ["marginbook-another"]


def test_a_readers_own_folder_of_that_name_keeps_its_files(splits, tmp_path):
    own = tmp_path / "parsed/theses/first.txt"
    own.parent.mkdir(parents=True)
    own.write_text("a year's work")
    parsing.counts(CORPUS[:1], CORPUS)
    assert own.read_text() == "a year's work"


def test_a_cache_that_cannot_be_written_costs_only_time(splits, tmp_path):
    (tmp_path / "parsed").touch()
    assert parsing.counts(CORPUS, CORPUS).shape[0] == 7


def test_what_could_go_stale_is_refused(splits):
    with pytest.raises(ValueError, match="rows of the corpus"):
        parsing.counts(CORPUS.str.upper(), CORPUS)
    with pytest.raises(ValueError, match="only the library's functions"):
        parsing.parsed(lambda: 1)


def test_vectors_outlive_the_library_and_not_their_texts_or_code(splits, tmp_path, monkeypatch):
    def lengths(texts):
        splits.extend(texts)
        return [[len(text)] for text in texts]

    def doubled(texts):
        return [[2 * len(text)] for text in texts]

    with joblib.parallel_config("sequential"):
        assert parsing.vectors(lengths, CORPUS, "minilm").tolist() == 7 * [[19]]
        monkeypatch.setattr(parsing, "_library_hash", lambda: "another")
        assert parsing.vectors(lengths, [*CORPUS[:6], "a"], "minilm").tolist() == 6 * [[19]] + [[1]]
        assert splits == [*CORPUS, "a"]
        assert parsing.vectors(doubled, CORPUS, "minilm").tolist() == 7 * [[38]]
