"""From pixels to faces: reading photos and video, detection, alignment and tracking."""
