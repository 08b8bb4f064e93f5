"""Adding faces to people, and fitting their models."""
