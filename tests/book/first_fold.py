"""Run at a kernel's start by `pytest --first-fold`: cross-validation stops after one fold.

That applies to a result with a column "fold". Every method still meets every data set. The rows
that were computed must equal the stored ones, and the notebook then goes on with all of those.
"""


def _is_due(stored, fresh):
    """Which stored rows should have been computed: those of the folds that ran, by each name."""
    names = list(stored.select_dtypes(exclude="number"))

    def keys(frame):
        return [(str([row.get(n) for n in names]), row["fold"]) for row in frame.to_dict("records")]

    ran = set(keys(fresh))
    present = {name for name, _ in ran}
    return [key in ran or key[0] not in present for key in keys(stored)]


def _sample_the_folds():
    import tempfile
    from pathlib import Path
    from unittest.mock import patch

    from marginbook import book, experiments, paths
    from marginbook.experiments import benchmarking, results, two_view

    result, score_all, run_folds = book.Chapter.result, benchmarking.score_all, two_view.run_folds
    limit = {"folds": None}

    def score_first(methods, data, trials_of, *rest):
        return score_all(methods, data, lambda found: trials_of(found)[: limit["folds"]], *rest)

    def run_first(experiment, splits, n_jobs=None):
        return run_folds(experiment, list(splits)[: limit["folds"]], n_jobs)

    def sampled(chapter, name, experiment):
        file = paths.ROOT / paths.RESULTS / f"{name}.csv"
        if chapter.absent or not file.is_file() or "fold" not in (stored := results.read(file)[0]):
            return result(chapter, name, experiment)
        with patch.dict(limit, folds=1), tempfile.TemporaryDirectory() as folder:
            old, new = Path(folder, "old", file.name), Path(folder, "new", file.name)
            results.write(new, experiment())
            results.write(old, stored[_is_due(stored, results.read(new)[0])])
            assert not (stale := results.stale(old.parent, new.parent)), stale
        paths.write_whole(chapter.folder / paths.RESULTS / file.name, file.read_bytes())
        return stored

    book.Chapter.result, benchmarking.score_all = sampled, score_first
    experiments.run_folds = two_view.run_folds = run_first


if __name__ == "__main__":
    _sample_the_folds()
