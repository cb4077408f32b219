"""A bound on the mean of the losses that each row would have had, had it been left out of the fit.

One Newton step from the fit moves a row's score by ℓ′h/(1 − ℓ″h), where h = xᵀH⁻¹x. H leaves out
the worst case's own curvature, which makes the step, if anything, too long.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import eigh

from riskbound.ambiguity import ChiSquare, check_ambiguity
from riskbound.bounds.mean import mean_bound
from riskbound.bounds.question import Question
from riskbound.checks import Floats, InputError, name_row
from riskbound.progress import warn_caller
from riskbound.results import CertifiedModel
from riskbound.solver.losses import Logistic, Loss, Squared

from .training import Training

_MOST_COLUMNS = 5000
_COLUMNS_PER_ROW = 0.02
_STABLE = "no one row changes the fit much, so the left-out losses are nearly independent"
_FEW_COLUMNS = "there are many rows to each coefficient, and no setting was tuned on these rows"


def certify_leave_one_out(
    training: Training, question: Question, random_state: int
) -> CertifiedModel:
    """Bound the mean of the capped leave-one-out losses as if they were independent draws."""
    n_rows, n_weights = training.targets.size, training.weights.size
    if n_weights > _MOST_COLUMNS:
        raise InputError(
            f"X has {n_weights - 1:,} columns, and method='leave_one_out' allows {_MOST_COLUMNS:,}."
        )
    loss = Logistic() if training.is_classifier else Squared()
    _check_settings(training.model, loss)
    question = training.about_loss(question, loss)
    losses = training.capped_losses(loss, _left_out_scores(training, loss), question)
    if n_weights > _COLUMNS_PER_ROW * n_rows:
        warn_caller(
            f"With {n_weights:,} coefficients and {n_rows:,} rows, the leave-one-out bound covers "
            "less often than it says. It needs about 50 rows to each; otherwise use certify."
        )
    found = mean_bound(losses, bounds=question.bounds, confidence_level=question.confidence_level)
    assumptions = (*question.assumptions, _STABLE, _FEW_COLUMNS)
    worded = replace(question, kind="asymptotic", assumptions=assumptions)
    certificate = worded.certificate(found.estimate, n_rows, upper=found.upper)
    return CertifiedModel(model=training.model, certificate=certificate)


def _check_settings(model: Any, loss: Loss) -> None:
    """Refuse settings that are plainly not covered, however near a ridge optimum the fit lies."""
    options = model.get_params(deep=False)
    found = ["settings tuned on these rows"] * ("cv" in options)
    if "ambiguity" in options:
        covered = {
            "ambiguity": check_ambiguity(model.ambiguity).has_linear_weights,
            "loss": model.loss == loss.name,
            "balance": not options.get("balance"),
            "l1_ratio": not model.l1_ratio,
            "max_norm": model.max_norm is None,
        }
        found += [f"{name}={options[name]!r}" for name, holds in covered.items() if not holds]
        found += ["collapsed"] * model.collapsed_
    if found:
        raise InputError(
            "method='leave_one_out' covers the logistic or squared loss, under ChiSquare, with a "
            f"ridge penalty fixed beforehand; model has {found[0]}. Hold out some rows and use "
            "certify."
        )


def _left_out_scores(training: Training, loss: Loss) -> Floats:
    scores, targets = training.scores(training.weights), training.targets_for(loss)
    losses, slopes = loss.evaluate(scores[None], targets)
    emphasis = _row_emphasis(training, losses)
    slopes, curvatures = emphasis * slopes[0], emphasis * loss.curvature(scores[None], targets)

    size = training.weights.size
    gradient, hessian = np.zeros(size), np.zeros((size, size))
    for rows in training.blocks(size):
        design = _design(training, rows)
        gradient += slopes[rows] @ design
        design *= np.sqrt(curvatures[rows, None])
        hessian += design.T @ design
    # At a ridge optimum the gradient is −penalty·coef. That reads the penalty off any estimator,
    # and what is left over shows whether this is such an optimum at all.
    coef = np.append(training.weights[:-1], 0.0)
    root = _inverse_root(hessian)
    pull = coef @ root
    penalty = max(-float(gradient @ root @ pull) / (float(pull @ pull) or 1.0), 0.0)
    hessian[np.diag_indices(size - 1)] += penalty
    root = _inverse_root(hessian)
    leftover = (gradient + penalty * coef) @ root
    dispersion = (slopes @ slopes + 1e-20 * (scores @ scores)) / curvatures.sum()
    if not leftover @ leftover <= 0.1 * size * dispersion:
        raise InputError(
            "method='leave_one_out' needs the converged optimum, on exactly these rows, of the "
            "logistic or squared loss with at most a ridge penalty and no sample weights; model is "
            "not. Refit it so, with a smaller tol, or hold out some rows and use certify."
        )

    whitened = (_design(training, rows) @ root for rows in training.blocks(size))
    leverages = np.concatenate([np.vecdot(block, block) for block in whitened])
    remainders = 1 - curvatures * leverages
    if remainders.min() < 1e-8:
        raise InputError(
            f"In X, {name_row(remainders.argmin())} alone decides a coefficient, so it "
            "cannot be left out. Add a ridge penalty, or drop the column that only it has."
        )
    return np.asarray(scores + slopes * leverages / remainders)


def _row_emphasis(training: Training, losses: Floats) -> Floats:
    """Return the weights, averaging one, that the fit put on the rows."""
    model = training.model
    if not hasattr(model, "ambiguity"):
        return np.ones(losses.size)
    return losses.size * ChiSquare(model.radius_).worst_case(losses).weights


def _design(training: Training, rows: slice) -> Floats:
    block = training.X[rows]
    constant = float(getattr(training.model, "fit_intercept", True))
    block = block if isinstance(block, np.ndarray) else block.toarray()
    return np.column_stack([block, np.full(len(block), constant)])


def _inverse_root(hessian: Floats) -> Floats:
    """Return R with R·Rᵀ inverting the Hessian, on the directions in which the rows vary."""
    scales = np.sqrt(hessian.diagonal())
    scales[scales == 0] = 1
    values, vectors = eigh(hessian / np.outer(scales, scales))
    kept = values > 1e-14 * len(values) * values[-1]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]) / scales[:, None])
