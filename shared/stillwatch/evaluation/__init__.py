"""Measuring how well the recognizers do: data sets, protocols, metrics and reports."""
