"""Published inequalities as plain formulas, a module for each subject.

Each returns numbers, never a certificate, and refuses inputs outside its hypotheses. The chance
of failure δ is given as `confidence_level` (0.95 by default) or as `failure_chance`.
"""

from .capacity import ball_log_covering_number, vc_bound, vc_log_growth
from .divergence import binary_kl, binary_kl_inverse
from .estimators import (
    ErrorBounds,
    davis_kahan_angle,
    eigenvector_error,
    entropic_barycenter_error,
    euclidean_mean_error,
    hadamard_barycenter_error,
    wasserstein_barycenter_error,
)
from .gram import (
    eigenvalue_tail,
    top_eigenvalue_bound,
    top_eigenvalue_tail,
    top_singular_value_tail,
)
from .lasso import lasso_error, lasso_growth, lasso_hoffman_constant
from .matrices import covariance_tail, covariance_width, matrix_bernstein_tail
from .mcdiarmid import good_set_mcdiarmid_width, mcdiarmid_width
from .means import (
    bernstein_width,
    empirical_bernstein_width,
    hilbert_bernstein_width,
    hoeffding_tail,
    hoeffding_width,
    union_width,
)
from .minimizers import (
    minimizer_distance,
    minimizer_moment,
    minimizer_radius,
    quadratic_minimizer_radius,
    stability_distance,
    stability_radius,
)
from .oracle import OracleBound, fixed_design_oracle, oracle_inequality, random_design_oracle
from .rademacher import (
    RademacherComplexity,
    contraction_bound,
    covering_rademacher_bound,
    linear_rademacher_bound,
    linear_rademacher_complexity,
    rademacher_complexity,
    rademacher_width,
    symmetrization_bound,
)
from .robust_covering import (
    covering_bernstein_width,
    covering_oracle_bound,
    covering_rho,
    covering_risk_bound,
)
from .robust_expansion import (
    VarianceExpansion,
    expansion_sample_size,
    expansion_tail,
    variance_expansion,
)
from .robust_fast_rate import fast_rate_tolerance, localization_radius, localized_deviation_tail
from .robust_local import (
    local_bernstein_width,
    local_oracle_bound,
    local_rho,
    local_risk_bound,
    local_second_moment_bound,
    subroot_fixed_point,
)
from .self_bounding import (
    convex_lipschitz_tail,
    dominated_tail,
    self_bounding_tail,
    sensitivity_tail,
    square_drop_tail,
)
from .suprema import bousquet_width, uniform_bernstein_width
from .tails import chernoff_tail, markov_tail, moment_tail, orlicz_norm, orlicz_tail, subgamma_width
from .variance import standard_deviation_tail, standard_deviation_width, variance_tail
from .worked_examples import (
    coin_rademacher_complexity,
    coin_sample_size,
    coin_tail,
    coin_width,
    sine_frequency,
)

__all__ = [
    "ErrorBounds",
    "OracleBound",
    "RademacherComplexity",
    "VarianceExpansion",
    "ball_log_covering_number",
    "bernstein_width",
    "binary_kl",
    "binary_kl_inverse",
    "bousquet_width",
    "chernoff_tail",
    "coin_rademacher_complexity",
    "coin_sample_size",
    "coin_tail",
    "coin_width",
    "contraction_bound",
    "convex_lipschitz_tail",
    "covariance_tail",
    "covariance_width",
    "covering_bernstein_width",
    "covering_oracle_bound",
    "covering_rademacher_bound",
    "covering_rho",
    "covering_risk_bound",
    "davis_kahan_angle",
    "dominated_tail",
    "eigenvalue_tail",
    "eigenvector_error",
    "empirical_bernstein_width",
    "entropic_barycenter_error",
    "euclidean_mean_error",
    "expansion_sample_size",
    "expansion_tail",
    "fast_rate_tolerance",
    "fixed_design_oracle",
    "good_set_mcdiarmid_width",
    "hadamard_barycenter_error",
    "hilbert_bernstein_width",
    "hoeffding_tail",
    "hoeffding_width",
    "lasso_error",
    "lasso_growth",
    "lasso_hoffman_constant",
    "linear_rademacher_bound",
    "linear_rademacher_complexity",
    "local_bernstein_width",
    "local_oracle_bound",
    "local_rho",
    "local_risk_bound",
    "local_second_moment_bound",
    "localization_radius",
    "localized_deviation_tail",
    "markov_tail",
    "matrix_bernstein_tail",
    "mcdiarmid_width",
    "minimizer_distance",
    "minimizer_moment",
    "minimizer_radius",
    "moment_tail",
    "oracle_inequality",
    "orlicz_norm",
    "orlicz_tail",
    "quadratic_minimizer_radius",
    "rademacher_complexity",
    "rademacher_width",
    "random_design_oracle",
    "self_bounding_tail",
    "sensitivity_tail",
    "sine_frequency",
    "square_drop_tail",
    "stability_distance",
    "stability_radius",
    "standard_deviation_tail",
    "standard_deviation_width",
    "subgamma_width",
    "subroot_fixed_point",
    "symmetrization_bound",
    "top_eigenvalue_bound",
    "top_eigenvalue_tail",
    "top_singular_value_tail",
    "uniform_bernstein_width",
    "union_width",
    "variance_expansion",
    "variance_tail",
    "vc_bound",
    "vc_log_growth",
    "wasserstein_barycenter_error",
]
