"""Cameras, and which extractor watches each."""
