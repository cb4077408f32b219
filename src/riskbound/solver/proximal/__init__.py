"""Newton steps under an L1 penalty or a limit on the norm."""
