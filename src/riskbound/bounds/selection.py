"""Choosing one of several candidates, and certifying it on the same rows."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from riskbound.checks import Floats, InputError, check_aligned, check_columns, check_number
from riskbound.results import Certificate, Selection, Side

from .question import MeanQuestion
from .ranges import Range
from .summaries.bins import Bins
from .summaries.units import hold_draws, read_units

_FIXED_CANDIDATES = "the columns, and their order, were fixed without looking at these rows"


def select(
    loss_matrix: Any,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    units: object = None,
    confidence_level: float = 0.95,
    method: str = "gaffke",
    variance_penalty: float | None = None,
    higher_is_better: bool = False,
) -> Selection:
    """Choose the candidate with the lowest certified mean loss.

    The candidates share the chance of failure, so all their bounds hold together, and the
    winner's is not flattered by the choice. It is not certified to be the best; see `compare`.

    Parameters
    ----------
    loss_matrix : array-like of shape (n_rows, n_candidates), data frame or dict of columns
        Each candidate's losses on the same held-out rows.
    bounds, cap
        As in `compare`.
    units, confidence_level, method
        As in `mean_bound`. With "empirical_bernstein", this is Maurer and Pontil's sample
        variance penalisation, at the penalty that minimises their bound.
    variance_penalty : float, optional
        Choose the lowest mean + variance_penalty·√(variance/n) instead. The bounds are the same.
    higher_is_better : bool, default=False
        Set it if the values are scores. They are then bounded from below, and the highest wins.

    Returns
    -------
    Selection

    Examples
    --------
    >>> from riskbound import select
    >>> losses = {"erratic": [0, 0.96] * 500, "steady": [0.5] * 1000}
    >>> print(select(losses, bounds=(0, 1)).certificate.statement)
    With 95% confidence the mean loss of column steady is at most 0.5019.
    """
    if variance_penalty is not None:
        variance_penalty = check_number(variance_penalty, "variance_penalty", low=0)
    candidates = _Candidates(
        loss_matrix,
        Range.for_deciding(bounds, cap),
        units,
        confidence_level,
        method,
        higher_is_better,
    )
    certificates, scores, sign = {}, [], -1 if higher_is_better else 1
    for column, sample, certificate in candidates.certify(n_claims=len(candidates.columns)):
        certificates[column], score = certificate, sign * getattr(certificate, certificate.side)
        if variance_penalty is not None:
            error = sample.deviation() / math.sqrt(sample.size)
            score = sign * certificate.estimate + variance_penalty * error
        scores.append((score, sign * certificate.estimate))
    index = scores.index(min(scores))
    return Selection(index=index, column=list(certificates)[index], certificates=certificates)


def control_risk(
    loss_matrix: Any,
    limit: float,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    units: object = None,
    confidence_level: float = 0.95,
    method: str = "gaffke",
) -> Selection | None:
    """Find the boldest candidate whose mean loss is certified to be at most `limit`.

    The columns are tested in the order given, each at the full level. The search stops at the
    first that fails, and returns the one before it. Many columns therefore cost nothing, and the
    risk need not rise steadily along them.

    Parameters
    ----------
    loss_matrix : array-like of shape (n_rows, n_candidates), data frame or dict of columns
        Each candidate's losses on the same held-out rows, **safest first**.
    limit : float
        The largest acceptable mean loss.
    bounds, cap
        As in `compare`.
    units, confidence_level, method
        As in `mean_bound`.

    Returns
    -------
    Selection or None
        None if the first column fails. The certificate's `upper` is `limit`: the column's own,
        lower bound does not survive its having been chosen.

    Examples
    --------
    >>> import numpy as np
    >>> from riskbound import control_risk
    >>> scores = np.linspace(0, 1, 1000)  # of cases that should raise no alarm
    >>> alarms = {threshold: scores > threshold for threshold in [0.99, 0.98, 0.97, 0.96, 0.95]}
    >>> control_risk(alarms, 0.05).column
    0.97
    """
    declared = Range.for_deciding(bounds, cap)
    low, high = declared.limits
    limit = check_number(limit, "limit", low=low, high=high, open_low=True, open_high=True)
    candidates = _Candidates(loss_matrix, declared, units, confidence_level, method)
    chosen = None
    for index, (column, _, certificate) in enumerate(candidates.certify(n_claims=1)):
        if certificate.upper > limit:
            break
        claim = {column: replace(certificate, upper=limit)}
        chosen = Selection(index=index, column=column, certificates=claim)
    return chosen


class _Candidates:
    """The columns of a loss matrix. All are checked at once, but only one is held as floats."""

    def __init__(
        self,
        loss_matrix: Any,
        declared: Range,
        units: object,
        confidence_level: float,
        method: str,
        higher_is_better: bool = False,
    ) -> None:
        side: Side = "lower" if higher_is_better else "upper"
        self._noun = "score" if higher_is_better else "loss"
        question = MeanQuestion.within(declared, confidence_level, side=side, method=method)
        self._question = replace(question, assumptions=(_FIXED_CANDIDATES,))
        self._declared = declared
        self.columns = check_columns(loss_matrix, "loss_matrix")
        check_aligned(loss_matrix=loss_matrix, units=units)
        sizes = {self._read(column).size: column for column in self.columns}
        if len(sizes) > 1:
            found = " and ".join(f"{size:,} in {column!r}" for size, column in sizes.items())
            raise InputError(f"loss_matrix needs the same rows in every column; got {found}.")
        self._units = read_units(units, next(iter(sizes)))

    def certify(self, *, n_claims: int) -> Iterator[tuple[Hashable, Bins, Certificate]]:
        """Yield each column's name, independent draws and certificate, in order."""
        for column in self.columns:
            target = self._declared.name(f"the mean {self._noun} of column {column}")
            question = replace(self._question, target=target, n_claims=n_claims)
            sample = hold_draws(self._read(column), self._units).bins()
            yield (
                column,
                sample,
                question.over(self._units is not None).answer(sample, 1 / n_claims),
            )

    def _read(self, column: Hashable) -> Floats:
        return self._declared.read(self.columns[column], f"loss_matrix column {column!r}")
