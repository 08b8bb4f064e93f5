"""Fitting the `deep` recognizer's built-in reference."""
