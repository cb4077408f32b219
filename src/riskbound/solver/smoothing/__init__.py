"""How kinks are rounded off, and how Newton's method copes with them."""
