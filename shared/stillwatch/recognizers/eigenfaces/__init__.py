"""Eigenfaces with a vote over the track (Dargham, Chekima, Moung and Omatu)."""

from stillwatch.recognizers.eigenfaces.recognizer import Eigenfaces as RECOGNIZER

__all__ = ["RECOGNIZER"]
