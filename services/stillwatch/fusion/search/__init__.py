"""Matching faces and tracks against the listed people."""
