"""One round's closed-form solution, for use by hand. The training loop runs the same code."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from marginbook.online.confidence import TagWeights
from marginbook.online.loops import multi_view, two_view
from marginbook.online.loops.common import CLIPPED, EMPTY, EXACT, PA1, PRINTED
from marginbook.online.loops.pa import pa_step
from marginbook.validation import check_choice, check_number

RULES = {"exact": EXACT, "clipped": CLIPPED, "printed": PRINTED}


def two_view_step(
    u: float, v: float, p: float, q: float, C: float, gamma: float, rule: str = "exact"
) -> tuple[float, float]:
    """The multipliers (τ, δ) of one round of two-view PA.

    The weights then move by wᴬ += η(τ − δ) y xᴬ and wᴮ += (1 − η)(τ + δ) y xᴮ.

    Parameters
    ----------
    u, v : float
        The views' weighted margins, η y wᴬ·xᴬ and (1 − η) y wᴮ·xᴮ.
    p, q : float
        Their weighted squared norms, η²‖xᴬ‖² and (1 − η)²‖xᴮ‖². If one is zero, that view is absent
        and the agreement term is dropped.
    C : float
        The price of a unit of hinge loss, above 0. A larger C allows larger steps, which learn
        sooner and suffer more from wrong labels.
    gamma : float
        The price of a unit of disagreement, 0 or more. A larger γ draws the views' margins
        together. At 0 the step is PA-I on the weighted concatenation.
    rule : {"exact", "clipped", "printed"}, default="exact"
        The optimum of the paper's problem (6); its Proposition 1 with the multipliers kept from
        going below 0, as its appendix states; or Proposition 1 to the letter.

    Examples
    --------
    >>> two_view_step(0, 0, 1 / 4, 1, C=10, gamma=1)
    (1.25, -0.75)
    >>> two_view_step(0, 0, 1 / 4, 1, C=10, gamma=1, rule="printed")
    (0.8, 0.0)
    """
    code = RULES[check_choice("rule", rule, RULES)]
    u, v = check_number("u", u, -np.inf), check_number("v", v, -np.inf)
    p, q = check_number("p", p, 0, closed=True), check_number("q", q, 0, closed=True)
    C, gamma = check_number("C", C, 0), check_number("gamma", gamma, 0, closed=True)
    if min(p, q) <= EMPTY:
        return pa_step(max(0.0, 1 - u - v), p + q, C, PA1), 0.0
    return two_view.two_view_step(u, v, p, q, C, gamma, code)


def multi_view_step(u: ArrayLike, p: ArrayLike, C: float, gamma: float) -> tuple[float, np.ndarray]:
    """The multipliers τ and δᵥ of one round of `MultiViewPA`.

    View v then moves by ηᵥ(τ − δᵥ) y xᵥ. `u` and `p` hold each view's weighted margin and
    weighted squared norm, as in `two_view_step`.

    Parameters
    ----------
    u, p : array of shape (views,)
        Each view's weighted margin, and its weighted squared norm, which is 0 or more.
    C : float
        The price of a unit of hinge loss, above 0. A larger C allows larger steps, which learn
        sooner and suffer more from wrong labels.
    gamma : float
        The price of a unit of disagreement, 0 or more. A larger γ draws the views' margins
        together. At 0 the step is PA-I on the weighted concatenation.

    Examples
    --------
    >>> tau, delta = multi_view_step([0, 0], [1 / 4, 1], C=10, gamma=1)
    >>> round(tau, 9), delta.round(9).tolist()
    (1.25, [-0.75, 0.75])
    """
    u, p = np.array(u, dtype=float), np.array(p, dtype=float)
    if u.ndim != 1 or u.shape != p.shape or not np.isfinite(u + p).all() or (p < 0).any():
        raise ValueError("u and p must be finite lists of one length, with p not negative")
    C, gamma = check_number("C", C, 0), check_number("gamma", gamma, 0, closed=True)
    delta = np.zeros(len(u))
    return multi_view.consensus_step(u, p, C, gamma * (p > EMPTY), delta), delta


def confidence_step(
    w: ArrayLike, variances: ArrayLike, x: ArrayLike, y: int, r: float
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and their variances after one round of `MathTagger`, for one tag.

    The tag's score is w·x − 1, and `y` is +1 if the row has the tag and −1 if not. The sums are in
    single precision, as they are in the model.

    Parameters
    ----------
    w, variances : array of shape (d,)
        The weights, and their positive variances. A weight with more variance moves further.
    x : array of shape (d,)
        The row.
    y : {+1, −1}
        Whether the row has the tag.
    r : float
        The regularisation, above 0. A larger r takes a smaller step.

    Examples
    --------
    >>> confidence_step([0, 0], [1, 0.5], [1, 1], y=1, r=0.5)
    (array([1. , 0.5]), array([0.5  , 0.375]))
    """
    w, variances, x = (np.asarray(part, dtype=float) for part in (w, variances, x))
    is_sound = w.ndim == 1 and w.shape == variances.shape == x.shape
    if not (is_sound and np.isfinite(w + variances + x).all() and (variances >= 0).all()):
        raise ValueError(
            "w, variances and x must be finite lists of one length, no variance below 0"
        )
    tag = TagWeights(len(w)).widened(1)
    both = tag.blocks[0][:, :, 0]
    both[:] = np.c_[w, variances]
    has_tag = np.array([[check_choice("y", y, (1, -1)) == 1]])
    tag.learn(sp.csr_matrix(x), has_tag, np.array([check_number("r", r, 0)]))
    return both[:, 0].astype(float), both[:, 1].astype(float)
