"""Training and measuring the delta that adapts SFace to poor faces."""
