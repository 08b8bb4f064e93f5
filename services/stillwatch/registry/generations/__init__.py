"""Generations, and the faces that they are calibrated on."""
