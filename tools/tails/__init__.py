"""Fitting and measuring the thresholds of the recognizers that learn them from passers-by."""
