"""The measurements behind docs/accuracy.md."""
