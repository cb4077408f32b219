"""Models of a raw table: its encoding, the split, the fit and the model file."""
