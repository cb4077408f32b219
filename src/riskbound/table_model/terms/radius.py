"""Lower the default radius where the training rows show that it would raise the mean loss."""

import numpy as np

from riskbound.ambiguity import ChiSquare
from riskbound.checks import Floats
from riskbound.solver.losses import Loss, Targets

# The share by which the default radius may raise the mean loss on new rows.
LOSS_BUDGET = 0.005
# A radius that is cut by more than this does nothing worth a slower fit.
_LEAST_SHARE = 0.1


def harmless_radius(
    loss: Loss,
    targets: Targets,
    scores: Floats,
    n_parameters: float,
    weights: Floats | None,
    size: float,
) -> float:
    """Return the radius of `ChiSquare()`, or a lower one that should cost at most 0.5% of the loss.

    A small radius ρ multiplies each row's weight by 1 + √ρ·u, where u is its standardised loss.
    With slopes g and mean curvature h, that moves the intercept by √ρ·E(ug)/h, which costs
    ρ·E(ug)²/2h. It also raises the variance of each of k parameters fitted to n rows, which costs
    k·E((2√ρ·u + ρu²)g²)/2nh. Both are large where a few rows hold most of the loss. This is an
    estimate and no bound.

    Parameters
    ----------
    loss, targets, scores
        Those of a plain fit, on all of its rows or a sample, as `Loss.evaluate` takes them.
    n_parameters : float
        The number of coefficients for each score, or their effective number.
    weights : ndarray or None
        The repeats of each row.
    size : float
        The total weight of all the fit's rows.
    """
    shares = np.ones(scores.shape[1]) if weights is None else weights
    shares, default = shares / shares.sum(), ChiSquare().radius_at(size)
    losses = loss.evaluate(scores, targets)[0]
    mean = float(losses @ shares)
    if not mean > 0 or not (spread := np.square(losses / mean - 1) @ shares) > 1e-12:
        return 0.0
    tilts = (losses / mean - 1) / np.sqrt(spread)
    smooth = loss.smoothed(mean / 2)
    slopes, curvature = smooth.evaluate(scores, targets)[1], smooth.curvature(scores, targets)
    noise = np.square(slopes).sum(axis=0) * shares * ((n_parameters + 1) / size)
    shift = np.square(slopes @ (tilts * shares)).sum()

    # The cost is linear·√ρ + quadratic·ρ, in units of 1/h.
    linear, quadratic = max(noise @ tilts, 0), (shift + noise @ np.square(tilts)) / 2
    budget = LOSS_BUDGET * mean * float(curvature @ shares)
    if linear * default**0.5 + quadratic * default <= budget:
        return default
    radius = float(2 * budget / (linear + np.sqrt(linear**2 + 4 * quadratic * budget))) ** 2
    return radius if radius >= _LEAST_SHARE * default else 0.0
