"""The extractor: decodes, detects and tracks. Frames never leave it."""
