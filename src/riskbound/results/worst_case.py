"""The exact worst case of some losses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .layout import Block, Result, TextTable


@dataclass(frozen=True, eq=False)
class WorstCase(Result):
    """The largest weighted mean of some losses over an ambiguity set.

    Attributes
    ----------
    value : float
        That largest mean.
    weights : ndarray of shape (n_rows,)
        Row weights that attain it. They sum to one, and are the gradient of `value`.
    """

    value: float
    weights: NDArray[np.float64]

    def _layout(self) -> list[Block]:
        value, used = f"{self.value:.6g}", f"{np.count_nonzero(self.weights):,}"
        rows = f"{self.weights.size:,}"
        columns = [["", "worst case"], ["mean loss", value], ["rows", rows], ["weighted", used]]
        sentence = f"The worst-case mean loss is {value}, with weight on {used} of {rows} rows."
        return [sentence, TextTable(columns, printed=False)]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain Python values."""
        return {"value": self.value, "weights": self.weights.tolist()}
