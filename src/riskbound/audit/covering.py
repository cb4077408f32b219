"""Duchi and Namkoong's bound (15): the χ² worst case on the training rows, plus a term in 1/n.

It holds at once for every model of a class whose losses have a small cover, so the class must be
fixed beforehand.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit
from sklearn.utils.extmath import row_norms

from riskbound import theory
from riskbound.ambiguity import ChiSquare
from riskbound.bounds.question import Question
from riskbound.checks import Floats, InputError, name_row
from riskbound.results import CertifiedModel
from riskbound.results.formatting import format_number, show_limit
from riskbound.solver.losses import Logistic, Loss, Squared, loss_class

from .training import Training


def certify_by_cover(training: Training, question: Question, random_state: int) -> CertifiedModel:
    """Cover the errors exactly: half-spaces can label 2n rows in only so many ways."""
    errors = training.errors(training.model).astype(np.float64)
    log_size = theory.vc_log_growth(2 * errors.size, dimension=training.weights.size)
    return _certify(training, question, errors, log_size, 0.0, question.delta())


def certify_loss_by_cover(training: Training, question: Question, x_bound: float) -> CertifiedModel:
    """Cover a Lipschitz loss by a grid on a ball of coefficients.

    The balls double in size, and the k-th gets 1/((k + 1)(k + 2)) of the chance of failure. So the
    bound holds for all of them, and the least that holds the model may be used.
    """
    loss = _own_loss(training)
    question = training.about_loss(question, loss)
    lengths, cap = row_norms(training.X), question.bounds[1]
    if lengths.max() > x_bound * (1 + 1e-12):
        raise InputError(
            f"In X, {name_row(lengths.argmax())} has norm {lengths.max():.7g}, but x_bound allows "
            f"at most {x_bound:.7g}. The bound must hold for every possible row."
        )
    # A loss that is never negative, with curvature at most c, has slope at most √(2c·loss).
    slope = min(loss.lipschitz, math.sqrt(2 * loss.largest_curvature * cap / loss.shown_factor))
    lipschitz = loss.shown_factor * slope * math.hypot(x_bound, 1)
    least_ball = cap / lipschitz
    k = math.ceil(math.log2(max(float(np.linalg.norm(training.weights)) / least_ball, 1)))
    # ln N is near d·ln(1/ε), so this about minimises 33·cap·ln(N)/n + 2ε.
    resolution = 16 * cap * training.weights.size / lengths.size
    log_size = theory.ball_log_covering_number(
        resolution,
        dimension=training.weights.size,
        coefficient_bound=least_ball * 2**k,
        lipschitz=lipschitz,
    )
    assumptions = (
        *question.assumptions,
        f"every possible row has norm at most {show_limit(x_bound)}",
        "the loss, its cap and that bound were chosen without looking at these rows",
    )
    return _certify(
        training,
        replace(question, assumptions=assumptions),
        training.capped_losses(loss, training.scores(training.weights), question),
        log_size,
        resolution,
        question.delta() / ((k + 1) * (k + 2)),
    )


def _certify(
    training: Training,
    question: Question,
    losses: Floats,
    log_size: float,
    resolution: float,
    delta: float,
) -> CertifiedModel:
    rho = theory.covering_rho(log_covering_number=log_size, failure_chance=delta)
    worst = min(ChiSquare(rho=rho).worst_case(losses).value, question.bounds[1])
    upper = theory.covering_risk_bound(
        worst,
        losses.size,
        rho=rho,
        log_covering_number=log_size,
        bounds=question.bounds,
        resolution=resolution,
        failure_chance=delta,
    )
    note = (
        f"It rests on the worst case over ChiSquare(rho={format_number(rho).replace(',', '')}), "
        f"which is {format_number(worst, percent=question.is_rate)}."
    )
    certificate = question.certificate(losses.mean(), losses.size, upper=upper)
    return CertifiedModel(model=training.model, certificate=replace(certificate, note=note))


def _own_loss(training: Training) -> Loss:
    """Return the loss that our estimator minimised, or else the log-loss or the squared error."""
    model = training.model
    if hasattr(model, "ambiguity"):
        kind = loss_class(model.loss)
        loss = kind(**{option: getattr(model, option) for option in kind.options})
        if min(loss.lipschitz, loss.largest_curvature) == math.inf:
            raise InputError(
                f"method='covering' has no bound on the slope of loss={loss.name!r}. Hold out "
                "some rows and use certify."
            )
        return loss
    if not training.is_classifier:
        return Squared()
    chances = expit(training.scores(training.weights))
    if not (
        hasattr(model, "predict_proba")
        and np.allclose(model.predict_proba(training.given)[:, 1], chances, atol=1e-4)
    ):
        raise InputError(
            "With x_bound, method='covering' bounds the log-loss, and model does not give a "
            "logistic model's probabilities. Leave out x_bound to bound its error rate."
        )
    return Logistic()
