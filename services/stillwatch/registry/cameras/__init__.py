"""The cameras' settings, and what they have measured."""
