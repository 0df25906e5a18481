"""What users saved with a release opens, and answers as it did. Never replace a release's files."""

import inspect
import io
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from record import answers
from sklearn.base import BaseEstimator

import marginbook
from marginbook import book, datasets
from marginbook.experiments import beside_published, leaderboard, results, stored
from marginbook.migrations import MOVED
from marginbook.paths import ROOT

FOLDER = Path(__file__).parent
#: Format 1 (commit 593edac), and format 2.
RELEASES = ["0.1.0", "4eb9259"]
#: Estimators that are newer than the last release. `record.py` saves them with the next.
UNRELEASED = {marginbook.mdc.KRAM}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def saved(release, kind):
    return joblib.load(FOLDER / f"{release}-{kind}.joblib")


@pytest.mark.parametrize("release", RELEASES)
def test_saved_models_predict_and_go_on_learning(release):
    cases = saved(release, "models") + saved(release, "objects")["models"]
    assert len(cases) >= 18
    for place, (model, X, y, expected) in enumerate(cases):
        # Not repr(model): scikit-learn cannot always print what a later version of it saved.
        name = f"model {place}, a {type(model).__name__}"
        assert_allclose(answers(model, X, y), expected, atol=1e-9, err_msg=name)
        again = pickle.loads(pickle.dumps(model))
        assert_allclose(answers(again, X, y), answers(model, X, y), err_msg=name)
        assert set(inspect.signature(type(model)).parameters) <= set(dir(model)), name


@pytest.mark.parametrize("release", RELEASES)
def test_saved_records_keep_their_fields(release):
    objects = saved(release, "objects")
    for found, fields in objects["records"]:
        assert joblib.hash([getattr(found, name) for name in fields]) == joblib.hash(
            list(fields.values())
        )
    assert isinstance(objects["error"], datasets.DataUnavailable)
    assert objects["scorers"]["exact_match"](*objects["scored"][:3]) == objects["scored"][3]


def test_the_last_release_saved_every_estimator():
    classes = set()

    class Noting(pickle.Pickler):
        def reducer_override(self, value):
            classes.add(type(value))
            return NotImplemented

    Noting(io.BytesIO()).dump(saved(RELEASES[-1], "models"))
    packages = [getattr(marginbook, name) for name in ("mathtext", "mdc", "online", "topics")]
    public = [getattr(package, name) for package in packages for name in package.__all__]
    estimators = {c for c in public if inspect.isclass(c) and issubclass(c, BaseEstimator)}
    assert len(estimators) >= 14
    assert estimators - classes == UNRELEASED


@pytest.mark.parametrize("module", MOVED)
def test_a_moved_module_is_found_by_a_process_that_has_imported_nothing(module):
    program = f"import sys; __import__({module!r}); sys.modules[{module!r}]"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_stored_table_of_verdicts_gives_the_numbers_that_it_has_in_words(tmp_path):
    (tmp_path / "tables").mkdir()
    shutil.copy(FOLDER / "4eb9259-verdicts.csv", tmp_path / "tables" / "04_verdicts.csv")
    columns = ["claim", "verdict", "d", "mean", "low", "high"]
    old, now = (
        book.all_verdicts(f).query("notebook == '04'") for f in (tmp_path, ROOT / "figures")
    )
    assert old["mean"].count() == 10
    now = now[now["claim"].isin(old["claim"])].set_axis(old.index)
    assert_frame_equal(old[columns], now[columns], atol=0.006)


def test_stored_scores_without_a_fold_id_join_todays():
    old, _ = results.read(FOLDER / "4eb9259-scores.csv")
    assert "fold_id" not in old
    board = leaderboard(pd.concat([stored("mdc"), old]), "hamming_score")
    assert board.ranks.shape == (13, 7)
    assert beside_published(old, "hamming_score").loc["computed"].shape == (1, 9)
