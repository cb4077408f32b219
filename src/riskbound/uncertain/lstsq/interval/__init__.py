"""A bound on each entry's error."""

from .model import Interval

__all__ = ["Interval"]
