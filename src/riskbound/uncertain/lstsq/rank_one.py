"""The witness of the unstructured and column-wise models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from riskbound.checks import Floats
from riskbound.uncertain.arrays import unit

from .data import NominalData
from .result import Witness


@dataclass(frozen=True, eq=False)
class RankOne(Witness):
    """ΔA = u·rowᵀ and Δb = shift·u, for the unit vector u along the residual of `x`.

    A path does not store its residuals: there `u` is None, and `apply` computes it. For sparse
    or implicit data `apply` returns a LinearOperator, since the perturbation is dense.
    """

    u: Floats | None
    row: Floats
    shift: float
    x: Floats
    n_rows: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.row)

    def perturb(self, data: NominalData) -> tuple[Any, Floats]:
        u = unit(data.A @ self.x - data.b) if self.u is None else self.u
        b = data.b + self.shift * u
        if data.is_dense:
            return data.A + np.outer(u, self.row), b
        change = aslinearoperator(u[:, None]) @ aslinearoperator(self.row[None])
        return aslinearoperator(data.A) + change, b

    def to_dict(self) -> dict[str, Any]:
        u = None if self.u is None else self.u.tolist()
        return {"u": u, "row": self.row.tolist(), "shift": self.shift}
