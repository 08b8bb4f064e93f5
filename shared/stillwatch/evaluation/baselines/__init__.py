"""The simpler methods that each recognizer is measured against."""
