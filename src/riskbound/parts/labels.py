"""Number labels alike in every part."""

from collections.abc import Callable, Sized
from typing import Any, TypeVar

from riskbound.checks import Indices

from .base import Parts

_Labels = TypeVar("_Labels", bound=Sized)


def number_labels(
    parts: Parts,
    encode: Callable[[Any], tuple[_Labels, Indices]],
    values: Any,
    join: Callable[[list[_Labels]], Any],
) -> tuple[_Labels, Indices]:
    """Return the distinct labels of all parts, and each row's place among them.

    `encode` does that for values in one piece, and `join` strings lists of labels together.
    """
    own, codes = parts.several(2, lambda: encode(values))
    if parts.is_whole:
        return own, codes
    labels = encode(join(parts.gather(lambda: own)))[0]

    def renumber() -> Indices:
        # Places are matched by equality, as labels of mixed kinds need not sort alike twice.
        both = encode(join([labels, own]))[1]
        return both[: len(labels)].argsort()[both[len(labels) :]][codes]

    return labels, parts.each(renumber)
