"""Langford and Shawe-Taylor's PAC-Bayes bound for linear classifiers.

It certifies the classifier whose weights are drawn afresh for each row from N(μ·w/‖w‖, I). Where
the ordinary classifier errs, at least half of those draws err too, so its error is at most double.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtr
from sklearn.base import clone
from sklearn.utils.extmath import row_norms

from riskbound import theory
from riskbound.bounds.question import Question
from riskbound.bounds.summaries.bins import Bins
from riskbound.checks import Floats, InputError
from riskbound.results import CertifiedModel

from .training import Training

# The bound holds for every μ at once unless the prior depends on μ, as the learnt one does.
_FREE_SCALES = np.geomspace(0.5, 2000, 100)
_PRIOR_SCALES = np.geomspace(1, 2000, 20)
_BINS = 4096
_SETTINGS = "the model's settings, such as its penalty, were fixed without looking at these rows"


def certify_pac_bayes(training: Training, question: Question, random_state: int) -> CertifiedModel:
    """Measure the weights against a prior at zero."""
    return _certify(training, question, _margins(training), _FREE_SCALES, 1.0, question.delta())


def certify_learnt_prior(
    training: Training, question: Question, random_state: int
) -> CertifiedModel:
    """Fit the prior's direction on a random half of the rows, and evaluate on the other half."""
    if getattr(getattr(training.model, "ambiguity", None), "needs_subgroups", False):
        raise InputError(
            "method='pac_bayes_learnt_prior' refits the model, and has no subgroups to refit "
            f"{training.model.ambiguity!r} with; use method='pac_bayes'."
        )
    order = np.random.default_rng(random_state).permutation(training.targets.size)
    first, second = np.array_split(order, 2)
    if np.ptp(training.targets[first]) == 0 or second.size == 0:
        raise InputError(
            "y has too few rows of one class to fit a prior on half; use method='pac_bayes'."
        )
    prior = clone(training.model).fit(training.X[first], training.targets[first])
    shift = _direction(training.weights) - _direction(np.append(prior.coef_, prior.intercept_))
    return _certify(
        training,
        replace(question, assumptions=(*question.assumptions, _SETTINGS)),
        _margins(training)[second],
        _PRIOR_SCALES,
        float(shift @ shift),
        question.delta() / _PRIOR_SCALES.size,
    )


def pac_bayes_upper(error: float, divergence: float, n: int, delta: float) -> float:
    """Bound a randomised classifier's error rate, from its divergence from the prior."""
    return theory.binary_kl_inverse(error, (divergence + math.log(2 * math.sqrt(n) / delta)) / n)


def _certify(
    training: Training,
    question: Question,
    margins: Floats,
    scales: Floats,
    squared_distance: float,
    delta: float,
) -> CertifiedModel:
    n, bins = margins.size, Bins.of(margins).coarsened(_BINS)

    def bound(scale: float, error: float) -> float:
        return pac_bayes_upper(error, scale**2 * squared_distance / 2, n, delta)

    # Every scale gives a true bound, so a sketch of the margins may choose it.
    scale = min(scales, key=lambda one: bound(one, ndtr(-one * bins.means) @ bins.counts / n))
    error = float(ndtr(-scale * margins).mean())
    upper = bound(scale, error)
    noisy = replace(question, target="the error rate of the randomised classifier")
    recipe = (
        f"For each row it scales the coefficients and intercept to length {float(scale)}, and adds "
        "standard normal noise to each."
    )
    observed = training.errors(training.model).mean()
    doubled = question.certificate(observed, training.targets.size, upper=2 * upper)
    return CertifiedModel(
        model=training.model,
        certificate=replace(doubled, note="This is twice the bound for the randomised classifier."),
        randomised=replace(noisy.certificate(error, n, upper=upper), note=recipe),
    )


def _margins(training: Training) -> Floats:
    lengths = np.sqrt(row_norms(training.X, squared=True) + 1)
    return np.asarray(training.targets * training.scores(_direction(training.weights)) / lengths)


def _direction(weights: Floats) -> Floats:
    return weights / (np.linalg.norm(weights) or 1.0)
