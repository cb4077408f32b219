"""What every formula must do: stay finite, move the right way, and ignore units and row order."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from theory_calls import FUNCTIONS, example_call, numbers_in

from riskbound import theory as th

WHOLE = {"n", "dimension", "n_functions", "rank", "n_draws"}
FEW = settings(max_examples=12)


def call(name, arguments):
    """Return the numbers of a result, or None if it refuses the arguments by name."""
    try:
        result = getattr(th, name)(**arguments)
    except ValueError as error:
        # Ours are sentences. Those of math and NumPy are not.
        if not str(error).endswith("."):
            raise
        return None
    fields = vars(result) if hasattr(result, "to_dict") else {"value": result}
    return {key: value for key, value in fields.items() if type(value) in (int, float)}


def times(name, arguments, key, factor):
    value = arguments[key]
    if key in WHOLE:
        # The exact answers for a coin, and Monte Carlo, take time in proportion.
        most = 3000 if name.startswith("coin") or key == "n_draws" else 1e18
        return max(round(min(value * factor, most)), 1)
    if key == "bounds":
        return value[0] * factor, value[1] * factor
    return value * factor if type(value) in (int, float) else np.multiply(value, factor)


def arrays_in(arguments):
    return [key for key, value in arguments.items() if isinstance(value, list | np.ndarray)]


def varied(data, name, decades):
    """Return the docstring's call, with some numbers moved by up to `decades` powers of ten."""
    arguments = dict(example_call(name))
    movable = numbers_in(arguments) + arrays_in(arguments) + ["bounds"] * ("bounds" in arguments)
    for key in data.draw(st.sets(st.sampled_from(movable))) if movable else ():
        if type(arguments[key]) is float and arguments[key] == 0:
            arguments[key] = 1e-3
        arguments[key] = times(name, arguments, key, 10 ** data.draw(st.floats(-decades, decades)))
    if "failure_chance" in arguments:
        delta = 10 ** -data.draw(st.floats(0.5, 1.3 + decades))
        arguments |= {"confidence_level": None, "failure_chance": delta}
    if name == "coin_sample_size":
        arguments["t"] = max(arguments["t"], 0.1)
    return arguments


def bounds_in(result):
    names = {"value", "radius", "mean_square", "upper", "excess_risk", "distance"}
    return np.array([value for key, value in result.items() if key in names], dtype=float)


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=25)
@given(data=st.data(), decades=st.sampled_from([1, 20, 150]))
def test_finite_input_gives_a_number_or_a_refusal(name, data, decades):
    result = call(name, varied(data, name, decades)) or {}
    assert all(value >= 0 for value in result.values())
    if result and name.endswith("_tail"):
        assert result["value"] <= 1


FALLING = {
    *("t", "n", "failure_chance", "growth", "curvature", "entropy", "gap", "convexity"),
}
RISING = {
    *("rho", "coefficient_bound", "norm_bound", "lipschitz", "dimension", "n_functions", "sigma"),
    *("variance", "sample_variance", "max_variance", "second_moment", "moment", "mean", "norm"),
    *("complexity", "log_covering_number", "fixed_point", "resolution", "scale", "sensitivity"),
    *("condition", "bad_chance", "diameter", "smoothness", "mean_smoothness", "tolerance"),
    *("distance_norm", "difference_norm", "total_norm", "largest_norm", "subgaussian_norm"),
    *("subexponential_norm", "deviation", "gradient_norm", "comparator_penalty", "rank", "radius"),
    *("expected_top", "dominating_mean", "factor", "eigenvalue", "divergence", "training_error"),
    *("robust_risk", "risk", "max_loss", "max_abs", "root_mean_square", "x_bound", "y_bound"),
}
# Where the general rule is reversed (−1) or does not apply (0).
EXCEPTIONS = {
    ("vc_log_growth", "n"): -1,
    ("local_rho", "n"): -1,
    ("good_set_mcdiarmid_width", "n"): -1,
    ("ball_log_covering_number", "resolution"): -1,
    ("expansion_sample_size", "variance"): -1,
    ("expansion_tail", "variance"): -1,
    ("lasso_growth", "coefficient_bound"): -1,
    # An exact binomial tail is a saw, and so is a count of shells.
    ("coin_tail", "n"): 0,
    ("coin_width", "n"): 0,
    ("uniform_bernstein_width", "n"): 0,
    ("local_bernstein_width", "n"): 0,
    ("uniform_bernstein_width", "failure_chance"): 0,
    ("local_bernstein_width", "failure_chance"): 0,
    ("local_rho", "failure_chance"): 0,
}
DIRECTIONS = [
    (name, key, direction)
    for name in FUNCTIONS
    for key in example_call(name)
    if (direction := ((key in RISING) - (key in FALLING)) * EXCEPTIONS.get((name, key), 1))
]


