"""Reading photos, videos and live streams as pictures, and writing video."""
