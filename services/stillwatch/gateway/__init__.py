"""The gateway: the public API, and its limits."""
