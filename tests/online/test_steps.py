"""The closed-form steps against cvxpy and against values worked by hand."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from marginbook import programs
from marginbook.online import multi_view_step, two_view_step


def side(value, low, high):
    return "low" if value <= low else "high" if value >= high else "inside"


def test_exact_step_is_the_optimum_of_problem_6_in_every_active_set():
    rng, reached = np.random.default_rng(0), Counter()
    for _ in range(2000):
        wA, wB, xA, xB = rng.normal(size=(4, 3))
        y, eta = rng.choice([-1, 1]), rng.uniform(0.1, 0.9)
        C, gamma = 10 ** rng.uniform(-1, 1, size=2)
        u, v = eta * y * wA @ xA, (1 - eta) * y * wB @ xB
        tau, delta = two_view_step(u, v, eta**2 * xA @ xA, (1 - eta) ** 2 * xB @ xB, C, gamma)
        reached[active := (side(tau, 0, C), side(delta, -gamma, gamma))] += 1
        if reached[active] > 8:  # cvxpy is slow, and would spend its time on the common sets
            continue
        best = programs.two_view(wA, wB, xA, xB, y, eta, C, gamma)
        assert_allclose(wA + eta * (tau - delta) * y * xA, best.wA, atol=1e-6, rtol=0)
        assert_allclose(wB + (1 - eta) * (tau + delta) * y * xB, best.wB, atol=1e-6, rtol=0)
    assert len(reached) == 9 and min(reached.values()) >= 8


@pytest.mark.parametrize(
    ("rule", "round_", "expected"),
    [
        ("exact", (0, 0, 0.25, 1, 10, 1), (1.25, -0.75)),
        ("printed", (0, 0, 0.25, 1, 10, 1), (0.8, 0)),
        ("printed", (-1, 1, 0.25, 1, 10, 1), (2.6, -3)),  # α = -2, β = 1
        ("clipped", (-1, 1, 0.25, 1, 10, 1), (1.4, -1)),
        ("printed", (1.5, -1, 0.25, 1, 10, 1), (-2, 4)),  # τ is not kept positive
        ("clipped", (1.5, -1, 0.25, 1, 10, 1), (0, 1)),
        ("exact", (0.5, 0, 0.25, 0, 10, 1), (2, 0)),  # an absent view
        ("exact", (0, 0, 0, 0, 10, 1), (0, 0)),
    ],
)
def test_by_hand(rule, round_, expected):
    assert two_view_step(*round_, rule=rule) == pytest.approx(expected)


margins, norms = st.floats(-3, 3), st.floats(1e-3, 1e3)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(margins, margins, norms, norms, st.floats(0.01, 100), st.floats(0, 10))
def test_the_many_view_step_with_two_views_is_the_two_view_step(u, v, p, q, C, gamma):
    tau, delta = two_view_step(u, v, p, q, C, gamma)
    many_tau, deltas = multi_view_step([u, v], [p, q], C, gamma)
    assert_allclose([many_tau, *deltas], [tau, delta, -delta], atol=1e-7)


def test_many_view_step_is_the_optimum():
    rng, reached = np.random.default_rng(0), set()
    for _ in range(1000):
        n_views = rng.integers(1, 7)
        weights, views = rng.normal(size=(n_views, 1, 3)), rng.normal(size=(n_views, 3))
        views *= rng.random((n_views, 1)) > 0.15
        eta, (C, gamma) = rng.dirichlet([3] * n_views), 10 ** rng.uniform(-1, 1.5, size=2)
        u, p = eta * (weights[:, 0] * views).sum(1), eta**2 * (views**2).sum(1)
        tau, delta = multi_view_step(u, p, C, gamma)
        active = {(side(tau, 0, C), side(d, -gamma, gamma), n_views, p.all()) for d in delta}
        if active <= reached:  # cvxpy is slow, so it judges the rounds of a new kind
            continue
        reached |= active
        best = programs.multi_view(weights, views, np.ones(1), eta, C, gamma)
        moved = weights[:, 0] + (eta * (tau - delta))[:, None] * views
        assert_allclose(moved, np.vstack(best), atol=1e-6, rtol=0)
    assert len({kind[:2] for kind in reached}) == 9


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"rule": "best"}, "rule"), ({"p": -1}, "p must"), ({"u": np.nan}, "u must"), ({"C": 0}, "C")],
)
def test_bad_arguments_are_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        two_view_step(**{"u": 0, "v": 0, "p": 1, "q": 1, "C": 1, "gamma": 1, **change})
