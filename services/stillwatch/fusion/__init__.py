"""Fusion: scatters faces to encoders and shards, gathers their answers and decides."""
