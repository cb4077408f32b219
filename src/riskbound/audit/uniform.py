"""Bounds on the error rate that hold for a whole class of linear classifiers at once."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from riskbound import theory
from riskbound.bounds.question import Question
from riskbound.checks import Floats
from riskbound.results import CertifiedModel

from .training import Training

_LEVELS = np.arange(1, 33)
# Features on a grid put many rows exactly on a rounded boundary, where the last bit of the score
# would decide the label. Lowering the intercept by this part of a step moves the boundary off them.
_OFFSET = 2.0**-20


def certify_rounded(training: Training, question: Question, random_state: int) -> CertifiedModel:
    """Round the weights to whole steps from −b to b. There are only (2b + 1)^d such classifiers.

    The size of a step depends on the rows, and changes the model's rounding errors. So the union
    bound is on a loss that does not depend on it: a score that is wrong, or within rounding of
    zero. On any row, that loss is at least the returned model's error.
    """
    n_rows, largest = training.targets.size, float(np.abs(training.weights).max()) or 1.0
    steps = np.rint(np.outer(training.weights / largest, _LEVELS))
    steps[-1] -= _OFFSET
    # The bound holds for every b at once, so a plain count of errors may choose it.
    counts = np.zeros(_LEVELS.size)
    for rows in training.blocks(_LEVELS.size):
        counts += ((training.scores(steps, rows) > 0) != (training.targets[rows, None] > 0)).sum(0)
    costs = len(steps) * np.log(2 * _LEVELS + 1) + math.log(_LEVELS.size / question.delta())
    best = int(np.argmin(list(map(theory.binary_kl_inverse, counts / n_rows, costs / n_rows))))
    model = training.with_weights(steps[:, best] * _shorten(largest / _LEVELS[best]))
    wrong = training.errors(model)
    doubtful = _may_be_wrong(training, steps[:, best])
    upper = theory.binary_kl_inverse(float((wrong | doubtful).mean()), costs[best] / n_rows)
    worded = replace(question, target="the error rate of the rounded model")
    note = (
        f"It holds for the returned model, whose coefficients are whole steps from "
        f"−{_LEVELS[best]} to {_LEVELS[best]}, and not for the one given."
    )
    certificate = worded.certificate(wrong.mean(), n_rows, upper=upper)
    return CertifiedModel(model=model, certificate=replace(certificate, note=note))


def certify_by_dimension(
    training: Training, question: Question, random_state: int
) -> CertifiedModel:
    """Apply the VC bound for half-spaces."""
    n_rows = training.targets.size
    error = float(training.errors(training.model).mean())
    upper = theory.vc_bound(
        error, n_rows, dimension=training.weights.size, failure_chance=question.delta()
    )
    return CertifiedModel(
        model=training.model, certificate=question.certificate(error, n_rows, upper=upper)
    )


def _may_be_wrong(training: Training, weights: Floats) -> NDArray[np.bool_]:
    """Mark the rows whose score is wrong, or within rounding of zero."""
    sizes = [abs(training.X[rows]) @ abs(weights[:-1]) for rows in training.blocks(weights.size)]
    # A sum of d products errs by at most d·ε/2 of their sizes, both here and in the model.
    rounding = 2 * weights.size * math.ulp(1.0) * (np.concatenate(sizes) + abs(weights[-1]))
    return np.asarray(training.targets * training.scores(weights) <= rounding)


def _shorten(step: float) -> float:
    """Keep eight bits, so that the model's weights are exact multiples of the step."""
    fraction, exponent = math.frexp(step)
    return math.ldexp(round(fraction * 256), exponent - 8)
