"""Summaries of rows, which merge in any order and stop growing."""
