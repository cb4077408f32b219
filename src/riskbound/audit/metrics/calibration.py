"""Whether forecasts come true as often as they say, in ten bins that are fixed beforehand."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from riskbound.bounds.methods.calibration import calibration_error
from riskbound.bounds.methods.estimate import Estimate
from riskbound.bounds.methods.ratios import Evidence, mean_of_first, ratio
from riskbound.bounds.summaries.points import Points
from riskbound.checks import Floats
from riskbound.results import Certificate

from .setting import Counted, Outcomes, Setting
from .statistic import Bundle, Statistic, hold_terms, read_terms

EDGES = np.arange(11) / 10


@dataclass(frozen=True, kw_only=True)
class BinnedCalibration(Statistic):
    """The binned calibration error of the positive class, or else of the likeliest class."""

    @property
    def summary_key(self) -> str:
        return "forecasts"

    def check(self, setting: Setting) -> None:
        self.refuse_dependent_rows(setting)
        self.refuse_many_strata(setting)

    def is_about_classes(self, setting: Setting) -> bool:
        return setting.positive is not None

    def target(self, setting: Setting) -> str:
        return super().target(setting) + " for the likeliest class" * (setting.positive is None)

    def summarise(self, rows: Outcomes, setting: Setting) -> Bundle:
        """Hold each bin's rows of the outcome minus the forecast, 1, and the outcome."""
        judged = rows.probabilities.argmax(axis=1) if setting.positive is None else setting.positive
        forecasts = np.minimum(rows.probabilities[np.arange(len(rows.truth)), judged], 1)
        happened, bins = rows.truth == judged, EDGES[1:-1].searchsorted(forecasts)
        n_strata = setting.n_classes if setting.stratified else 1

        def of_bin(at: int) -> Bundle:
            inside = bins == at
            # A unit's mean is over all its rows, so those outside the bin count as zeros.
            kept = np.arange(inside.size) if setting.by_unit else np.flatnonzero(inside)
            inside, events = inside[kept], happened[kept] & inside[kept]
            some = Outcomes(rows.truth, weights=rows.weights, units=rows.units)[kept]
            return hold_terms([events - forecasts[kept] * inside, inside, events], some, n_strata)

        return Bundle(list(map(of_bin, range(EDGES.size - 1))))

    def estimate(self, summary: Bundle, setting: Setting, counted: Counted) -> Estimate:
        return calibration_error(
            [one.parts for one in summary.parts], counted.strata, counted.counts
        )


@dataclass(frozen=True, kw_only=True)
class CalibrationBins(BinnedCalibration):
    """In each bin that has rows, the rate of the event minus the mean forecast."""

    def check(self, setting: Setting) -> None:
        """Every design has a bound on a ratio of means."""

    def curve(
        self, summary: Bundle, setting: Setting, counted: Counted, delta: float
    ) -> dict[float, Certificate]:
        claims = {}
        for terms, (low, high) in zip(summary.parts, pairwise(EDGES.tolist()), strict=True):
            draws = read_terms(terms, setting)
            possible = [self._possible(setting, at, low, high) for at in range(len(draws))]
            evidence, limits = Evidence(draws, possible, counted.strata), (-high, 1 - low)
            if not evidence.size or np.isnan(rate := evidence.observed((0, 0, 1), (0, 1, 0))):
                continue
            is_plain = setting.counts_rows and counted.strata is None
            found = mean_of_first(draws[0], limits) if is_plain else ratio(evidence, limits)
            ends = found.between(delta / len(summary.parts))
            claim = self.certificate(found, setting, delta, *ends, within=limits)
            where = f", among forecasts from {low:g} to {high:g},"
            claims[rate - found.value] = replace(claim, target=claim.target + where)
        return claims

    def _possible(self, setting: Setting, stratum: int, low: float, high: float) -> Points:
        is_known = setting.stratified is not None and setting.positive is not None
        events = [stratum == setting.positive] if is_known else [False, True]
        rows: Floats = np.array([[y - p, 1, y] for y in events for p in (low, high)] + [[0, 0, 0]])
        return Points.of_counts(rows * (setting.max_weight or 1.0))
