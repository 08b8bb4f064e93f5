"""The public API as HTTP and JSON, and the console that uses it."""
