"""The block structure of Δ, and the scalings that are valid for it."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np

from riskbound.checks import Floats, InputError
from riskbound.uncertain.conic import Expression, cp


class Structure:
    """Diagonal blocks, each a full matrix or a scalar times the identity."""

    def __init__(self, blocks: Iterable[tuple[str, int]], size: int) -> None:
        self.blocks = [_check_block(block, i) for i, block in enumerate(_as_list(blocks))]
        ends = np.cumsum([0] + [k for _, k in self.blocks])
        if ends[-1] != size:
            raise InputError(
                f"The sizes in blocks add up to {ends[-1]}, but Δ is {size} × {size}; pad a "
                "rectangular block with zeros to make it square."
            )
        self.size = size
        # A 1 × 1 block is of both kinds, and the repeated kind is cheaper to search.
        self.parts = [
            (kind == "full" and k > 1, slice(int(end - k), int(end)))
            for (kind, k), end in zip(self.blocks, ends[1:], strict=True)
        ]

    @property
    def is_full(self) -> bool:
        """Whether Δ is any matrix of norm at most one."""
        return self.size == 1 or self.blocks == [("full", self.size)]

    def scalings(self) -> tuple[Expression, Expression]:
        """Return variables S and G that commute with every Δ and make GΔ skew."""
        S = G = cp.Constant(np.zeros((self.size, self.size)))
        for full, part in self.parts:
            place, k = np.eye(self.size)[:, part], part.stop - part.start
            if full or k == 1:
                S = S + cp.Variable() * (place @ place.T)
            else:
                upper = cp.vec_to_upper_tri(cp.Variable(k * (k - 1) // 2), strict=True)
                S = S + place @ cp.Variable((k, k), symmetric=True) @ place.T
                G = G + place @ (upper - upper.T) @ place.T
        return S, G

    def align(self, z: Floats, q: Floats) -> Floats:
        """Return, for each pair of rows z and q, the admissible Δ with the largest zᵀΔq."""
        deltas = np.zeros((len(z), self.size, self.size))
        for full, part in self.parts:
            if full:
                outer = z[:, part, None] * q[:, None, part]
                sizes = np.linalg.norm(outer, axis=(1, 2), keepdims=True)
                deltas[:, part, part] = outer / np.where(sizes > 0, sizes, 1)
            else:
                signs = np.sign((z[:, part] * q[:, part]).sum(axis=1))
                deltas[:, part, part] = signs[:, None, None] * np.eye(part.stop - part.start)
        return deltas

    def __repr__(self) -> str:
        return repr(self.blocks)


def _as_list(blocks: Iterable[tuple[str, int]]) -> list[object]:
    return list(blocks) if np.iterable(blocks) else [blocks]


def _check_block(block: object, position: int) -> tuple[str, int]:
    match block:
        case ["full" | "repeated" as kind, Integral() as k] if int(k) > 0:
            return kind, int(k)
    raise InputError(
        f'blocks[{position}] must be ("full", k) or ("repeated", k) with k at least 1; got '
        f"{block!r:.60}. The bound is not valid for every other structure."
    )
