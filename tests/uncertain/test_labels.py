"""Frames that describe A are matched by position, so their labels must be in its order."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import riskbound.uncertain as u
from riskbound import InputError

A = pd.DataFrame([[1.0, 2], [2, 1], [3, 4]], index=list("pqr"), columns=["x", "y"])
b, dA = A.x + 1, A / 10
widths = dA.max()


@pytest.mark.parametrize(
    "call",
    [
        lambda: u.robust_lstsq(A, b, u.Interval(dA[::-1])),
        lambda: u.robust_lstsq(A.to_numpy(), b, u.Interval(dA[::-1])),
        lambda: u.robust_lstsq(A, b, u.Interval(dA[["y", "x"]])),
        lambda: u.robust_lstsq(A, b, u.Interval(dA[["y", "x"]][:1])),
        lambda: u.robust_lstsq(A, b, u.Interval(pl.DataFrame({"y": [1], "x": [2]}))),
        lambda: u.worst_case_residual(A, b, [1, 1], u.Interval(0.1, b[::-1])),
        lambda: u.worst_case_residual(A, b, widths[::-1], 1.0),
        lambda: u.robust_lstsq(A, b, u.Columnwise(widths[::-1])),
        lambda: u.robust_lstsq_path(A, b, [1], structure=u.Affine([dA, dA[::-1]], None)),
        lambda: u.robust_lstsq(A, b, u.LFT(A[::-1], np.eye(2), 0, 0, [("full", 2)], 0.1)),
        lambda: u.RobustLeastSquares(widths[::-1], uncertainty="columnwise").fit(A, b),
    ],
)
def test_another_order_is_refused(call):
    with pytest.raises(InputError, match="in a different order"):
        call()


def test_the_same_order_or_other_labels_are_taken():
    expected = u.robust_lstsq(A, b, u.Interval(dA.to_numpy())).value
    for same in dA, pd.DataFrame(dA.to_numpy()):
        assert u.robust_lstsq(A, b, u.Interval(same)).value == expected
