"""The online algorithms, compiled by numba: one to a module, and the loops that apply them.

==================  ==========================================================================
``pa``              The step of PA, PA-I and PA-II. Start here.
``two_view``        The two-view paper's step, and its Algorithm 1 for two classes
``multi_view``      The step for any number of views
``view_weights``    The gradient step on η
``trust``           The AdaGrad step on each view's trust
``guesses``         How large a step a row with no label may take
``general``         Algorithm 1 for any number of views and classes, and its trace
``training``        The ways in from Python, which choose between the two loops
``arow``            The tagger's confidence-weighted round. It has arrays of its own.
``rows``            Reading and checking sparse rows. Nothing there is part of an algorithm.
==================  ==========================================================================

A **model** with V views, d columns and K score columns (one for two classes) is five arrays:

- ``bounds`` (V + 1): view v owns the columns from ``bounds[v]`` up to ``bounds[v + 1]``.
- ``weights`` (d + V, K): a row for each column of X, then one for each view's intercept.
- ``sums``: like ``weights``, each change times the rounds before it. The mean of the weights over
  all rounds is then ``weights - sums / rounds``. It has no rows when nothing is averaged.
- ``state`` (V + 1): each view's weight η, then the number of rounds so far.
- ``trust`` (2, V): how far each view is trusted, and the sum of its squared gradients. It has no
  columns when trust is not learned.

Its **settings** are an array of five numbers: the code of a rule in ``common``, C, γ, 1/ζ, and
the value of each view's constant feature, which is 1 with an intercept and otherwise 0.

The **rows** are ``(data, indices, indptr, dense)``: a CSR matrix with a sound ``indptr``, or a
dense one whose rows all share one run of indices. A row's **cost** multiplies its C; ``costs``
is empty if all are 1. ``order`` lists the rows to learn from. A **label** is a class's number, or
−1 for none.
"""
