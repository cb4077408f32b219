"""Reference values, each matched to all the digits given."""

import math
from decimal import Decimal

import numpy as np
import pytest

from riskbound import ChiSquare
from riskbound import theory as th

A = np.arange(100) / 200
MEAN, SAMPLE_VARIANCE = A.mean(), A.var(ddof=1)
UNIT = {"bounds": (0, 1)}
DOWN = {"side": "lower", "max_drop": 1}
BALL = {"expected_top": 50, "norm_bound": 1}
COVER = {"log_covering_number": math.log(1000), "resolution": 0, "rho": 105.2602227, **UNIT}
LOCAL = {"max_loss": 1, "fixed_point": 1e-5}
LINEAR = {"lipschitz": 1, "growth": 1, "growth_radius": 1, "local_complexity": "linear"}
EIGEN = {"dimension": 2, "gap": 1, "subgaussian_norm": 1}
lasso = {"target_moment": 1, "feature_subgaussian_norm": 1, "target_subgaussian_norm": 1}
WIDE = {"condition": 2, "bad_chance": 1e-4, "diameter": 1}
TILTED = {"deviation": 0.2, "gradient_norm": 0.5, "curvature": 2, "comparator_penalty": 0.3}

MAURER = [
    ("0.0111090", lambda: th.sensitivity_tail(3, sensitivity=1)),
    ("0.1053992", lambda: th.sensitivity_tail(3, sensitivity=1, **DOWN)),
    ("0.1888756", lambda: th.self_bounding_tail(10, mean=10, factor=2)),
    ("0.0820850", lambda: th.self_bounding_tail(10, mean=10, factor=2, **DOWN)),
    ("0.4028903", lambda: th.dominated_tail(10, dominating_mean=10, factor=2)),
    ("0.3678794", lambda: th.dominated_tail(10, dominating_mean=10, factor=2, **DOWN)),
    ("0.3246525", lambda: th.square_drop_tail(3, sensitivity=1, max_square_drop=1)),
    ("0.3698873", lambda: MEAN + th.hoeffding_width(100, **UNIT)),
    ("0.2921021", lambda: MEAN + th.bernstein_width(100, variance=0.02, **UNIT)),
    ("0.0841630", lambda: th.variance_tail(0.1, 100, variance=0.2, **UNIT)),
    ("0.3910653", lambda: SAMPLE_VARIANCE**0.5 + th.standard_deviation_width(100, **UNIT)),
    ("0.1380692", lambda: th.standard_deviation_tail(0.2, 100, **UNIT)),
    ("0.8728814", lambda: th.standard_deviation_tail(0.2, 100, method="audibert", **UNIT)),
    ("0.2205898", lambda: th.standard_deviation_tail(0.2, 100, method="u-statistic", **UNIT)),
    (
        "0.3738438",
        lambda: MEAN + th.empirical_bernstein_width(100, sample_variance=SAMPLE_VARIANCE, **UNIT),
    ),
    ("0.4345982", lambda: th.top_eigenvalue_tail(20, **BALL)),
    ("0.3678794", lambda: th.top_eigenvalue_tail(20, side="lower", **BALL)),
    ("20.8604162", lambda: th.top_eigenvalue_bound(50, norm_bound=1, side="lower")),
    ("98.6146571", lambda: th.top_eigenvalue_bound(50, norm_bound=1)),
    ("0.2147112", lambda: th.eigenvalue_tail(40, **BALL)),
    ("0.1888756", lambda: th.eigenvalue_tail(40, side="lower", **BALL)),
    ("0.3246525", lambda: th.top_singular_value_tail(3, norm_bound=1)),
]
NOTEBOOK = [
    ("0.2500000", lambda: th.markov_tail(4, mean=1)),
    ("0.2500000", lambda: th.moment_tail(2, moment=1)),
    ("0.0111090", lambda: th.chernoff_tail(3, log_mgf=lambda tilt: tilt**2 / 2)),
    ("0.2706706", lambda: th.hoeffding_tail(0.1, 100, sigma=0.5)),
    ("0.0727895", lambda: th.union_width(1000, sigma=0.5, n_functions=1000)),
    ("0.2000000", lambda: th.symmetrization_bound(0.1)),
    ("0.2387023", lambda: th.rademacher_width(1000, complexity=0.1, empirical=False, **UNIT)),
    ("0.3161068", lambda: th.rademacher_width(1000, complexity=0.1, **UNIT)),
    ("0.2500000", lambda: th.rademacher_complexity(np.eye(4)).estimate),
    ("0.4267767", lambda: th.linear_rademacher_complexity(np.eye(2)[[0, 0, 1, 1]]).estimate),
    ("0.3750000", lambda: th.coin_rademacher_complexity(4)),
    ("0.0795892", lambda: th.coin_rademacher_complexity(100)),
    ("0.1962866", lambda: th.vc_bound(0.1, 10_000, dimension=10)),
    ("0.1284209", lambda: th.binary_kl_inverse(0.1, (10 * math.log(25) + math.log(640)) / 1e4)),
    ("0.1354684", lambda: th.binary_kl_inverse(0.1, (50 + math.log(4000)) / 1e4)),
]
DUCHI_NAMKOONG = [
    ("2.5773503", lambda: ChiSquare(rho=2).worst_case([0, 1, 2, 3]).value),
    ("2.6180340", lambda: th.variance_expansion([0, 1, 2, 3], rho=2).upper),
    ("2.0590170", lambda: th.variance_expansion([0, 1, 2, 3], rho=0.5).upper),
    ("176.0", lambda: th.expansion_sample_size(variance=0.25, rho=1, **UNIT)),
    ("0.0183156", lambda: th.expansion_tail(176, variance=0.25, rho=1, **UNIT)),
    ("105.2602227", lambda: th.covering_rho(log_covering_number=math.log(1000))),
    ("0.0385954", lambda: th.covering_risk_bound(0, 10_000, **COVER)),
    ("0.2537207", lambda: th.covering_oracle_bound(0.1, 10_000, variance=0.09, **COVER)),
    ("3691.378372", lambda: th.local_rho(10**6, **LOCAL)),
    ("3691.378372", lambda: th.local_rho(10**6, oracle=True, confidence_level=0.9, **LOCAL)),
    ("0.1664412", lambda: th.local_risk_bound(0.1, 10**6, rho=3691.378372, **LOCAL)),
    (
        "0.3209403",
        lambda: th.local_oracle_bound(
            0.1, 10**6, variance=0.09, rho=3691.378372, confidence_level=0.9, **LOCAL
        ),
    ),
    ("0.0256000", lambda: th.fast_rate_tolerance(10_000, rho=2, **LINEAR)),
]
# Where a sample may be bad, the chance of failure is the paper's δ plus its p.
ESCANDE = [
    ("17.5529", lambda: th.mcdiarmid_width(total_norm=1, largest_norm=1)),
    ("1.29185", lambda: th.mcdiarmid_width(total_norm=0.1, largest_norm=0.01, failure_chance=0.01)),
    ("1.02240", lambda: th.good_set_mcdiarmid_width(100, difference_norm=0.01)),
    (
        "1.42240",
        lambda: th.good_set_mcdiarmid_width(
            100, difference_norm=0.01, bad_chance=0.01, failure_chance=0.06
        ),
    ),
    ("0.200000", lambda: th.stability_distance(0.1, growth=1)),
    ("0.215443", lambda: th.stability_distance(0.1, growth=2, growth_exponent=2.5)),
    (
        "2.63449",
        lambda: th.minimizer_moment(100, condition=1, bad_chance=0.01, growth_exponent=2.5),
    ),
    ("0.640000", lambda: th.minimizer_moment(100, condition=1)),
    ("1.616000", lambda: th.minimizer_moment(1000, **WIDE)),
    ("2.84481", lambda: th.minimizer_radius(100, condition=1)),
    ("1.71194", lambda: th.minimizer_radius(10**6, condition=1, growth_exponent=2.5)),
    ("0.0423630", lambda: th.minimizer_radius(10**4, condition=1, smoothness_exponent=1.5)),
    ("3.80897", lambda: th.quadratic_minimizer_radius(100, condition=1)),
    ("5.83405", lambda: th.quadratic_minimizer_radius(1000, failure_chance=0.0101, **WIDE)),
    ("0.0482745", lambda: th.stability_radius(10**4, smoothness=1, growth=0.2)),
    ("0.193098", lambda: th.stability_radius(100, smoothness=2, growth=1)),
    ("2.30536", lambda: th.hadamard_barycenter_error(1000, distance_norm=1).radius),
    ("0.256000", lambda: th.hadamard_barycenter_error(1000, distance_norm=1).mean_square),
    (
        "0.427039",
        lambda: (
            th.hadamard_barycenter_error(10**4, distance_norm=0.5, confidence_level=0.99).radius
        ),
    ),
    ("0.799999", lambda: th.covariance_width(1000, dimension=2, subgaussian_norm=1)),
    ("0.00493669", lambda: th.covariance_tail(1, 1000, dimension=2, subgaussian_norm=1)),
    (
        "1.48379",
        lambda: th.covariance_width(10**5, dimension=10, subgaussian_norm=2, failure_chance=0.01),
    ),
    ("6.32384e-20", lambda: th.eigenvector_error(10**5, **EIGEN).bad_chance),
    ("2.23736", lambda: th.eigenvector_error(10**5, **EIGEN).radius),
    ("0.249370", lambda: th.eigenvector_error(10**5, **EIGEN).mean_square),
    ("0.705027", lambda: th.eigenvector_error(10**6, **EIGEN).radius),
    ("1.61803", lambda: th.lasso_hoffman_constant([[1]], penalty=1)),
    ("3.03303", lambda: th.lasso_hoffman_constant(np.eye(2), penalty=0.5)),
    ("0.00318305", lambda: th.lasso_growth([[1]], penalty=1, target_norm=1, coefficient_bound=2)),
    (
        "0.000937103",
        lambda: th.lasso_growth(np.eye(2), penalty=0.5, target_norm=1, coefficient_bound=2),
    ),
    ("35.9073", lambda: th.lasso_error(10**6, feature_moments=[[1]], penalty=1, **lasso).radius),
    (
        "1005.33",
        lambda: (
            th.lasso_error(10**6, feature_moments=[[1]], penalty=1, **lasso).mean_square ** 0.5
            * 125
        ),
    ),
    (
        "260.909",
        lambda: th.lasso_error(10**7, feature_moments=np.eye(2), penalty=0.5, **lasso).radius,
    ),
    (
        "0.160000",
        lambda: (
            th.wasserstein_barycenter_error(
                100, variance=1, convexity=0.8, smoothness=1.3
            ).mean_square
        ),
    ),
    (
        "0.008000",
        lambda: (
            th.wasserstein_barycenter_error(1000, variance=2, convexity=1, smoothness=1).mean_square
        ),
    ),
    ("0.718655", lambda: th.entropic_barycenter_error(10**4, diameter=1, entropy=1).radius),
    ("0.714341", lambda: th.entropic_barycenter_error(10**6, diameter=1, entropy=0.1).radius),
    ("0.025600", lambda: th.entropic_barycenter_error(10**6, diameter=1, entropy=0.1).mean_square),
    ("0.107779", lambda: th.hilbert_bernstein_width(1000, root_mean_square=1, norm_bound=3)),
    ("0.0966642", lambda: th.hilbert_bernstein_width(100, root_mean_square=0, norm_bound=1)),
    (
        "0.357298",
        lambda: th.hilbert_bernstein_width(
            100, root_mean_square=1, norm_bound=1, failure_chance=0.01
        ),
    ),
]
ORACLE = [
    ("0.0200000", lambda: th.oracle_inequality(deviation=0.1, curvature=1).excess_risk),
    ("0.5000000", lambda: th.oracle_inequality(deviation=0.1, curvature=1).absorbed),
    (
        "0.0266667",
        lambda: th.oracle_inequality(deviation=0.1, curvature=1, absorbed=0.25).excess_risk,
    ),
    ("0.8025000", lambda: th.oracle_inequality(absorbed=0.5, **TILTED).excess_risk),
    ("0.5000000", lambda: th.oracle_inequality(**TILTED).excess_risk),
    ("1.0000000", lambda: th.oracle_inequality(**TILTED).distance),
    ("0.1333333", lambda: th.oracle_inequality(**TILTED).absorbed),
]
GOLDENS = MAURER + NOTEBOOK + DUCHI_NAMKOONG + ESCANDE + ORACLE


@pytest.mark.parametrize(("printed", "compute"), GOLDENS, ids=[printed for printed, _ in GOLDENS])
def test_golden_value(printed, compute):
    assert Decimal(compute()).quantize(Decimal(printed)) == Decimal(printed)
