"""Erasing data once it has been kept for its period."""
