"""Values with an entry for each row, in chunks, and statistics that do not depend on the cuts."""

from .base import Chunked, Mask, RowSelection, advancing, any_row, count, each, joined, total

__all__ = [
    "Chunked",
    "Mask",
    "RowSelection",
    "advancing",
    "any_row",
    "count",
    "each",
    "joined",
    "total",
]
