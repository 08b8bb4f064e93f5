"""Assembling the six services and serving them, in one process or apart."""

SERVICES = ("registry", "encoder", "classifier", "fusion", "extractor", "gateway")
