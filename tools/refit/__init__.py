"""Fitting the `deep` recognizer's built-in reference."""

from tools.refit.samples import middle_face

__all__ = ["middle_face"]
