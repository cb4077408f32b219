"""Bounds on the error rate that hold for a whole class of linear classifiers at once."""

import math
from dataclasses import replace

import numpy as np

from riskbound import theory
from riskbound.bounds.question import Question
from riskbound.results import CertifiedModel

from .training import Training

_LEVELS = np.arange(1, 33)


def certify_rounded(training: Training, question: Question, random_state: int) -> CertifiedModel:
    """Round the weights to whole steps from −b to b. There are only (2b + 1)^d such classifiers."""
    n_rows, largest = training.targets.size, float(np.abs(training.weights).max()) or 1.0
    steps = np.rint(np.outer(training.weights / largest, _LEVELS))
    errors = training.count_errors(steps) / n_rows
    costs = len(steps) * np.log(2 * _LEVELS + 1) + math.log(_LEVELS.size / question.delta())
    uppers = list(map(theory.binary_kl_inverse, errors, costs / n_rows))
    best = int(np.argmin(uppers))
    worded = replace(question, target="the error rate of the rounded model")
    note = (
        f"It holds for the returned model, whose coefficients are whole steps from "
        f"−{_LEVELS[best]} to {_LEVELS[best]}, and not for the one given."
    )
    return CertifiedModel(
        model=training.with_weights(steps[:, best] * _shorten(largest / _LEVELS[best])),
        certificate=replace(
            worded.certificate(errors[best], n_rows, upper=uppers[best]), note=note
        ),
    )


def certify_by_dimension(
    training: Training, question: Question, random_state: int
) -> CertifiedModel:
    """Apply the VC bound for half-spaces."""
    n_rows = training.targets.size
    error = float(training.count_errors(training.weights[:, None])[0]) / n_rows
    upper = theory.vc_bound(
        error, n_rows, dimension=training.weights.size, failure_chance=question.delta()
    )
    return CertifiedModel(
        model=training.model, certificate=question.certificate(error, n_rows, upper=upper)
    )


def _shorten(step: float) -> float:
    """Keep eight bits, so that multiples are exact and whole features tie just where they did."""
    fraction, exponent = math.frexp(step)
    return math.ldexp(round(fraction * 256), exponent - 8)
