"""The parts of the screening protocol."""
