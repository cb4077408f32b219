"""Rows that are held whole, or in parts: on disk, or on the workers of a Dask cluster."""

from .base import WHOLE, Parts
from .jobs import fold_blocks, map_blocks, run_in_parts
from .labels import number_labels
from .sources import Block, cut_into_blocks, is_out_of_core

__all__ = [
    "WHOLE",
    "Block",
    "Parts",
    "cut_into_blocks",
    "fold_blocks",
    "is_out_of_core",
    "map_blocks",
    "number_labels",
    "run_in_parts",
]
