"""Numbers in, certificates out."""

from .bandit import VarianceBandit
from .comparison import PairSummary, compare, summarise_pair
from .deviation import std_bound
from .mean import mean_bound
from .monitor import Monitor
from .proxy import proxy_mean_bound
from .proxy_comparison import compare_with_proxy
from .quantile import quantile_bound
from .selection import control_risk, select
from .sequences import ConfidenceSequence, SequentialComparison
from .stopping import estimate_mean
from .subgroups import subgroup_bounds
from .summaries.summary import Summary, summarise
from .worst_case import worst_case_bound

__all__ = [
    "ConfidenceSequence",
    "Monitor",
    "PairSummary",
    "SequentialComparison",
    "Summary",
    "VarianceBandit",
    "compare",
    "compare_with_proxy",
    "control_risk",
    "estimate_mean",
    "mean_bound",
    "proxy_mean_bound",
    "quantile_bound",
    "select",
    "std_bound",
    "subgroup_bounds",
    "summarise",
    "summarise_pair",
    "worst_case_bound",
]
