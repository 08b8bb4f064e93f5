"""What a search runs on: generations, their calibration, and the shards' layout."""
