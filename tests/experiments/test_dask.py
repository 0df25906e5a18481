"""An experiment gives the same table on a Dask cluster as in one process."""

import os
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from marginbook import M3MDC, PassiveAggressive, TwoViewPA, datasets, experiments
from marginbook.experiments import Method, Task, UnitScaler, View
from marginbook.mdc import table_encoder

distributed = pytest.importorskip("distributed", reason="needs the extra marginbook[dask]")


@pytest.fixture(scope="module")
def client():
    """Two worker processes on loopback, with no dashboard."""
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    # Even without a dashboard the scheduler serves HTTP, by default on the fixed port 8787.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=http, **loopback
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def on_cluster(client, experiment):
    """The experiment's table, after checking that the workers did compute it."""
    with (
        distributed.get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask", client=client),
    ):
        table = experiment(n_jobs=-1)
    assert stream.data
    return table


def test_a_two_view_comparison_is_the_same_on_a_cluster(client):
    music = datasets.load("music")
    X, y = music.X.to_numpy(), pd.factorize(music.Y.iloc[:, 0], sort=True)[0]
    views = {"timbre": View(X[:, :64], UnitScaler()), "rhythm": View(X[:, 64:], UnitScaler())}
    methods = {
        "PA": Method(PassiveAggressive(random_state=0), {"C": [0.1, 1]}, views=[0]),
        "two-view PA": Method(TwoViewPA(random_state=0), {"gamma": [0.01, 1]}),
    }
    experiment = partial(experiments.compare, Task("Music", y, views), methods)
    alone = experiment()
    assert len(alone) == 10 and alone["score"].nunique() > 5
    pd.testing.assert_frame_equal(on_cluster(client, experiment), alone, check_exact=True)


def test_both_benchmarks_are_the_same_on_a_cluster(client):
    jura = datasets.load("jura")
    X, y = jura.X.to_numpy(), jura.Y["Rock"].to_numpy()
    tuned = {"tuned": Method(TwoViewPA(random_state=0), {"C": [0.1, 1]})}
    for experiment in [
        partial(experiments.mdc_benchmark, {"M3MDC": M3MDC()}, ["jura", "edm"], n_splits=3),
        partial(experiments.two_view_benchmark, tuned, ([X[:, :2], X[:, 2:]], y), n_repeats=1),
    ]:
        pd.testing.assert_frame_equal(on_cluster(client, experiment), experiment())


def test_an_mdc_experiment_is_the_same_on_a_cluster(client):
    jura = datasets.load("jura")

    def one_fold(train, test):
        for kernel in ("linear", "rbf"):
            model = make_pipeline(table_encoder(), M3MDC(kernel=kernel))
            model.fit(jura.X.iloc[train], jura.Y.iloc[train])
            score = model.score(jura.X.iloc[test], jura.Y.iloc[test])
            yield {"kernel": kernel, "score": score, "process": os.getpid()}

    experiment = partial(experiments.run_folds, one_fold, experiments.folds(jura.Y, 4))
    alone, spread = experiment(), on_cluster(client, experiment)
    assert set(alone.pop("process")).isdisjoint(spread.pop("process"))
    assert len(alone) == 8 and np.all(alone["score"] > 0.5)
    pd.testing.assert_frame_equal(spread, alone, check_exact=True)
