"""The inequalities behind the certificates. They take numbers, and return numbers."""
