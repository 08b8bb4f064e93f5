"""What the services do with any recognizer: search a gallery, and refine its decisions."""
