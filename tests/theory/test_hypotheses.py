"""Inputs outside a result's hypotheses are refused, by name."""

import ast
import json
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from theory_calls import FUNCTIONS, example_call, numbers_in

from riskbound import theory as th


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_number_is_checked(name):
    function, arguments = getattr(th, name), example_call(name)
    for key in numbers_in(arguments):
        for bad, error in (
            (math.nan, ValueError),
            (-1, ValueError),
            ("1", TypeError),
            (True, TypeError),
        ):
            with pytest.raises(error, match=rf"\b{key}\b"):
                function(**arguments | {key: bad})
    if "confidence_level" in arguments:
        arguments = arguments | {"confidence_level": None}
        for key, bad in (
            ("confidence_level", 0.05),
            ("confidence_level", 1),
            ("failure_chance", 0.95),
            ("failure_chance", 0),
        ):
            with pytest.raises(ValueError, match=key):
                function(**arguments | {key: bad})
        with pytest.raises(ValueError, match="not both"):
            function(**arguments | {"confidence_level": 0.9, "failure_chance": 0.1})


@pytest.mark.parametrize("name", FUNCTIONS)
def test_narrow_numpy_numbers_give_the_same_plain_result(name):
    function, arguments = getattr(th, name), example_call(name)
    narrow = {key: np.float32(arguments[key]) for key in numbers_in(arguments)}
    if narrow.get("rho", 0) > 100:
        # Those examples sit on the least ρ allowed, which rounding would cross.
        narrow["rho"] *= 2
    found = function(**arguments | narrow)
    expected = function(**arguments | {key: float(value) for key, value in narrow.items()})
    if hasattr(found, "to_dict"):
        found, expected = found.to_dict(), expected.to_dict()
    assert json.dumps(found, allow_nan=False) == json.dumps(expected)


