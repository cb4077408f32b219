"""Curves and pairs. `search.search_terms` chooses them, as a basis that takes a plain ridge."""