@pytest.mark.parametrize("name", sorted({name for name, *_ in DIRECTIONS}))
@FEW
@given(data=st.data(), factor=st.floats(1, 5))
def test_bounds_move_the_right_way(name, data, factor):
    arguments = varied(data, name, 1)
    if (before := call(name, arguments)) is None:
        return
    for key, direction in [row[1:] for row in DIRECTIONS if row[0] == name]:
        if (name, key) == ("minimizer_radius", "n") and arguments["bad_chance"]:
            continue  # Theorem 9 multiplies the bad chance by a power of n.
        if after := call(name, arguments | {key: times(name, arguments, key, factor)}):
            low, high = [bounds_in(before), bounds_in(after)][::direction]
            assert np.all(low <= high * (1 + 1e-9)), key


# The power of the unit in the result, and in each argument that has one.
UNITS = {
    "markov_tail": (0, {"t": 1, "mean": 1}),
    "moment_tail": (0, {"t": 1, "moment": 2}),
    "orlicz_norm": (1, {"values": 1}),
    "orlicz_tail": (0, {"t": 1, "norm": 1}),
    "subgamma_width": (1, {"variance": 2, "scale": 1}),
    "hoeffding_tail": (0, {"t": 1, "sigma": 1}),
    "hoeffding_width": (1, {"bounds": 1}),
    "union_width": (1, {"sigma": 1}),
    "bernstein_width": (1, {"bounds": 1, "variance": 2}),
    "empirical_bernstein_width": (1, {"bounds": 1, "sample_variance": 2}),
    "hilbert_bernstein_width": (1, {"root_mean_square": 1, "norm_bound": 1}),
    "convex_lipschitz_tail": (0, {"t": 1, "bounds": 1}),
    "variance_tail": (0, {"t": 2, "variance": 2, "bounds": 1}),
    "standard_deviation_tail": (0, {"t": 1, "bounds": 1}),
    "standard_deviation_width": (1, {"bounds": 1}),
    "top_eigenvalue_tail": (0, {"t": 2, "expected_top": 2, "norm_bound": 1}),
    "eigenvalue_tail": (0, {"t": 2, "expected_top": 2, "norm_bound": 1}),
    "top_eigenvalue_bound": (2, {"eigenvalue": 2, "norm_bound": 1}),
    "top_singular_value_tail": (0, {"t": 1, "norm_bound": 1}),
    "rademacher_complexity": (1, {"loss_matrix": 1}),
    "linear_rademacher_complexity": (2, {"X": 1, "coefficient_bound": 1}),
    "linear_rademacher_bound": (2, {"X": 1, "coefficient_bound": 1}),
    "covering_rademacher_bound": (1, {"max_abs": 1, "resolution": 1}),
    "contraction_bound": (2, {"complexity": 1, "lipschitz": 1}),
    "symmetrization_bound": (1, {"complexity": 1}),
    "rademacher_width": (1, {"complexity": 1, "bounds": 1}),
    "bousquet_width": (1, {"complexity": 1, "max_variance": 2, "bounds": 1}),
    "uniform_bernstein_width": (
        1,
        {"complexity": 1, "variance": 2, "max_variance": 2, "bounds": 1},
    ),
    "ball_log_covering_number": (0, {"resolution": 1, "lipschitz": 1}),
    "variance_expansion": (1, {"values": 1}),
    "expansion_tail": (0, {"variance": 2, "bounds": 1}),
    "covering_bernstein_width": (1, {"sample_variance": 2, "bounds": 1, "resolution": 1}),
    "covering_risk_bound": (1, {"robust_risk": 1, "bounds": 1, "resolution": 1}),
    "covering_oracle_bound": (1, {"risk": 1, "variance": 2, "bounds": 1, "resolution": 1}),
    "fast_rate_tolerance": (1, {"lipschitz": 1, "growth": 1}),
    "localization_radius": (0, {"tolerance": 1, "growth": 1}),
    "localized_deviation_tail": (0, {"t": 1, "lipschitz": 1}),
    "mcdiarmid_width": (1, {"total_norm": 1, "largest_norm": 1}),
    "good_set_mcdiarmid_width": (1, {"difference_norm": 1}),
    "stability_distance": (0, {"mean_smoothness": 1, "growth": 1}),
    "minimizer_distance": (0, {"mean_smoothness": 1, "growth": 1}),
    "stability_radius": (1, {"smoothness": 1}),
    "minimizer_moment": (2, {"condition": 1, "diameter": 1}),
    "minimizer_radius": (1, {"condition": 1, "diameter": 1}),
    "quadratic_minimizer_radius": (1, {"condition": 1, "diameter": 1}),
    "matrix_bernstein_tail": (0, {"t": 1, "variance": 2, "scale": 1}),
    "covariance_tail": (0, {"t": 2, "subgaussian_norm": 1}),
    "covariance_width": (2, {"subgaussian_norm": 1}),
    "davis_kahan_angle": (0, {"gap": 2, "subgaussian_norm": 1}),
    "eigenvector_error": (0, {"gap": 2, "subgaussian_norm": 1}),
    "hadamard_barycenter_error": (1, {"distance_norm": 1}),
    "euclidean_mean_error": (1, {"subexponential_norm": 1}),
    "wasserstein_barycenter_error": (1, {"variance": 2}),
    "entropic_barycenter_error": (0, {"diameter": 1, "entropy": 2}),
    "oracle_inequality": (1, dict.fromkeys(["deviation", "curvature", "gradient_norm"], 1)),
    "fixed_design_oracle": (2, {"sigma": 1, "comparator_penalty": 2}),
    "random_design_oracle": (2, {"X": 1, "y": 1, "x_bound": 1, "y_bound": 1}),
}


