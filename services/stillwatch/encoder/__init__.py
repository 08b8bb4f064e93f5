"""The encoder: faces to features, for any subset of the channels."""
