"""The people who are listed, from enrollment to erasure."""
