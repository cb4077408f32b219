"""Training and certifying PyTorch modules."""

from riskbound.extras import import_extra

import_extra("torch", extra="torch", feature="riskbound.adapters.torch")

from .certifying import certify_module  # noqa: E402
from .loss import RobustLoss  # noqa: E402

__all__ = ["RobustLoss", "certify_module"]
