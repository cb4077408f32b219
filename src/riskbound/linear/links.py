"""From scores to predictions, with NumPy alone so that a saved model starts quickly.

Scores have shape (n_rows, n_scores). Only "softmax" has more than one score a row.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, InputError, check_vector, name_row


class Link(NamedTuple):
    """A map from scores to each row's quantity, or to its position among the classes."""

    from_scores: Callable[[Floats], NDArray[Any]]
    gives_probabilities: bool = False
    takes_exposure: bool = False

    def predict(self, scores: Floats, exposure: Floats | None = None) -> NDArray[Any]:
        """Return the predictions, times a checked `exposure` if there is one."""
        values = self.from_scores(scores)
        return values if exposure is None else values * exposure


def _by_sign(scores: Floats) -> NDArray[np.intp]:
    return (scores[:, 0] > 0).astype(np.intp)


# Model files hold these names.
LINKS = {
    "identity": Link(lambda scores: scores[:, 0]),
    "log": Link(lambda scores: np.exp(scores[:, 0]), takes_exposure=True),
    "logit": Link(_by_sign, gives_probabilities=True),
    "softmax": Link(lambda scores: scores.argmax(axis=1), gives_probabilities=True),
    "sign": Link(_by_sign),
}


def probabilities(scores: Floats) -> Floats:
    """Return each class's probability. A lone score is the second class's log-odds."""
    if scores.shape[1] == 1:
        return _two_chances(scores[:, 0])
    lines = _below_largest(scores)
    np.exp(lines, out=lines)
    lines /= lines.sum(axis=0)
    return lines.T


def log_probabilities(scores: Floats) -> Floats:
    """Return the logarithms of `probabilities`, with no underflow."""
    lines = _below_largest(scores)
    lines -= np.log(np.exp(lines).sum(axis=0))
    return lines.T


def check_exposure(
    exposure: Any, n_rows: int, link: str, *, allow_zero: bool = False
) -> Floats | None:
    """Return each row's exposure, from a number or from one for each row."""
    if exposure is None:
        return None
    if not LINKS[link].takes_exposure:
        raise InputError(
            "exposure multiplies a predicted mean, so it needs a loss with a log link, such as "
            "'poisson'. To count some rows more than others, use sample_weight."
        )
    given = np.full(n_rows, exposure) if np.isscalar(exposure) else exposure
    values = check_vector(given, "exposure", n_rows=n_rows)
    row = values.argmin()
    if values[row] < 0 or not (values[row] or allow_zero):
        wanted = "zero or more" if allow_zero else "above zero. Drop the rows that have none"
        raise InputError(f"exposure is {values[row]:g} at {name_row(row)}; it must be {wanted}.")
    return values


def _two_chances(log_odds: Floats) -> Floats:
    """Return 1/(1 + odds) and 1/(1 + 1/odds), so that a small chance keeps its digits."""
    lines = np.empty((2, log_odds.size))
    with np.errstate(over="ignore", divide="ignore"):
        np.divide(1, np.exp(log_odds, out=lines[0]), out=lines[1])
    lines += 1
    return np.divide(1, lines, out=lines).T


def _below_largest(scores: Floats) -> Floats:
    # With a line for each class, the sums over classes run along memory.
    single = scores.shape[1] == 1
    lines: Floats = np.vstack([np.zeros(len(scores)), scores.T]) if single else scores.T.copy()
    lines -= lines.max(axis=0)
    return lines
