"""Sizes past which a command refuses at once, instead of running out of time or memory."""

FEATURES = 20_000
# NumPy draws a plain random sample from no more.
ROWS_TO_FIT = 999_999_999
