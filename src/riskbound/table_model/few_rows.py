"""Encoding a few rows of a frame cell by cell, as a call to polars costs more than they do."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from riskbound.checks import is_missing
from riskbound.progress import Progress
from riskbound.tables.frames import table_from_frame
from riskbound.tables.options import ReadOptions

from .features import EPOCH, Category, Column, Date, Feature

_MOST_ROWS = 32
_MOST_REMEMBERED = 100_000
# Larger numbers are left to the table's rules, which refuse them by name.
_LARGEST = 1e50


class _Unusual(Exception):
    """A cell needs the full rules of a table."""


class FewRowsReader:
    """Remembers the level that the table's rules give to each cell of a category."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._levels: dict[tuple[str, type, Any], int] = {}

    def read(self, frame: Any) -> list[Column] | None:
        """Return the features' values, or None unless the rows are few and their cells plain."""
        if not 0 < len(frame) <= _MOST_ROWS:
            return None
        rows = frame.rows() if isinstance(frame, pl.DataFrame) else frame.to_numpy(object).tolist()
        cells = dict(zip(map(str, frame.columns), zip(*rows, strict=True), strict=True))
        if len(cells) < len(frame.columns) or any(one.name not in cells for one in self._features):
            return None
        try:
            return [self._column(feature, cells[feature.name]) for feature in self._features]
        except _Unusual:
            return None

    def _column(self, feature: Feature, cells: Sequence[Any]) -> Column:
        if isinstance(feature, Category):
            return np.array([self._level(feature, cell) for cell in cells])
        convert = _seconds if isinstance(feature, Date) else _number
        return np.array([convert(cell) for cell in cells])

    def _level(self, feature: Category, cell: Any) -> int:
        # A float may have been stored in single precision, which changes how it is written.
        if type(cell) not in (str, int, bool) and not (type(cell) is float and cell.is_integer()):
            _require_missing(cell)
            cell = None
        if (key := (feature.name, type(cell), cell)) not in self._levels:
            if len(self._levels) > _MOST_REMEMBERED:
                self._levels = {}
            table = table_from_frame(pl.DataFrame({"cell": [cell]}), ReadOptions(), Progress())
            # Another thread may empty the memory meanwhile.
            level = self._levels[key] = int(feature.read(table, "cell")[0][0])
            return level
        return self._levels[key]


def _require_missing(cell: Any) -> None:
    if not is_missing(cell) or hasattr(cell, "__len__"):
        raise _Unusual


def _number(cell: Any) -> float:
    if type(cell) in (int, float) and abs(cell) < _LARGEST:
        return float(cell)
    _require_missing(cell)
    return math.nan


def _seconds(cell: Any) -> float:
    if isinstance(cell, str) and cell[4:5] == cell[7:8] == "-":
        try:
            cell = datetime.fromisoformat(cell)
        except ValueError:
            raise _Unusual from None
    if type(cell) is date:
        cell = datetime(cell.year, cell.month, cell.day)
    if isinstance(cell, datetime) and not is_missing(cell):
        return float(math.floor((cell.replace(tzinfo=None) - EPOCH).total_seconds()))
    _require_missing(cell)
    return math.nan
