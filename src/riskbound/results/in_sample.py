"""A certificate drawn from the rows that trained the model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .certificate import Certificate
from .layout import Block, Result


@dataclass(frozen=True, kw_only=True)
class CertifiedModel(Result):
    """A model, and a certificate that is true of exactly that model.

    Attributes
    ----------
    model : object
        The one to deploy. It may be a changed copy of the model given.
    certificate : Certificate
    randomised : Certificate or None
        For PAC-Bayes, the claim about the classifier with noisy coefficients, from which
        `certificate` follows.
    """

    model: Any
    certificate: Certificate
    randomised: Certificate | None = None

    def _layout(self) -> list[Block]:
        return self.certificate._layout()

    def to_dict(self) -> dict[str, Any]:
        """Return the certificates, and the model's coefficients, as JSON values."""
        return {
            "coef": self.model.coef_.tolist(),
            "intercept": np.asarray(self.model.intercept_).tolist(),
            "certificate": self.certificate.to_dict(),
            "randomised": self.randomised and self.randomised.to_dict(),
        }
