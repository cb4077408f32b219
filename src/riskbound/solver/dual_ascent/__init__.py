"""Fit a wide table with kinks through its dual, which has one unknown for each row."""
