"""Calibrating, and building the next generation."""
