"""The worst case of a batch's losses, for PyTorch."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from riskbound.ambiguity import AmbiguitySet, check_ambiguity
from riskbound.checks import Floats, InputError, as_array, check_aligned, check_weights


class RobustLoss(torch.nn.Module):  # type: ignore[misc]
    """Reduce a batch's losses to their worst case, in place of their mean.

    The value is exact, and its gradient in the losses is the worst-case weights. The set is
    centered on the batch, so small batches understate the worst case of the whole data.

    Parameters
    ----------
    ambiguity : ChiSquare, CVaR, KL or WorstGroup
        None is `ChiSquare()`.

    Examples
    --------
    >>> from riskbound import CVaR
    >>> losses = torch.arange(5.0, requires_grad=True)
    >>> risk = RobustLoss(CVaR(0.4))(losses)
    >>> risk.backward()
    >>> risk.item(), losses.grad.tolist()
    (3.5, [0.0, 0.0, 0.0, 0.5, 0.5])
    """

    def __init__(self, ambiguity: AmbiguitySet | None) -> None:
        super().__init__()
        self.ambiguity = check_ambiguity(ambiguity)

    # The search runs in NumPy and branches on the values, so a trace would not serve twice.
    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(
        self,
        losses: torch.Tensor,
        sample_weight: torch.Tensor | ArrayLike | None = None,
        subgroups: torch.Tensor | ArrayLike | None = None,
    ) -> torch.Tensor:
        """Return the worst case, on the device of `losses`.

        Parameters
        ----------
        losses : tensor of shape (n_rows,) or (n_rows, 1)
            If any is not finite, the value and the gradient are NaN.
        sample_weight : tensor or array-like of shape (n_rows,), optional
            How many times each row is repeated. No gradient flows to it.
        subgroups : tensor or array-like of shape (n_rows,), optional
            Labels, which `WorstGroup` needs and other sets ignore.

        Returns
        -------
        tensor of shape ()
            Of type float64 if the losses are, and otherwise float32.
        """
        _check_losses(losses)
        check_aligned(sample_weight=sample_weight, subgroups=subgroups)
        values = to_numpy(losses).reshape(-1)
        repeats = check_weights(to_numpy(sample_weight), values.size)
        sample = self.ambiguity.read_sample(values.size, repeats, to_numpy(subgroups))
        if not np.isfinite(values).all():
            # No error, so that a gradient scaler can see the overflow and skip the step.
            return _attach(losses, math.nan, np.full(values.size, math.nan))
        worst = self.ambiguity.maximise(values.astype(np.float64, copy=False), sample)
        return _attach(losses, worst.value, worst.weights)

    def extra_repr(self) -> str:
        return repr(self.ambiguity)


def _attach(losses: torch.Tensor, value: float, weights: Floats) -> torch.Tensor:
    """Return `value` as a tensor whose gradient in the losses is `weights`."""
    # In half precision, small weights would vanish before a gradient scaler could lift them.
    kind = np.float64 if losses.dtype == torch.float64 else np.float32
    slopes = torch.from_numpy(weights.astype(kind, copy=False)).to(losses.device)
    # A built-in product goes backward without calling Python. Its own sum is rounded afresh,
    # and nothing is derived from it, so the exact value takes its place.
    risk = slopes.dot(losses.flatten().to(slopes.dtype))
    risk.detach().fill_(value)
    return risk


def to_numpy(values: Any) -> Any:
    """Bring tensors, alone or in a dict or list, to NumPy. Anything else is returned as it is."""
    if isinstance(values, dict):
        return {name: to_numpy(column) for name, column in values.items()}
    if isinstance(values, list | tuple) and values and isinstance(values[0], torch.Tensor):
        return [
            to_numpy(value).tolist() if isinstance(value, torch.Tensor) else value
            for value in values
        ]
    return as_array(values) if isinstance(values, torch.Tensor) else values


def _check_losses(losses: torch.Tensor) -> None:
    if not isinstance(losses, torch.Tensor) or not losses.is_floating_point():
        found = losses.dtype if isinstance(losses, torch.Tensor) else type(losses).__name__
        raise TypeError(f"losses must be a floating-point tensor; got {found}.")
    if losses.ndim == 0:
        raise InputError(
            "losses is a single number, but each row needs its own. Give the loss function "
            "reduction='none', and use squeeze(1), not squeeze(), on a batch that may have one row."
        )
    if losses.shape[0] == 0:
        raise InputError("losses is empty; give at least one row.")
    if losses.numel() != losses.shape[0]:
        raise InputError(
            f"losses must have one number for each row; got shape {tuple(losses.shape)}. Pass "
            "losses.flatten(1).mean(1) for the worst rows, or losses.flatten() for the worst "
            "entries."
        )
