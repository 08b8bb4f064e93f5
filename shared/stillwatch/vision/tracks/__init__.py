"""Following faces through frames, and choosing those worth encoding."""
