"""The face detectors, behind one interface."""