@pytest.mark.parametrize("name", UNITS)
@settings(max_examples=6)
@given(power=st.floats(-30, 30))
def test_a_change_of_units_changes_nothing_else(name, power):
    (degree, degrees), arguments, unit = UNITS[name], example_call(name), 10**power
    moved = {key: times(name, arguments, key, unit**k) for key, k in degrees.items()}
    before, after = (bounds_in(call(name, arguments | change))[0] for change in ({}, moved))
    assert after / unit**degree == pytest.approx(before, rel=1e-9)


@pytest.mark.parametrize("name", [name for name in UNITS if "bounds" in UNITS[name][1]])
@FEW
@given(shift=st.integers(-1000, 1000))
def test_only_the_width_of_the_range_matters(name, shift):
    arguments = example_call(name)
    risks = {key: arguments[key] + shift for key in ("risk", "robust_risk") if key in arguments}
    moved = risks | {"bounds": tuple(end + shift for end in arguments["bounds"])}
    before, after = (call(name, arguments | change)["value"] for change in ({}, moved))
    assert after - shift * len(risks) == pytest.approx(before)


TABLES = arrays(float, st.tuples(st.integers(1, 7), st.integers(1, 3)), elements=st.integers(-9, 9))
OF_ROWS = {
    "rademacher_complexity": lambda X: th.rademacher_complexity(X).estimate,
    "linear_rademacher_complexity": lambda X: th.linear_rademacher_complexity(X).estimate,
    "linear_rademacher_bound": th.linear_rademacher_bound,
    "orlicz_norm": lambda X: th.orlicz_norm(X[:, 0]),
    "variance_expansion": lambda X: th.variance_expansion(X[:, 0], rho=2).lower,
    "lasso_hoffman_constant": lambda X: th.lasso_hoffman_constant(X, penalty=1),
    "lasso_growth": lambda X: th.lasso_growth(X, penalty=1, target_norm=1, coefficient_bound=1),
}


@pytest.mark.parametrize("name", OF_ROWS)
@FEW
@given(X=TABLES, data=st.data())
def test_rows_may_come_in_any_order_and_are_left_alone(name, X, data):
    X.setflags(write=False)
    order = data.draw(st.permutations(range(len(X))))
    assert OF_ROWS[name](X[order]) == pytest.approx(OF_ROWS[name](X))


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.integers(0, 4)), min_size=1), st.floats(1, 4))
def test_weights_are_repeats(rows, order):
    values, repeats = np.array([*rows, (1, 1)]).T
    weighted = th.orlicz_norm(values, order=order, sample_weight=repeats)
    repeated = th.orlicz_norm(values.repeat(repeats.astype(int)), order=order)
    assert weighted == pytest.approx(repeated)


@given(st.floats(1e-100, 1e100))
def test_fixed_point_of_a_root_at_any_size(size):
    assert th.subroot_fixed_point(lambda r: math.sqrt(size) * math.sqrt(r)) / size == pytest.approx(
        1
    )


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("fast_rate_tolerance", {"growth_radius": 1e3, "growth_exponent": 300}),
        ("davis_kahan_angle", {"gap": 1e-100, "subgaussian_norm": 1e120}),
        ("eigenvector_error", {"gap": 1e-100, "subgaussian_norm": 1e120}),
        ("lasso_error", {"penalty": 1e-100}),
        ("lasso_error", {"target_subgaussian_norm": 1e90}),
        ("random_design_oracle", {"x_bound": 1e-200}),
        ("expansion_sample_size", {"variance": 1e-310}),
    ],
)
def test_numbers_that_leave_the_floats(name, change):
    assert all(value >= 0 for value in (call(name, example_call(name) | change) or {}).values())
