"""Parallel Gabor PCA (Serrano, Conde, Martín de Diego, Cabello, Bai and Shen, 2007)."""

from stillwatch.recognizers.gabor.recognizer import Gabor as RECOGNIZER

__all__ = ["RECOGNIZER"]
