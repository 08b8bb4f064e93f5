"""The default recognizer: a deep embedding, and evidence gathered over a track."""

from stillwatch.recognizers.deep.recognizer import Deep as RECOGNIZER

__all__ = ["RECOGNIZER"]
