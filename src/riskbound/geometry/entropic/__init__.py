"""Barycenters of histograms and images, penalised by their own entropy."""

from .barycenter import entropic_barycenter

__all__ = ["entropic_barycenter"]
