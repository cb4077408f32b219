"""Words for a fit that did not end at an optimum."""

from .fit import Fit


def describe_failure(
    fit: Fit, *, loss: str, tol: float, alpha: str = "alpha", max_iter: str | None = "max_iter"
) -> str | None:
    """Say what went wrong, if anything. `alpha` and `max_iter` are the caller's names for those."""
    if fit.status == "separable" and loss == "logistic":
        return (
            "The classes are perfectly separable, so with no penalty no best model exists: the "
            "coefficients would grow for ever. These ones give complete separation, but their "
            f"size is arbitrary. Use a positive {alpha}, or its default."
        )
    remedies = {
        "out of steps": f"Raise {max_iter or alpha}.",
        "stalled": f"Rounding blocks further progress; raise {alpha}.",
    }
    if fit.status not in remedies:
        return None
    return (
        f"The fit did not converge in {fit.n_iter} steps: its objective, {fit.objective:.6g}, "
        f"may be {fit.gap:.1e} above the optimum, which is more than tol={tol:g} allows. "
        + remedies[fit.status]
    )
