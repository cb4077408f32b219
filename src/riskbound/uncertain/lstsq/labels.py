"""The row and column labels of frames that describe A, which must be in A's order."""

from typing import Any, NamedTuple

from riskbound.checks import InputError, is_reordered


class AxisLabels(NamedTuple):
    """The labels that argument `name` gives to A's "rows" or to its "columns"."""

    name: str
    axis: str
    labels: Any


def labels_of(name: str, values: Any, *axes: str | None) -> tuple[AxisLabels, ...]:
    """Keep the labels of a series or a frame. `axes` says which axis of A each of its own is."""
    own = [_index(values), getattr(values, "columns", None)]
    return tuple(
        AxisLabels(name, axis, labels)
        for axis, labels in zip(axes, own, strict=False)
        if axis and labels is not None
    )


def check_order(A: Any, b: Any, given: tuple[AxisLabels, ...]) -> None:
    """Refuse labels that are those of A or b in another order, as everything goes by position."""
    known = labels_of("A", A, "rows", "columns") + labels_of("b", b, "rows")
    for mine in given:
        for other in known:
            if mine.axis == other.axis and _is_reordered(mine.labels, other.labels):
                raise InputError(
                    f"{mine.name} has the labels of {other.name}'s {mine.axis} in a different "
                    f"order, and {mine.axis} are matched by position. Put {mine.name} in "
                    f"{other.name}'s order, or drop its labels with {mine.name}.to_numpy()."
                )


def _index(values: Any) -> Any:
    index = getattr(values, "index", None)
    return None if callable(index) else index


def _is_reordered(first: Any, second: Any) -> bool:
    if isinstance(first, list) or isinstance(second, list):  # polars
        return list(first) != list(second) and set(first) == set(second)
    return not first.equals(second) and is_reordered(first, second)
