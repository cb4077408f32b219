"""Inputs of kinds that no default was tuned to. Each maker takes a number of rows."""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.special import expit
from tuning_tables import bundled_tables, public_tables

from .cases import Source


def random():
    return np.random.default_rng(2718)


def real(*names):
    """Return a source of X and y for each named table."""

    def source(name):
        return Source(name, lambda data: _tables(data)[name][:2] if name in _tables(data) else None)

    return [source(name) for name in names]


@cache
def _tables(data):
    return bundled_tables() | (public_tables(data) if data else {})


def heavy_tails(n, d=30, target="class"):
    """Student's t columns with three degrees of freedom, which share five factors."""
    rng = random()
    X = rng.standard_t(3, (n, d)) + rng.standard_t(3, (n, 5)) @ rng.normal(size=(5, d)) / 2
    return _with_target(X / X.std(axis=0), target)


def rare_categories(n, target="class"):
    """Three one-hot columns of 40 levels, whose frequencies fall as 1/k²."""
    levels = np.minimum(random().zipf(2, (n, 3)), 40) - 1
    return _with_target(np.eye(40)[levels].reshape(n, -1), target)


def sorted_rows(n, target="class"):
    X, y = _with_target(random().uniform(-2, 2, (n, 25)), target)
    order = np.lexsort([X[:, 0], y])
    return X[order], y[order]


def single_precision(n, target="class"):
    return _with_target(random().laplace(size=(n, 40)).astype(np.float32), target)


def rare_positives(n):
    X, scores = _with_target(random().normal(size=(n, 20)), "number")
    return X, (scores > np.quantile(scores, 0.98)).astype(int)


def many_classes(n, k=20):
    rng = random()
    X = rng.normal(size=(n, 15))
    return X, (X @ rng.normal(size=(15, k)) / 2 + rng.gumbel(size=(n, k))).argmax(axis=1)


def word_counts(n):
    """Thirty words a row from a Zipf law, with as many columns as rows."""
    words = (random().zipf(1.3, 30 * n) % n).astype(np.int32)
    X = sparse.csr_array((np.ones(30 * n), words, np.arange(n + 1, dtype=np.int32) * 30), (n, n))
    X.sum_duplicates()
    X.data = np.log1p(X.data)
    return _with_target(X, "class")


def wide_sparse(n):
    """Fifty entries a row, in five times as many columns as rows."""
    return _with_target(
        sparse.random_array((n, 5 * n), density=10 / n, rng=random()).tocsr(), "class"
    )


def wide(d, target="number"):
    """Two hundred rows, whose target follows twenty of the columns."""
    X = random().normal(size=(200, d))
    return X, _with_target(X[:, :20], target)[1]


def hundreds_of_classes(k):
    rng = random()
    X = rng.normal(size=(5_000, 50))
    return X, (X @ rng.normal(size=(50, k)) / 3 + rng.gumbel(size=(5_000, k))).argmax(axis=1)


def _with_target(X, target):
    rng = np.random.default_rng(31)
    scores = X @ rng.laplace(size=X.shape[1])
    scores = 2 * (scores - scores.mean()) / scores.std()
    if target == "class":
        return X, (rng.random(len(scores)) < expit(scores)).astype(int)
    if target == "count":
        return X, rng.negative_binomial(2, expit(-scores.clip(-8, 8) / 3)).astype(float)
    return X, scores + rng.standard_t(3, len(scores))


def pareto_losses(n):
    """Losses in [0, 1], nearly all small."""
    return (np.minimum(random().pareto(2.5, n) / 30, 1),)


def sorted_losses(n):
    return (np.sort(random().beta(0.4, 3, n)).astype(np.float32),)


def tied_losses(n):
    return (random().binomial(4, 0.03, n) / 4,)


def rare_labels(n):
    """Text labels of up to 30 subgroups, the last of them rare."""
    names = np.array([f"region {k}" for k in range(30)])
    return names[np.minimum(np.random.default_rng(5).geometric(0.25, n), 30) - 1]
