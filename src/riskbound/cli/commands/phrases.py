"""Certificates in the words of the user's columns."""

from dataclasses import replace

from riskbound.results import Certificate


def reworded(certificate: Certificate, general: str, particular: str) -> Certificate:
    """Put the user's names into what a certificate is about."""
    return replace(certificate, target=certificate.target.replace(general, particular, 1))


def describe_tail(tail: Certificate) -> str:
    """Word a bound on the worst share, with the figure observed."""
    return f"{tail.statement} Observed: {tail.format('estimate')}. {tail.note}".rstrip()
