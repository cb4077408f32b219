"""Which metrics to certify, and how the rows were drawn, as the user gave them."""

from collections.abc import Sequence

from riskbound.audit.metrics import METRICS
from riskbound.audit.metrics.registry import name_statistics
from riskbound.audit.request import MetricRequest
from riskbound.audit.requirements import Requirement
from riskbound.checks import InputError, check_choice
from riskbound.table_model.holdout.measuring import MetricSettings

from .claims import read_shares
from .options.certify import CertifyOptions


def metric_settings(options: CertifyOptions, requirements: Sequence[Requirement]) -> MetricSettings:
    """Refuse unknown metrics and bad shares before any file is read."""
    if options.stratified and options.class_shares:
        raise InputError("Give --stratified or --class-shares, not both.")
    if options.loss is not None:
        check_choice(options.loss, "--loss", METRICS)
    is_lone = len(options.probabilities) == 1
    same = ("threshold", "positive", "max_weight", "bounds", "cap", "target_range")
    return MetricSettings(
        request=MetricRequest(**{name: getattr(options, name) for name in same}, in_shell=True),
        statistics=name_statistics(options.metrics or None, options.loss, "--metrics") or (),
        requirements=requirements,
        gaps=options.gaps,
        weights=options.weights,
        lone_column="scores" if options.scores else "probabilities" if is_lone else None,
        class_shares=read_shares(options.class_shares, "--class-shares"),
    )
