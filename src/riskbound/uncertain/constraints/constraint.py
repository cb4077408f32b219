"""The globalized robust counterpart of an uncertain constraint."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from riskbound.checks import InputError, check_number
from riskbound.results.layout import Summarised
from riskbound.uncertain.conic import Constraints, Expression, cp

from .blocks import Deviation, UncertainTerm
from .cone_ball import ConeBall
from .expressions import as_affine, current_value, typical_size
from .inside import Counterpart, hold_inside
from .norms import check_norm
from .outside import limit_sensitivity
from .sensitivity import measure
from .target_set import TargetSet
from .targets import ConeLike, NonPositive, SemidefiniteCone, as_target
from .verification import TypicalSizes, Verification, verify


@dataclass(frozen=True)
class _ConstraintParts:
    nominal: Expression
    blocks: list[UncertainTerm]
    deviations: list[ConeBall]
    alphas: list[Any]
    target: TargetSet
    violation_norm: float
    is_list: bool

    def violations(self) -> ConeBall:
        recessive = self.target.recessive_cone().sized(self.nominal.size, "target")
        return ConeBall.of_violations(recessive, self.violation_norm, self.nominal.size)

    def units(self) -> TypicalSizes:
        rows, rates = typical_size(self.nominal), []
        for block, alpha in zip(self.blocks, self.alphas, strict=True):
            sizes = typical_size(block.coef)
            for ends in block.normal.maximise(sizes), block.normal.maximise(-sizes):
                rows = rows + (sizes * np.abs(ends)).sum(axis=1)
            rates.append(float(sizes.max() + typical_size(0 if alpha is None else alpha)))
        return TypicalSizes(rows, rates)


@dataclass(frozen=True, eq=False)
class RobustConstraint(Summarised):
    """Ordinary CVXPY constraints that imply an uncertain one. It iterates and adds like a list.

    Attributes
    ----------
    constraints : list
    exact : bool
        Whether they allow every decision that the uncertain constraint allows.
    approximations : tuple of str
        If not, where they are stricter.
    """

    constraints: Constraints
    exact: bool
    approximations: tuple[str, ...]
    _parts: _ConstraintParts = field(repr=False)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.constraints)

    def __add__(self, others: Iterable[Any]) -> Constraints:
        return [*self, *others]

    def __radd__(self, others: Iterable[Any]) -> Constraints:
        return [*others, *self]

    def _summary(self) -> str:
        if self.exact:
            return "An exact counterpart."
        return f"A safe approximation: {'; '.join(self.approximations)}."

    def to_dict(self) -> dict[str, Any]:
        """Return what kind of counterpart this is, as plain Python values."""
        return {"exact": self.exact, "approximations": list(self.approximations)}

    def verify(self, *, tol: float = 1e-6) -> Verification:
        """Check the variables' current values against the definition, not against `constraints`.

        A miss counts if it exceeds `tol` times the size of the terms it comes from. Solvers leave
        noise where those are zero, so their size at decisions of about one is added, up to one.
        """
        parts, tol = self._parts, check_number(tol, "tol", low=0, high=1)
        nominal = current_value(parts.nominal, "nominal")
        blocks = [
            UncertainTerm(current_value(block.coef, "coef"), block.normal) for block in parts.blocks
        ]
        violations = parts.violations()
        return verify(
            nominal,
            blocks,
            [
                measure(block.coef, deviations, violations)
                for block, deviations in zip(blocks, parts.deviations, strict=True)
            ],
            [None if a is None else float(current_value(a, "alpha")) for a in parts.alphas],
            parts.target,
            units=parts.units(),
            violation_norm=parts.violation_norm,
            tol=tol,
            as_tuples=parts.is_list,
        )


def globalized(
    nominal: Any,
    coef: Any,
    deviation: Deviation | Sequence[Deviation],
    *,
    target: ConeLike = NonPositive(),  # noqa: B008
    violation_norm: float = math.inf,
    approximate: bool = False,
) -> RobustConstraint:
    """Require nominal + coef·ζ to lie in `target` for normal ζ, and to leave it slowly beyond.

    The requirement is dist(nominal + coef·ζ, target) ≤ α·dist(ζ, normal range), for every ζ that
    the deviation's cone can reach. Needs the `conic` extra.

    Parameters
    ----------
    nominal : affine CVXPY expression of length k, or a scalar
        Numbers and lists of expressions also work, here and in `coef`.
    coef : affine CVXPY expression of shape (k, L)
        A vector if `nominal` is a scalar. For a `SemidefiniteCone`, `nominal` may be a matrix and
        `coef` a list of L matrices.
    deviation : Deviation
        Lists of `coef` and `deviation` describe independent blocks, whose allowances add up.
    target : NonPositive, NonNegative, Between, Zero, Ball, SecondOrderCone, SemidefiniteCone or
        Preimage
    violation_norm : 1, 2 or math.inf
        How the distance to the target is measured.
    approximate : bool
        Accept a safe approximation where no exact counterpart is tractable.

    Examples
    --------
    >>> import cvxpy as cp
    >>> from riskbound.uncertain import Box, Deviation
    >>> x = cp.Variable()
    >>> load = globalized(x - 10, 0.25 * x, Deviation(Box(-1, 1), alpha=1.5))
    >>> print(round(cp.Problem(cp.Maximize(x), load.constraints).solve(), 5))
    6.0
    >>> print(load.verify())
    The constraint holds, with sensitivity at most 1.5.
    """
    parts = _read(nominal, coef, deviation, as_target(target, "target"), violation_norm)
    result = hold_inside(parts.nominal, parts.blocks, parts.target)
    for block, deviations, alpha in zip(parts.blocks, parts.deviations, parts.alphas, strict=True):
        if alpha is not None:
            result += limit_sensitivity(block.coef, deviations, parts.violations(), alpha)
            result += Counterpart([] if isinstance(alpha, float) else [alpha >= 0])
    notes = tuple(dict.fromkeys(result.approximations))
    if notes and not approximate:
        raise InputError(
            f"This constraint has no exact counterpart here, only a safe one ({'; '.join(notes)}). "
            "Pass approximate=True to accept it. Vertices as the normal range, with norm=1 and a "
            "sign cone, is always exact."
        )
    return RobustConstraint(result.constraints, not notes, notes, parts)


def _read(
    nominal: Any, coef: Any, deviation: Any, target: TargetSet, norm: float
) -> _ConstraintParts:
    is_list = isinstance(deviation, list | tuple)
    deviations, coefs = (deviation, coef) if is_list else ([deviation], [coef])
    if not deviations or not all(isinstance(each, Deviation) for each in deviations):
        raise TypeError(
            "deviation must be a Deviation, such as Deviation(Box(-1, 1)), or a list of them; "
            f"got {deviation!r:.60}."
        )
    if not isinstance(coefs, list | tuple) or len(coefs) != len(deviations):
        raise InputError(f"coef must be a list of {len(deviations)}: one for each deviation.")
    nominal = as_affine(nominal, "nominal")
    is_square = nominal.ndim == 2 and nominal.shape[0] == nominal.shape[1]
    is_matrix = is_square and isinstance(target, SemidefiniteCone)
    if not is_matrix and nominal.ndim > 1 and nominal.size != max(nominal.shape):
        raise InputError(
            f"nominal has shape {nominal.shape}, but must be a scalar or a vector; flatten it, and "
            "give coef a row for each entry."
        )
    blocks, balls = [], []
    for position, (given, each) in enumerate(zip(coefs, deviations, strict=True)):
        name = f"coef[{position}]" if is_list else "coef"
        V = _stack(given, name, nominal.shape) if is_matrix else _matrix(given, name, nominal.size)
        size = V.shape[1]
        if each.normal.size not in (None, size):
            raise InputError(
                f"{name} has {size} columns, but its normal range has {each.normal.size} "
                "coordinates; give one column for each."
            )
        blocks.append(UncertainTerm(V, each.normal))
        balls.append(ConeBall(each.cone.sized(size, "cone"), each.norm, size))
    return _ConstraintParts(
        cp.vec(nominal, order="C"),
        blocks,
        balls,
        [each.alpha for each in deviations],
        target.sized(nominal.size, "target"),
        check_norm(norm, "violation_norm"),
        is_list,
    )


def _matrix(given: Any, name: str, k: int) -> Expression:
    V = as_affine(given, name)
    if k == 1 and V.ndim < 2:
        return cp.reshape(V, (1, V.size), order="C")
    if V.ndim != 2 or V.shape[0] != k:
        raise InputError(
            f"{name} has shape {V.shape}, but must have shape ({k}, L): a row for each entry of "
            "nominal, and a column for each coordinate of ζ. For a vector v, use v[:, None] if one "
            "ζ moves every row, or cvxpy.diag(v) if each row has its own."
        )
    return V


def _stack(given: Any, name: str, shape: tuple[int, ...]) -> Expression:
    parts = given if isinstance(given, list | tuple | np.ndarray) else []
    matrices = [as_affine(part, f"{name}[{j}]") for j, part in enumerate(parts)]
    if not matrices or any(matrix.shape != shape for matrix in matrices):
        raise InputError(f"{name} must list a matrix of shape {shape} for each coordinate of ζ.")
    return cp.vstack([cp.vec(matrix, order="C") for matrix in matrices]).T
