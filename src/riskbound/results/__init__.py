"""Frozen result types, a module for each family."""

from .ball import ConfidenceBall
from .barycenters import BarycenterComparison
from .certificate import Certificate, Side
from .decisions import Comparison, Selection
from .formatting import name_labels
from .in_sample import CertifiedModel
from .joint import SubgroupBounds
from .metrics import Curve, MetricReport, ThresholdChoice
from .models import ModelComparison
from .optimum import OptimalValueBound, RiskMinimum
from .path import RiskPath, Tuning
from .report import Baseline, Report
from .requirements import RequirementCheck, RequirementReport
from .sampling import Allocation, MeanEstimate
from .spots import Condition, WeakSpot, WeakSpots
from .worst_case import WorstCase

__all__ = [
    "Allocation",
    "BarycenterComparison",
    "Baseline",
    "Certificate",
    "CertifiedModel",
    "Comparison",
    "Condition",
    "ConfidenceBall",
    "Curve",
    "MeanEstimate",
    "MetricReport",
    "ModelComparison",
    "OptimalValueBound",
    "Report",
    "RequirementCheck",
    "RequirementReport",
    "RiskMinimum",
    "RiskPath",
    "Selection",
    "Side",
    "SubgroupBounds",
    "ThresholdChoice",
    "Tuning",
    "WeakSpot",
    "WeakSpots",
    "WorstCase",
    "name_labels",
]