REFUSALS = [
    ("sensitivity_tail", {"max_drop": None}, "needs f − infₖ f ≤ 1"),
    ("sensitivity_tail", {"max_drop": 1.5}, "f − infₖ f ≤ 1 for the lower tail"),
    ("sensitivity_tail", {"side": "both"}, "side must be one of"),
    ("self_bounding_tail", {"factor": 0.5, "side": "lower", "max_drop": 1}, "factor ≥ 1"),
    ("dominated_tail", {"factor": 0.5}, "factor ≥ 1"),
    ("square_drop_tail", {"max_square_drop": 2}, "f² − infₖ f² ≤ 1"),
    ("hoeffding_width", {"bounds": (0, math.inf)}, "a finite range"),
    ("hoeffding_width", {"n": 2.5}, "n must be a whole number"),
    ("bernstein_width", {"variance": 0.26}, "allow at most 0.25"),
    ("empirical_bernstein_width", {"n": 1}, "at least 2"),
    ("empirical_bernstein_width", {"n": 2, "sample_variance": 0.51}, "allow at most 0.5"),
    ("hilbert_bernstein_width", {"root_mean_square": 4}, "‖g‖ ≤ norm_bound"),
    ("standard_deviation_tail", {"method": "audibert", "side": "upper"}, "only the lower tail"),
    ("chernoff_tail", {"log_mgf": math.exp}, "log_mgf(0) = 0"),
    ("chernoff_tail", {"log_mgf": lambda tilt: tilt and math.inf}, "max_tilt"),
    ("orlicz_norm", {"order": 0.5}, "order"),
    ("binary_kl", {"p": 1.1}, "at most 1"),
    ("vc_bound", {"training_error": 1.1}, "training_error"),
    (
        "rademacher_complexity",
        {"loss_matrix": [[1, 2], [3, math.nan]]},
        "loss_matrix contains NaN at [1, 1]",
    ),
    (
        "rademacher_complexity",
        {"loss_matrix": np.ma.masked_equal([[1], [2]], 2)},
        "masked at row 1",
    ),
    ("rademacher_complexity", {"loss_matrix": [1, 2]}, "must be a matrix"),
    ("rademacher_complexity", {"loss_matrix": [[1, 2], [3]]}, "rows of equal length"),
    ("linear_rademacher_complexity", {"order": 0.5}, "order"),
    ("coin_width", {"n": 10**8}, "at most 10,000,000 tosses"),
    ("coin_sample_size", {"t": 1e-200}, "tosses"),
    ("sine_frequency", {"labels": [1, 0]}, "labels of −1 or 1; got row=1"),
    ("sine_frequency", {"labels": [1] * 15}, "at most 14"),
    ("expansion_tail", {"n": 175}, "which is 176"),
    ("expansion_sample_size", {"variance": 0}, "variance"),
    ("covering_risk_bound", {"rho": 105}, "rho ≥ 9t, which is 105.2602227"),
    ("uniform_bernstein_width", {"max_variance": 0.01}, "variance ≤ max_variance"),
    ("local_bernstein_width", {"n": 2}, "t < n"),
    ("covering_risk_bound", {"robust_risk": 1.1}, "robust_risk from 0 to 1"),
    ("local_rho", {"n": 3}, "t < n"),
    ("local_rho", {"max_loss": 0.5}, "max_loss ≥ 1"),
    ("local_rho", {"fixed_point": 0}, "fixed_point"),
    ("local_risk_bound", {"rho": 3691}, "which is 3691.378372"),
    ("local_oracle_bound", {"confidence_level": 0.95}, "rho ≥ 360M"),
    ("subroot_fixed_point", {"psi": lambda r: r / 2}, "psi(r)/√r never rises"),
    ("subroot_fixed_point", {"psi": lambda r: 1 / (1 + r)}, "never falls"),
    ("subroot_fixed_point", {"psi": lambda r: 0}, "above 0"),
    ("localization_radius", {"tolerance": 0.6}, "tolerance ≤ growth·growth_radius^γ/2"),
    ("fast_rate_tolerance", {"n": 100}, "takes more rows"),
    ("fast_rate_tolerance", {"growth_exponent": 1}, "above 1"),
    ("fast_rate_tolerance", {"local_complexity": 0.1}, "local_complexity"),
    ("mcdiarmid_width", {"largest_norm": 2}, "total_norm ≥ largest_norm"),
    ("minimizer_moment", {"smoothness_exponent": 2}, "growth_exponent > smoothness_exponent"),
    ("minimizer_radius", {"growth_exponent": 3}, "smoothness_exponent < 2"),
    ("wasserstein_barycenter_error", {"smoothness": 1.9}, "smoothness − convexity < 1"),
    ("wasserstein_barycenter_error", {"convexity": 1.1}, "convexity ≤ 1 ≤ smoothness"),
    ("eigenvector_error", {"gap": 2}, "gap ≤ subgaussian_norm²"),
    ("eigenvector_error", {"dimension": 1}, "dimension"),
    ("lasso_hoffman_constant", {"A": np.eye(5)}, "at most 4 features"),
    ("lasso_hoffman_constant", {"A": np.ones((200, 4))}, "subsets of rows"),
    ("lasso_growth", {"coefficient_bound": 0.5}, "coefficient_bound > target_norm²"),
    ("lasso_error", {"feature_moments": np.ones((2, 2)) / 4}, "positive definite"),
    ("lasso_error", {"feature_moments": [[1, 0.1], [0, 1]]}, "symmetric"),
    ("lasso_error", {"feature_moments": [[1, 0]]}, "square"),
    ("lasso_error", {"feature_moments": [[2]]}, "largest_feature_moment"),
    ("lasso_error", {"target_moment": 2}, "target_moment=2"),
    ("oracle_inequality", {"absorbed": 1}, "below 1"),
    ("oracle_inequality", {"curvature": 0}, "curvature"),
    ("fixed_design_oracle", {"rank": 201}, "rank ≤ n"),
    ("random_design_oracle", {"x_bound": 0.9}, "‖x‖ ≤ x_bound; got row=0"),
    ("random_design_oracle", {"y_bound": 0.4}, "|y| ≤ y_bound"),
    ("random_design_oracle", {"X": [[1.0]], "y": [0.5]}, "curvature"),
]


@pytest.mark.parametrize(("name", "change", "message"), REFUSALS, ids=[row[0] for row in REFUSALS])
def test_refusal_names_the_hypothesis(name, change, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        getattr(th, name)(**example_call(name) | change)


def test_an_infinite_bound_says_so():
    bounds = th.eigenvector_error(10, dimension=2, gap=1, subgaussian_norm=1)
    assert str(bounds).startswith("No radius")
    assert bounds.to_dict()["radius"] is None


def test_importing_is_light():
    code = "import sys, riskbound; riskbound.theory.vc_bound; print(sorted(sys.modules))"
    loaded = ast.literal_eval(subprocess.check_output([sys.executable, "-c", code], text=True))
    assert not {"scipy.stats", "scipy.optimize", "scipy.special", "sklearn"} & set(loaded)


def test_every_public_name_is_in_a_table_of_the_manual():
    page = (Path(__file__).parents[2] / "docs/methods/inequalities.md").read_text("utf-8")
    tables = "\n".join(line for line in page.splitlines() if line.startswith("|"))
    assert [name for name in th.__all__ if f"`{name}`" not in tables] == []
