"""`riskbound demo`: the default model of a simulated table, whose true terms are known."""

from dataclasses import replace

import numpy as np
import polars as pl

from riskbound.linear.fitting import FitSettings
from riskbound.progress import Progress
from riskbound.table_model.holdout.findings import ClaimSettings
from riskbound.table_model.holdout.fitting import HoldoutSettings, fit_and_certify, hold_out
from riskbound.table_model.summary import summarise_model
from riskbound.table_model.training_set import Roles
from riskbound.tables.frames import table_from_frame
from riskbound.tables.options import ReadOptions

_ROWS, _TERMS_SHOWN = 10_000, 4
_STORY = f"""\
Will a delivery be late? This table has {_ROWS:,} simulated deliveries, with text and gaps.
The risk peaks at lunch and at dinner, and distance matters far more by bicycle than by van.
The model is told none of that.
"""


def run(progress: Progress) -> None:
    table, holdout = table_from_frame(_deliveries(), ReadOptions(), progress), HoldoutSettings()
    data = hold_out(table, Roles(target="late"), None, "pairs", holdout)
    settings, claims = FitSettings(loss="logistic"), ClaimSettings()
    report = fit_and_certify(data, settings, None, holdout, None, claims, n_rows=_ROWS)
    summary = summarise_model(report.trained.as_model(holdout.seed))
    print(_STORY, report, "", replace(summary, terms=summary.terms[:_TERMS_SHOWN]), sep="\n")
    print("\nNow try your own table:")
    print("  riskbound fit data.csv --target COLUMN --out model.json --report page.html")


def _deliveries() -> pl.DataFrame:
    rng = np.random.default_rng(0)
    hour, km = rng.integers(8, 24, _ROWS), rng.gamma(3, 1.2, _ROWS).round(1)
    vehicle, rain = rng.integers(0, 3, _ROWS), rng.exponential(2, _ROWS).round(1)
    rush = np.exp(-np.square(hour - 12.5) / 2) + 1.5 * np.exp(-np.square(hour - 19) / 3)
    risk = 3 * rush + np.array([1.0, 0.3, 0.0])[vehicle] * (km - 3) + 0.2 * rain - 3
    return pl.DataFrame(
        {
            "hour": hour,
            "distance": km,
            "vehicle": np.array(["bicycle", "scooter", "van"])[vehicle],
            "rain": np.where(rng.random(_ROWS) < 0.1, np.nan, rain),
            "late": np.where(rng.logistic(size=_ROWS) < risk, "yes", "no"),
        }
    )
