"""The registry: the only code that touches the database."""
