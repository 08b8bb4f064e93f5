"""The measurements behind docs/internals/accuracy.md."""
