"""Ensembles of exemplar SVMs (Bashbaghi, Granger, Sabourin and Bilodeau, 2017)."""

from stillwatch.recognizers.esvm.recognizer import Esvm as RECOGNIZER

__all__ = ["RECOGNIZER"]
