"""Intervals and sets that hold each prediction's true value, for a stated share of the rows."""
